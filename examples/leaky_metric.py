"""A training script with a leak. Scan it to find the line."""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 256)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
total = 0

for epoch in range(4):
    for _ in range(25):
        batch = torch.randn(256, 256, device=device)
        target = batch.flip(1)
        loss = nn.functional.mse_loss(model(batch), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        error = (model(batch) - target).abs().mean()
        total += error
    print(f"epoch {epoch}: loss {loss.item():.3f}")
print(f"mean error {total / 100:.3f}")
