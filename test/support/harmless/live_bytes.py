"""Counts live tensor bytes without Memstep. Lies beside each program of test/programs/harmless when it runs."""

import gc
import itertools

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


def on_the_cpu():
    objects = gc.get_objects()
    # In C, since a debugger would trace a loop over every object.
    is_tensor = map({torch.Tensor, torch.nn.Parameter}.__contains__, map(type, objects))
    storages = [tensor.untyped_storage() for tensor in itertools.compress(objects, is_tensor)]
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


def show(when):
    """Collects nothing first: a tensor that only a collection would free is one that still takes memory."""
    print(f"live bytes {when}:", torch.cuda.memory_allocated() if device == "cuda" else on_the_cpu(), flush=True)
