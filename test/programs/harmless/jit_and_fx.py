import torch
import torch.fx


class Gate(torch.nn.Module):
    def forward(self, x):
        gate = x.sigmoid()
        for _ in range(2):
            x = x * gate
        return x


scripted, traced = torch.jit.script(Gate()), torch.jit.trace(Gate(), torch.ones(2))
graph = torch.fx.symbolic_trace(Gate())
print(scripted.code, traced.graph, graph.code)
weight = torch.ones(2, requires_grad=True)
for step in range(10):
    (scripted(weight) + traced(weight) + graph(weight)).sum().backward()
print(weight.grad)
