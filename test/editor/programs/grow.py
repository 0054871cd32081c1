import time

import torch

MIB = 1 << 18  # float32 elements

model = torch.nn.Linear(64, 64)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
kept = []
print("training", flush=True)
try:
    for step in range(3000):
        scratch = torch.ones(4 * MIB)
        model(torch.randn(8, 64)).mean().backward()
        optimizer.step()
        del scratch
        kept.append(torch.ones(MIB // 8))
        if step == 40:
            spike = torch.ones(32 * MIB)
            del spike
        time.sleep(0.03)
finally:
    print("cleaned up", flush=True)
