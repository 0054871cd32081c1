# A prefetching thread, a pool of them, and one that fails.
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import live_bytes
import torch


def prefetch(batches):
    for index in range(20):
        batches.put(torch.full((256,), float(index)))
    batches.put(None)


def score(index):
    scratch = torch.full((4096,), float(index))
    if index == 0:
        scratch += 1  # break
    return scratch.sum().item()


def fail():
    held = torch.ones(512)
    raise ValueError(f"a bad batch of {len(held)}")


batches = queue.Queue(maxsize=2)
feeder = threading.Thread(target=prefetch, args=(batches,))
feeder.start()
weight = torch.zeros(256, requires_grad=True)
while (batch := batches.get()) is not None:
    (weight * batch).sum().backward()
feeder.join()
print(weight.grad[0].item(), [thread.name for thread in threading.enumerate()])
with ThreadPoolExecutor(3) as pool:
    print(list(pool.map(score, range(6))))
    print(repr(pool.submit(fail).exception()))
live_bytes.show("at the end")
