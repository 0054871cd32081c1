"""Opacus's per-sample gradients with a plain optimizer, which never clears them. Try --compile too."""

import argparse

import torch
from opacus import GradSampleModule
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--compile", metavar="BACKEND", nargs="?", const="inductor")
parser.add_argument("--width", type=int, default=64)
parser.add_argument("--fixed", action="store_true")
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
network = nn.Sequential(nn.Linear(args.width, args.width), nn.ReLU(), nn.Linear(args.width, 8)).to(device)
model = GradSampleModule(network)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
forward = torch.compile(model, backend=args.compile) if args.compile else model

for _ in range(30):
    batch = torch.randn(32, args.width, device=device)
    optimizer.zero_grad()
    if args.fixed:
        model.zero_grad(set_to_none=True)
    loss = forward(batch).square().mean()
    loss.backward()
    optimizer.step()
