import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

cell = nn.GRUCell(16, 16).to(device)
state, loss = torch.zeros(8, 16, device=device), 0
for step in range(200):
    state = cell(torch.randn(8, 16, device=device), state)
    loss = loss + state.square().mean()
    if step % 35 == 34:
        loss.backward()
        state, loss = state.detach(), 0
