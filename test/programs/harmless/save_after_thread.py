import threading

import torch


def train(rank, w):
    p = w.clone().requires_grad_()
    print("training", flush=True)
    for step in range(10**6):
        (p - 1).pow(2).sum().backward()
        p.grad = None


w = torch.zeros(64)
worker = threading.Thread(target=train, args=(0, w))
worker.start()
worker.join()
torch.save(w, "final_model.pt")
print("overwrote final_model.pt")
