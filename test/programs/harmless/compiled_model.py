import gc

import live_bytes
import torch
from torch._dynamo.utils import counters

graphs = []


def backend(graph, inputs):
    graphs.append([node.name for node in graph.graph.nodes])
    return graph.forward


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(8, 8) for _ in range(2))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x).relu()
        return x.sum()


def train(model):
    for step in range(12):
        loss = model(torch.ones(2, 8))
        if step == 3:
            loss = loss * 2  # break
        loss.backward()
    return loss.item()


torch.manual_seed(0)
model = Model()
print(train(torch.compile(model, backend=backend)))
print(len(graphs), "graphs:", graphs, "breaks:", sum(counters["graph_break"].values()))
graphs.clear()
torch.compiler.reset()
gc.collect()  # Dynamo leaves cycles.
print("gradient", model.layers[0].weight.grad.sum().item())
live_bytes.show("at the end")
