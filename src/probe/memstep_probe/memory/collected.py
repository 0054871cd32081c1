"""Measures what Python's garbage collector frees."""

import atexit
import gc
from time import perf_counter

from ..budget import Budget
from ..lines.dynamo import never_compile
from .allocator import Allocator
from .devices import Devices
from .jax import JaxAllocator
from .xla import TensorCensus

# Reading these walks their arrays, and a compiler sets off thousands of small collections.
_COSTLY = (JaxAllocator, TensorCensus)


class CollectedBytes:
    def __init__(self, devices: Devices, from_generation: int = 0) -> None:
        self._from_generation = from_generation
        self._devices = devices
        self._before: dict[Allocator, int] = {}
        self._budget = Budget(free_seconds=0.1, share=0.005)
        self.totals: dict[str, int] = {}
        never_compile(CollectedBytes._on_collection.__code__)
        gc.callbacks.append(self._on_collection)
        atexit.register(self.stop)

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        if info["generation"] < self._from_generation:
            return
        started = perf_counter()
        if phase == "start":
            reads_all = info["generation"] == 2 or self._budget.allows()
            # Not `in_use()`: a collection can interrupt the search for new devices, or CUDA's own start.
            known = self._devices.known
            self._before = {each: each.allocated() for each in known if reads_all or type(each) not in _COSTLY}
        else:
            for allocator, before in self._before.items():
                if (freed := before - allocator.allocated()) > 0:
                    self.totals[allocator.name] = self.totals.get(allocator.name, 0) + freed
        self._budget.spend_since(started)

    def take(self) -> dict[str, int]:
        totals, self.totals = self.totals, {}
        return totals

    def stop(self) -> None:
        if self._on_collection in gc.callbacks:
            gc.callbacks.remove(self._on_collection)
