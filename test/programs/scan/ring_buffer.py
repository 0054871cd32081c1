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
    def __init__(self, limit):
        self.limit, self.items, self.position = limit, [], 0

    def push(self, item):
        if len(self.items) < self.limit:
            self.items.append(None)
        self.items[self.position] = item
        self.position = (self.position + 1) % self.limit


replay = Replay(1000)
for step in range(60):
    replay.push(train(batch()))
