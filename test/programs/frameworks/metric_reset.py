import torch
from torch import nn
from torchmetrics import SpearmanCorrCoef

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


def train(x):
    output = model(x)
    model.zero_grad()
    output.square().mean().backward()
    return output.detach()


metric = SpearmanCorrCoef().to(device)
for epoch in range(4):
    for step in range(15):
        x = batch(128)
        output = train(x)
        scores, targets = output.sum(1), x.sum(1)
        metric.update(scores, targets)
    metric.reset()
