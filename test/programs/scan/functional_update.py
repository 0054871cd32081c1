import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)

parameters = dict(model.named_parameters())


def loss_of(parameters, x):
    return torch.func.functional_call(model, parameters, x).square().mean()


for step in range(50):
    gradients = torch.func.grad(loss_of)(parameters, torch.randn(8, 16, device=device))
    parameters = {name: value - 0.1 * gradients[name] for name, value in parameters.items()}
