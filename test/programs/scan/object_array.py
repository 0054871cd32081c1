import numpy as np
import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)
optimizer = torch.optim.Adam(model.parameters())


def train(x):
    output = model(x)
    loss = output.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return output.detach(), loss.detach()


slots = np.empty(100000, dtype=object)
for step in range(60):
    output, loss = train(torch.randn(8, 16, device=device))
    slots[step] = {"output": output}
