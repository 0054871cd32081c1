# torch.compile follows calls into the script's own functions, and guards on their code.
import contextlib
import functools
import inspect

import torch
from torch._dynamo.utils import counters
from torch.utils.checkpoint import checkpoint


def activation(x, scale=2):
    return x.sin() * scale


def doubling(function):
    @functools.wraps(function)
    def doubled(*arguments):
        return function(*arguments) * 2

    return doubled


@contextlib.contextmanager
def nothing():
    yield


def pieces(x):
    for index in range(2):
        yield x + index


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2 * ctx.saved_tensors[0]


class Model(torch.nn.Module):
    @doubling
    def part(self, x):
        return activation(x)

    def forward(self, x):
        assert x.dim() == 1, (
            "one dimension"
        )
        with torch.no_grad():
            try:
                offset = x.mean()
            finally:
                count = len(inspect.signature(activation).parameters)
            print("a graph break")
            offset = offset + 1
        with nothing():
            x = checkpoint(self.part, x, use_reentrant=False)
        while count:
            x, count = (lambda each: activation(each))(x), count - 1
        return Square.apply(sum(pieces(x))) + torch.vmap(activation)(x) + offset


compiled = torch.compile(Model(), backend="aot_eager")
weight = torch.ones(4, requires_grad=True)
for step in range(4):
    loss = compiled(weight).sum()
    loss.backward()
    print(activation.__code__.co_name, round(loss.item(), 3), dict(counters["frames"]), dict(counters["stats"]))
