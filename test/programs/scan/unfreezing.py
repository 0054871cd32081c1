import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def train(x):
    output = model(x)
    loss = output.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return output.detach(), loss.detach()


model = nn.Sequential(*[nn.Linear(16, 16) for _ in range(6)]).to(device).requires_grad_(False)
optimizer = torch.optim.Adam(model.parameters())
for epoch in range(6):
    model[-1 - epoch].requires_grad_(True)
    for _ in range(15):
        train(torch.randn(8, 16, device=device))
