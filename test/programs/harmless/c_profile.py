import cProfile
import os
import pstats

import torch


def step(weight):
    doubled = weight * 2
    return doubled.sum()


def train():
    weight = torch.zeros(8)
    for _ in range(30):
        step(weight)


profile = cProfile.Profile()
profile.runcall(train)
for (file, line, name), (calls, *_) in sorted(pstats.Stats(profile).stats.items()):
    print(os.path.basename(file), line, name, calls)
