import torch
from torch._dynamo.utils import counters

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(8, 8) for _ in range(2))

    def parts(self):
        yield from self.layers

    def forward(self, x):
        for layer in self.parts():
            x = (lambda value: layer(value))(x)
        return x.relu()


@torch.compile(backend="aot_eager")
def with_a_break(x):
    y = x.sin()
    torch._dynamo.graph_break()
    return y.sum()


model = torch.compile(Net().to(device), backend="aot_eager", fullgraph=True)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
kept = []
for step in range(60):
    output = model(torch.randn(16, 8, device=device))
    loss = with_a_break(output)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    kept.append(output.detach())
print("compiled", dict(counters["frames"]), dict(counters["stats"]), len(counters["graph_break"]), loss.item().hex())
