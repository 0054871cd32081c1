import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

with torch.autocast(device, dtype=torch.bfloat16):
    for step in range(50):
        weight = torch.randn(16, 16, device=device, requires_grad=True)
        (torch.randn(8, 16, device=device) @ weight).float().square().mean().backward()
