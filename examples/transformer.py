"""A small transformer. Record a run to see what each of its modules holds."""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, 8, batch_first=True)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attention(x, x, x)[0]
        return x + self.down(self.up(x).relu())


model = nn.Sequential()
model.embedding = nn.Embedding(4096, 256)
model.blocks = nn.Sequential(*(Block(256) for _ in range(6)))
model.head = nn.Linear(256, 4096)
model.to(device)
optimizer = torch.optim.AdamW(model.parameters())

for step in range(8):
    words = torch.randint(4096, (4, 256), device=device)
    loss = nn.functional.cross_entropy(model(words).flatten(0, 1), words.flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step}: loss {loss.item():.3f}")
