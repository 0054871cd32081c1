import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)

optimizer = torch.optim.LBFGS(model.parameters(), lr=0.01, max_iter=2, history_size=200, tolerance_change=0)
x, y = torch.randn(64, 16, device=device), torch.randn(64, 16, device=device)


def closure():
    optimizer.zero_grad()
    loss = (model(x) - y).square().mean()
    loss.backward()
    return loss


for step in range(50):
    optimizer.step(closure)
