"""Trains a ResNet or a GPT-2 for two steps. Usage: models.py resnet|gpt. On CUDA they are ResNet-50 and GPT-2."""

import json
import sys

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
full_size = device == "cuda"


class Bottleneck(nn.Module):
    def __init__(self, channels, width, stride):
        super().__init__()
        self.body = nn.Sequential(
            *self.convolution(channels, width, 1, 1), nn.ReLU(True),
            *self.convolution(width, width, 3, stride), nn.ReLU(True),
            *self.convolution(width, 4 * width, 1, 1),
        )
        changes = stride != 1 or channels != 4 * width
        self.shortcut = nn.Sequential(*self.convolution(channels, 4 * width, 1, stride) if changes else ())

    @staticmethod
    def convolution(channels, width, size, stride):
        return nn.Conv2d(channels, width, size, stride, size // 2, bias=False), nn.BatchNorm2d(width)

    def forward(self, x):
        return F.relu(self.body(x) + self.shortcut(x))


def resnet(depths, base):
    layers, channels = [*Bottleneck.convolution(3, base, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], base
    for stage, depth in enumerate(depths):
        for index in range(depth):
            layers.append(Bottleneck(channels, base << stage, 2 if stage and not index else 1))
            channels = 4 * base << stage
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        x = x + self.mix(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Gpt(nn.Module):
    def __init__(self, vocabulary, context, width, depth):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, batch):
        x = self.tokens(batch) + self.positions.weight
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x)).flatten(0, 1)


def expected():
    """By PyTorch's public interface alone."""
    def total(tensors):
        return sum(each.nbytes for each in tensors if each is not None and each.device.type == device)

    return json.dumps({
        "allocatedBytes": torch.cuda.memory_allocated() if full_size else None,
        "count": sum(each.numel() for each in model.parameters()),
        "parameters": total(model.parameters()),
        "buffers": total(model.buffers()),
        "gradients": total(each.grad for each in model.parameters()),
        "optimizerState": total(each for state in optimizer.state.values() for each in state.values()),
        "inputs": total([batch, target]),
    })


is_gpt = sys.argv[1] == "gpt"
with torch.device(device):
    if is_gpt:
        model = Gpt(50257, 1024, 768, 12) if full_size else Gpt(512, 32, 128, 3)
        optimizer = torch.optim.AdamW(model.parameters())
        batch = torch.zeros(2, model.positions.num_embeddings, dtype=torch.long)
        target = torch.zeros(batch.numel(), dtype=torch.long)
    else:
        model = resnet([3, 4, 6, 3], 64) if full_size else resnet([1, 1, 1], 8)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        batch = torch.ones(32, 3, 224, 224) if full_size else torch.ones(4, 3, 32, 32)
        target = torch.zeros(len(batch), dtype=torch.long)

for step in range(4):
    with torch.autocast(device, torch.bfloat16, enabled=is_gpt):
        logits = model(batch)
        loss = F.cross_entropy(logits, target)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
