import queue
import threading
import time

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 16)).to(device)


def batch(rows=8):
    return torch.randn(rows, 16, device=device)


def train(x):
    output = model(x)
    model.zero_grad()
    output.square().mean().backward()
    return output.detach()


pending = queue.Queue()
turn = threading.Semaphore(0)


def consume():
    while turn.acquire():
        pending.get()
        pending.task_done()


threading.Thread(target=consume, daemon=True).start()
for step in range(120):
    pending.put(train(batch()))
    if step % 3 == 0:
        turn.release()
        time.sleep(0.01)
