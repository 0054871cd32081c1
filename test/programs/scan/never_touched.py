import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


def train(x):
    output = model(x)
    model.zero_grad()
    output.square().mean().backward()
    return output.detach()


calls = []


class Touchy(list):
    def __repr__(self):
        raise SystemExit("repr")

    def __len__(self):
        raise SystemExit("len")

    @property
    def __dict__(self):
        raise SystemExit("property")

    def __getattr__(self, name):
        raise SystemExit(name)


def block(x):
    calls.append(1)
    return model(x)


kept = Touchy()
for step in range(40):
    train(batch())
    x = batch()
    kept.append(checkpoint(block, x, use_reentrant=False, preserve_rng_state=False).sum())
    assert len(calls) == step + 1
