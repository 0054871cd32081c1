import sys

import torch

print("arguments:", *sys.argv[1:])
steps = int(input("Steps? "))
print(f"running {steps} steps")
model = torch.nn.Linear(64, 64)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(steps):
    optimizer.zero_grad()
    model(torch.randn(8, 64)).mean().backward()
    optimizer.step()
