import asyncio
import contextlib
import threading

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
kept = [torch.ones(1, device=device)]


def keep(kib):
    kept.append(torch.ones(256 * kib, device=device))  # keep


def caller():
    kept.append((keep(1), torch.ones(512, device=device)))  # caller


def recurse(depth):
    kept.append(torch.ones(256, device=device))  # level
    if depth:
        recurse(depth - 1)  # recurse


def batches():
    for _ in range(3):
        yield torch.ones(1024, device=device)  # yield


def fails():
    kept.append(torch.ones(2048, device=device))  # before raise
    raise KeyError  # raise


async def task(kib):
    await asyncio.sleep(0)  # sleep
    kept.append((await asyncio.sleep(0), torch.ones(256 * kib, device=device)))  # after await


async def tasks():
    await asyncio.gather(task(16), task(16))


def worker():
    kept.append(torch.ones(8192, device=device))  # worker


caller()
recurse(2)  # first recursion
for batch in batches():  # loop
    kept.append(batch)  # body
with contextlib.suppress(KeyError):
    fails()  # failing call
asyncio.run(tasks())  # event loop
thread = threading.Thread(target=worker)
thread.start()  # start
thread.join()  # join
kept.append(  # several lines
    torch.ones(
        256,
        device=device,
    )
)
