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


def averager():
    seen = []
    while True:
        value = yield len(seen)
        seen.append(value)


tracker = averager()
next(tracker)
step = 0
while True:
    tracker.send(train(batch()))
    step += 1
    if step == 50:
        break
