"""A run follows the forward methods of an installed model."""

import copy
import dis
import hashlib
import inspect
import marshal
import pickle
import sys
import traceback

import torch
import torch.fx
from torch._dynamo.utils import counters

sys.path.insert(0, "site-packages")
import zoo  # noqa: E402

graphs = []


def backend(graph, inputs):
    graphs.append([node.name for node in graph.graph.nodes])
    return graph.forward


torch.manual_seed(0)
gate, broken, x = zoo.Gate(), zoo.Broken(), torch.ones(2, 4)
for _ in range(2):  # Before the methods have run, and after.
    print(inspect.getsource(gate.forward), inspect.signature(gate.forward))
    code = zoo.Gate.forward.__code__
    print(hashlib.sha1(marshal.dumps(code.co_code)).hexdigest(), code.co_names)
    print([each.opname for each in dis.get_instructions(zoo.Gate._forward_gate)])
    print(pickle.loads(pickle.dumps(gate))(x), copy.deepcopy(broken)(x))
print(torch.jit.script(gate).code, torch.jit.trace(gate, x).code, torch.fx.symbolic_trace(gate).code)
print(torch.export.export(gate, (x,)).graph)
compiled = torch.compile(broken, backend=backend)
for _ in range(10):
    (compiled(x) + torch.utils.checkpoint.checkpoint(gate, x, use_reentrant=False)).sum().backward()
print(graphs, "breaks:", sum(counters["graph_break"].values()), gate.layers[0].weight.grad)
try:
    broken(torch.ones(3, 4))
except AssertionError as error:
    print(*traceback.format_tb(error.__traceback__)[1:])
