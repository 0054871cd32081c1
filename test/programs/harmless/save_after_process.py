import torch
import torch.multiprocessing as mp


def train(rank, w):
    p = w.clone().requires_grad_()
    print("training", flush=True)
    for step in range(10**6):
        (p - 1).pow(2).sum().backward()
        p.grad = None


w = torch.zeros(64)
mp.start_processes(train, (w.share_memory_(),), nprocs=1, start_method="fork")  # Raises if a worker fails.
torch.save(w, "final_model.pt")
print("overwrote final_model.pt")
