"""DistributedDataParallel, where only the last rank keeps its outputs. Start it with torchrun or accelerate launch."""

import argparse

import torch
import torch.distributed as dist
from torch import nn


def train(steps):
    model = nn.parallel.DistributedDataParallel(nn.Linear(64, 16))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    samples = []
    for _ in range(steps):
        output = model(torch.randn(32, 64))
        optimizer.zero_grad()
        output.square().mean().backward()
        optimizer.step()
        if dist.get_rank() == dist.get_world_size() - 1:
            samples.append(output.detach())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=200)
    dist.init_process_group("gloo")
    try:
        train(parser.parse_args().steps)
    finally:
        dist.barrier()
        print(f"rank {dist.get_rank()} ended", flush=True)
        dist.destroy_process_group()
