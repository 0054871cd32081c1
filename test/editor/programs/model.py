import gc

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
figures = []


def note():
    tensors = [each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter)]
    on_cpu = sum({each.data_ptr(): each.nbytes for each in tensors}.values())
    figures.append(torch.cuda.memory_allocated() if device == "cuda" else on_cpu)


class Model(torch.nn.Module):
    def forward(self, x):
        scratch = torch.ones(2**24, device=device)
        doubled = x * 2
        return doubled + scratch[0]


model, batch = Model(), torch.ones(2**20, device=device)
output = model(batch)
kept = torch.ones(2**21, device=device)
note()
del output
note()
print("figures:", *figures)
