"""A transformer whose saved tensors follow from its shapes. The argument names a way to wrap or to train it."""

import os
import sys
import tempfile

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

BATCH, LENGTH, WIDTH, HEADS, LAYERS, WORDS = 8, 64, 128, 4, 4, 256
way = sys.argv[1]
device = os.environ.get("TEST_DEVICE", "cpu")


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x):  # attention
        q, k, v = self.qkv(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4).contiguous()
        weights = (q @ k.transpose(-1, -2)).softmax(-1)
        return self.out((weights @ v).transpose(1, 2).reshape(BATCH, LENGTH, WIDTH))  # out


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = Attention()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        x = x + self.attention(self.norm(x))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, words):
        x = self.embedding(words)
        for block in self.blocks:
            is_recomputed = way in ("checkpoint", "reentrant")
            x = checkpoint(block, x, use_reentrant=way == "reentrant") if is_recomputed else block(x)
        return self.head(x)


model = Transformer().to(device)
if way in ("ddp", "fsdp"):
    store = tempfile.TemporaryDirectory()
    torch.distributed.init_process_group("gloo", f"file://{store.name}/store", rank=0, world_size=1)
if way == "ddp":
    model = nn.parallel.DistributedDataParallel(model)
elif way == "fsdp":
    from torch.distributed.fsdp import fully_shard

    for part in (*model.blocks, model):
        fully_shard(part)
elif way == "compile":
    model = torch.compile(model, backend="aot_eager")
elif way == "compile-blocks":
    for block in model.blocks:
        block.compile(backend="aot_eager")
optimizer = torch.optim.AdamW(model.parameters())

for step in range(12):
    words = torch.zeros(BATCH, LENGTH, dtype=torch.long, device=device)
    if way == "inference" or (way == "evaluates" and step % 3 == 0):
        with torch.no_grad():
            for _ in range(5):
                model(words)
    if way != "inference":
        model(words).sum().backward()
        if way != "accumulates" or step % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()
if device == "cuda":
    print("peak", torch.cuda.max_memory_allocated())
if way in ("ddp", "fsdp"):
    torch.distributed.destroy_process_group()
