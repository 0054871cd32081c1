"""Runs out of a 1 GiB device in the way that the argument names."""

import sys

import torch
from torch import nn

MIB = 1 << 20
way = sys.argv[1]
model = nn.Sequential(*(layer for _ in range(6) for layer in (nn.Linear(1024, 1024), nn.ReLU()))).cuda()
optimizer = torch.optim.AdamW(model.parameters())
history = []


def train(rows, steps):
    for step in range(steps):
        batch = torch.ones(rows, 1024, device="cuda")
        output = model(batch)
        output.sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if way == "leak":
            history.append(output.detach())


def find_batch_size(rows):
    while True:
        try:
            return train(rows, 2)
        except torch.OutOfMemoryError:
            print("too many")
            rows //= 2


if way == "leak":
    train(1024, 1000)
elif way == "batch":
    try:
        train(50_000, 3)
    finally:
        print("unwound", flush=True)
elif way == "backward":
    train(30_000, 3)
elif way == "fragments":
    pieces = [torch.empty(4 * MIB, dtype=torch.uint8, device="cuda") for _ in range(230)]
    pieces = pieces[::5]
    whole = torch.empty(200 * MIB, dtype=torch.uint8, device="cuda")
elif way == "evaluation":
    model.eval()
    scores = model(torch.ones(50_000, 1024, device="cuda"))
elif way == "finder":
    find_batch_size(80_000)
    print("found")
