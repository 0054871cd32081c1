"""A short loop that leaks, beside much that is idle. Usage: scale.py tensors|heap|lines COUNT"""

import importlib
import sys
from pathlib import Path

import torch

kind, count = sys.argv[1], int(sys.argv[2])
device = "cuda" if torch.cuda.is_available() else "cpu"
if kind == "tensors":
    idle = [torch.empty(1, device=device) for _ in range(count)]
elif kind == "heap":
    idle = [[index] for index in range(count)]
else:
    idle = [importlib.import_module(f"lines_{count}.{file.stem}") for file in Path(f"lines_{count}").glob("*.py")]

weight = torch.zeros(64, device=device, requires_grad=True)
kept = []
for _ in range(40):
    batch = torch.ones(64, device=device)
    (weight * batch).sum().backward()
    kept.append(batch)
print("iterations:", len(kept))
