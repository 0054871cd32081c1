import random

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Linear(16, 128).to(device)
coin = random.Random(3)
seen = []

for _ in range(16):
    output = model(torch.randn(2, 16, device=device))
    output.sum().backward()
    if coin.random() < 0.5:
        seen.append(output.detach().neg())
    else:
        seen.append(output.detach().abs())
