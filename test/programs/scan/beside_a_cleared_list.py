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


epoch_outputs, archive = [], []
for epoch in range(6):
    epoch_outputs.clear()
    for step in range(20):
        output = train(batch())
        (archive if step % 4 == 0 else epoch_outputs).append(output)
