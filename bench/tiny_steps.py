"""A loop that is nearly all overhead. Usage: tiny_steps.py ITERATIONS"""

import resource
import sys

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
weight = torch.ones(8, device=device)
for step in range(int(sys.argv[1])):
    size = 8 + step % 500
    batch = torch.ones(size, device=device)
    result = batch[:8] * weight
    del batch
print(f"peak resident KiB: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}")
