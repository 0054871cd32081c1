import torch

w = torch.zeros(64, requires_grad=True)
print("training", flush=True)
for step in range(10**6):
    (w - 1).pow(2).sum().backward()
