"""Usage: OUT STEPS MAX_ENTRIES. Trains with the allocator's history on, and prints PyTorch's own totals."""

import json
import random
import sys

import torch

out, steps, max_entries = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch.cuda.memory._record_memory_history(max_entries=max_entries, stacks="python")
random.seed(0)
layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 2).cuda()
optimizer = torch.optim.AdamW(model.parameters(), foreach=False)
kept = []
for _ in range(steps):
    batch = torch.empty(16, random.randint(20, 200), 256, device="cuda")
    model(batch).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    kept.append(torch.empty(1000, device="cuda"))
try:
    torch.empty(2**50, dtype=torch.uint8, device="cuda")
except torch.OutOfMemoryError:
    torch.cuda.memory._dump_snapshot(out)

statistics = torch.cuda.memory_stats()
names = {
    "allocated": "allocated_bytes.all.current",
    "peak": "allocated_bytes.all.peak",
    "everAllocated": "allocated_bytes.all.allocated",
    "requested": "requested_bytes.all.current",
    "reserved": "reserved_bytes.all.current",
    "fragments": "inactive_split_bytes.all.current",
    "blocks": "allocation.all.current",
}
print(json.dumps({ours: statistics[theirs] for ours, theirs in names.items()}))
