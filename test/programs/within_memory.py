"""Runs an Opacus script with room for only so many more bytes, as on a device that is nearly full."""
import mmap
import resource
import runpy
import sys

import torch

torch.optim.SGD([torch.ones(1)])  # Makes PyTorch's late imports.
with open("/proc/self/statm") as statm:
    limit = int(statm.read().split()[0]) * mmap.PAGESIZE + int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
