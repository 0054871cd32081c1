import dataclasses
import gc

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


@dataclasses.dataclass
class Batch:
    images: object


def make():
    return torch.ones(2**18, device=device)


def work():
    x = torch.ones(1024, 1024, device=device)
    huge_repr = torch.zeros([6] * 9, device=device)
    wrapped = [Batch(huge_repr)]
    del x
    returned = make()
    del returned
    before_watch = 1
    after_watch = 2
    after_console = 3
    ring = [make()]
    ring.append(ring)
    del ring
    gc.collect()
    conditional = make()
    never_true = 4
    del conditional
    print("allocated", torch.cuda.memory_allocated() if device == "cuda" else 0)
    return 5


gc.disable()
work()
