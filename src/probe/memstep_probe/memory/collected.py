"""Measures what Python's garbage collector frees."""

import atexit
import gc

from ..lines.dynamo import never_compile
from .devices import Devices


class CollectedBytes:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._before: dict[str, int] = {}
        self.totals: dict[str, int] = {}
        self.full_collections = 0
        never_compile(CollectedBytes._on_collection.__code__)
        gc.callbacks.append(self._on_collection)
        atexit.register(self.stop)

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        # Not `allocated()`: a collection can interrupt the search for new devices, or CUDA's own start.
        now = {allocator.name: allocator.allocated() for allocator in self._devices.known}
        if phase == "start":
            self._before = now
            return
        self.full_collections += info["generation"] == 2
        for name, before in self._before.items():
            if now[name] < before:
                self.totals[name] = self.totals.get(name, 0) + before - now[name]

    def take(self) -> dict[str, int]:
        totals, self.totals = self.totals, {}
        return totals

    def stop(self) -> None:
        if self._on_collection in gc.callbacks:
            gc.callbacks.remove(self._on_collection)
