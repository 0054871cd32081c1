import os

import torch

MIB = 1 << 18  # float32 elements


def main():
    x = torch.ones(16 * MIB)
    y = torch.ones(128 * MIB)
    view = x[:10]
    total = (x * 2).sum()
    del y
    kept = []
    count = int(input("How many MiB? "))
    answer = torch.ones(count * MIB)
    extra = torch.ones(int(os.environ["EXTRA_MIB"]) * MIB)
    for size in range(1, 9):
        kept.append(torch.ones(size * MIB))
    for _ in range(10_000):
        pass  # Takes up the key presses that are left over.
    return view, total, answer, extra


main()
