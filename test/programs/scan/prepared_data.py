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


data = []
for _ in range(300):
    data.append(batch())
features = []
for x in data[:40]:
    with torch.no_grad():
        features.append(model(x))
for epoch in range(3):
    for x in features:
        train(x)
