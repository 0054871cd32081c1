"""Workers that train apart, fed by DataLoader workers of their own or not. The second leaks."""
import multiprocessing
import sys

import torch


def train(index, steps, loaders=0):
    model, kept = torch.nn.Linear(64, 16), []
    for batch in torch.utils.data.DataLoader(range(steps), num_workers=loaders):
        output = model(torch.randn(32, 64))
        output.square().mean().backward()
        if index == 1:
            kept.append(output.detach())
        if index == 1 and len(kept) == 12 and "dies" in sys.argv:
            torch.empty(2**50, dtype=torch.uint8)


if __name__ == "__main__":
    method, steps = sys.argv[1], int(sys.argv[2])
    if method == "pool":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.starmap(train, [(1, steps)])
    else:
        workers = []
        for index in range(2):
            workers.append(multiprocessing.get_context(method).Process(target=train, args=(index, steps, 1)))
            workers[-1].start()
        for worker in workers:
            worker.join()
        print("exit codes", [worker.exitcode for worker in workers])
