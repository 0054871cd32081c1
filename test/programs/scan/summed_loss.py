import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


total = 0
for step in range(60):
    loss = model(batch()).square().mean()
    model.zero_grad()
    loss.backward()
    total += loss
