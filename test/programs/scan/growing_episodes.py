import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


for episode in range(25):
    rollout = []
    for step in range(5 + 2 * episode):
        rollout.append(model(batch()).sum())
    model.zero_grad()
    torch.stack(rollout).sum().backward()
