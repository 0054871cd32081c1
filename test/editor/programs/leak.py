import os
import sys
import time

import torch

print("arguments:", *sys.argv[1:], "mode:", os.environ.get("LOGGER_MODE"), flush=True)
model = torch.nn.Linear(256, 256)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
total = 0
endless = "--endless" in sys.argv

try:
    for step in range(10**9 if endless else 60):
        batch = torch.randn(1024, 256)
        optimizer.zero_grad()
        model(batch).mean().backward()
        optimizer.step()
        error = model(batch).abs().mean()
        total += error
        if endless:
            time.sleep(0.1)
finally:
    print("cleaned up", flush=True)
