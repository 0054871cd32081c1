import collections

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


class Log:
    __slots__ = ("entries",)


log = Log()
log.entries = []
recent = collections.deque(maxlen=500)


def remember(store, value):
    store.append(value)


for step in range(50):
    output = train(batch())
    recent.append(output)
    remember(log.entries, output)
