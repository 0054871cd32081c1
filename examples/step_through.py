"""A small training script to step through. Put a breakpoint on the first line of the loop."""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(1024, 2048), nn.ReLU(), nn.Linear(2048, 1024)).to(device)
optimizer = torch.optim.Adam(model.parameters())

for step in range(3):
    batch = torch.randn(4096, 1024, device=device)
    noisy = batch + torch.randn_like(batch)
    output = model(noisy)
    loss = (output - batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    del batch, noisy, output
    print(f"step {step}: loss {loss.item():.3f}")
