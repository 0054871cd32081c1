# Records the allocator's history for a while, as PyTorch's guide to memory snapshots does, and reads every entry.
import collections
import os

import torch

weight = torch.ones(512, 512, device="cuda", requires_grad=True)
for step in range(12):
    if step == 6:
        torch.cuda.memory._record_memory_history(max_entries=1000, stacks="python")
    (weight * weight).sum().backward()
try:
    torch.empty(2**42, device="cuda")
except torch.OutOfMemoryError:
    print("does not fit")
entries = torch.cuda.memory._snapshot()["device_traces"][0]
print(collections.Counter(entry["action"] for entry in entries if entry["action"] != "segment_alloc"))
print(sorted({os.path.basename(frame["filename"]) for entry in entries for frame in entry.get("frames", ())}))
