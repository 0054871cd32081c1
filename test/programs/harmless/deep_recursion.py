import sys

import torch


def deepest(depth):
    try:
        return deepest(depth + 1)
    except RecursionError:
        return depth


def descend(depth):
    if depth == 0:
        return 0
    below = descend(depth - 1)
    return below + 1


sys.setrecursionlimit(300)
weight = torch.zeros(8, requires_grad=True)
for step in range(8):
    (weight * 2).sum().backward()
    room = deepest(0)
    print(room, descend(room - 1), sys.getrecursionlimit())
