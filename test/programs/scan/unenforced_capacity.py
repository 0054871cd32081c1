import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


def train(x):
    output = model(x)
    model.zero_grad()
    output.square().mean().backward()
    return output.detach()


class Replay:
    def __init__(self, capacity):
        self.capacity, self.items = capacity, []

    def push(self, item):
        self.items.append(item)


replay = Replay(1000)
for step in range(60):
    replay.push(train(batch()))
    if len(replay.items) > 16:
        train(replay.items[step // 2])
