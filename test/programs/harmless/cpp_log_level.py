# With TORCH_CPP_LOG_LEVEL=INFO, PyTorch logs what a tool switches on in it.
import os
import re
import tempfile

import torch

# Log lines carry the time, so they are caught and counted.
with tempfile.TemporaryFile() as log:
    stderr = os.dup(2)
    os.dup2(log.fileno(), 2)
    weight = torch.zeros(8, requires_grad=True)
    for step in range(20):
        (weight * 2).sum().backward()
    os.dup2(stderr, 2)
    log.seek(0)
    print("files that logged:", sorted(set(re.findall(rb"(\w+\.cpp):\d+\]", log.read()))))
