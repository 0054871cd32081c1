import atexit

import torch

w = torch.zeros(64, requires_grad=True)
atexit.register(torch.save, w, "at_exit.pt")
print("training", flush=True)
for epoch in range(100):
    try:
        for batch in range(10_000):
            (w - 1).pow(2).sum().backward()
            w.grad = None
    except:  # noqa: E722
        pass
torch.save(w, "final_model.pt")
print("overwrote final_model.pt")
