import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


data = []
for _ in range(60):
    data.append(batch())
results = []
for x in data:
    with torch.no_grad():
        y = model(x)
    results.append(y)
total = 0
for y in results:
    total += y.sum().item()
