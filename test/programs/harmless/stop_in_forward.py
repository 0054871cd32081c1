import live_bytes
import torch
from live_bytes import device


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(64, 256), torch.nn.Linear(256, 64)

    def forward(self, x, stops):
        hidden = self.up(x).relu()
        scratch = torch.ones(4096, device=device)
        if stops:
            scratch = scratch * 2  # break
        del scratch
        live_bytes.show("after the del")
        return self.down(hidden)


def train_step(model, stops):
    batch = torch.ones(32, 64, device=device)
    loss = model(batch, stops).sum()
    del batch
    loss.backward()
    live_bytes.show("after backward")


model = Model().to(device)
for step in range(6):
    train_step(model, step in (1, 4))
    live_bytes.show("after the step")
