# The alarm rings during a long collection, so its handler runs in the first Python code after it: a gc callback's, say.
import gc
import signal
import time

import torch


class TimeUp(Exception):
    pass


def handler(*_):
    raise TimeUp


signal.signal(signal.SIGALRM, handler)
weight = torch.zeros(64, requires_grad=True)
caught = 0
for trial in range(6):
    (weight * 2).sum().backward()
    heap = list(map(list, zip(range(100_000))))
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        gc.collect()
        time.sleep(1)
    except TimeUp:
        caught += 1
print("caught", caught, "of 6")
