import functools

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(7)
NODES = 96


@functools.cache
def normalized(adjacency):
    scale = adjacency.sum(1).clamp(min=1).rsqrt()
    return scale[:, None] * adjacency * scale[None, :]


class GraphConv(nn.Linear):
    def forward(self, x, adjacency):
        return normalized(adjacency) @ super().forward(x)


def sample_graph():
    adjacency = (torch.rand(NODES, NODES, device=device) < 0.1).float()
    x = torch.randn(NODES, 16, device=device)
    return x, adjacency, torch.randint(5, (NODES,), device=device)


first, second = GraphConv(16, 32).to(device), GraphConv(32, 5).to(device)
optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01)

for step in range(60):
    x, adjacency, labels = sample_graph()
    logits = second(first(x, adjacency).relu(), adjacency)
    loss = F.cross_entropy(logits, labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"loss {loss.item():.3f}")
