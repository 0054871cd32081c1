"""Rank 1 fails in the way that is named, and rank 0 then loses its peer."""
import os
import signal
import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
for step in range(100):
    if dist.get_rank() == 1 and step == 3:
        if sys.argv[1] == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise ValueError("bad shard")
    model(torch.ones(8)).sum().backward()
