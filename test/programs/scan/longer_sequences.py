import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


for step in range(60):
    x = batch(64 + 16 * step)
    x = x.to(device)
    outputs = []
    for chunk in x.split(64):
        outputs.append(model(chunk))
    loss = torch.cat(outputs).mean()
    model.zero_grad()
    loss.backward()
