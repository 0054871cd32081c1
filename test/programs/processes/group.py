"""Two DistributedDataParallel ranks with no launcher. Their ranks are the reverse of their order."""
import sys
import time

import torch
import torch.distributed as dist
import torch.multiprocessing
from torch import nn


def train(index, meeting_file, steps):
    model = nn.Linear(64, 16)
    time.sleep(0.5)  # Something is recorded before the rank is known.
    dist.init_process_group("gloo", init_method=f"file://{meeting_file}", rank=1 - index, world_size=2)
    model = nn.parallel.DistributedDataParallel(model)
    samples = []
    try:
        for step in range(steps):
            output = model(torch.randn(32, 64))
            output.square().mean().backward()
            if index == 0:
                samples.append(output.detach())
            time.sleep(0.01 * (step % 2 == index))
    finally:
        dist.barrier()
        sys.stdout.write(f"ended at {step}\n")
        sys.stdout.flush()
        dist.destroy_process_group()


if __name__ == "__main__":
    method, meeting_file, steps = sys.argv[1:]
    torch.multiprocessing.start_processes(train, (meeting_file, int(steps)), nprocs=2, start_method=method)
    print("joined")
