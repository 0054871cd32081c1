import warnings

import live_bytes
import torch

# A debugger has threads, and from Python 3.12 on a fork warns of any.
warnings.filterwarnings("ignore", ".*multi-threaded")


class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 32

    def __getitem__(self, index):
        return torch.rand(4) + index**2


def train(loader):
    weight = torch.zeros(4, requires_grad=True)
    for epoch in range(2):
        for batch in loader:
            (weight * batch).sum().backward()
    return weight.grad


torch.manual_seed(0)
loader = torch.utils.data.DataLoader(Squares(), 4, shuffle=True, num_workers=1, multiprocessing_context="fork")
gradient = train(loader)
torch.save(gradient, "gradient.pt")
print(gradient, torch.rand(1))
live_bytes.show("at the end")
