import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.Sequential(*(torch.nn.Linear(16, 16) for _ in range(6))).to(device)
kept = []
for step in range(100):
    model(torch.ones(4, 16, device=device)).sum().backward()
    size = 2**24 if step < 3 else 2**50
    block = torch.empty(size, dtype=torch.uint8, device=device)
    kept.append(block)
