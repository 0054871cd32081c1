"""Measures from the moment at which the program resumes to its next stop."""

from ..memory.collected import CollectedBytes
from ..memory.cuda import CudaAllocator
from ..memory.devices import Devices
from ..memory.history import History, Snapshot
from ..memory.peak import Counters, levels_from_history, peak_from_counters
from ..records import Record


class StopMeter:
    def __init__(self, devices: Devices, history: History) -> None:
        self._devices = devices
        self._history = history
        self._collected = CollectedBytes(devices)
        self._start_bytes: dict[str, int] = {}
        self._start_counters: dict[str, Counters] = {}
        self._unused_counters = Counters()
        self._start_snapshot: Snapshot | None = None

    def resume(self, stepping: bool) -> None:
        """History is on only for a step: left on, it would slow the program that the user lets run."""
        self._start_bytes = self._devices.allocated()
        self._start_counters = {allocator.name: Counters.read(allocator) for allocator in self._devices.cuda}
        self._unused_counters = Counters.of_unused_device()
        self._collected.take()
        if stepping:
            self._history.restart(self)
            self._start_snapshot = self._history.snapshot()
        else:
            self._history.stop(self)
            self._start_snapshot = None

    def _peak(self, allocator: CudaAllocator) -> int | None:
        before, after = self._start_counters.get(allocator.name, self._unused_counters), Counters.read(allocator)
        peak = peak_from_counters(before, after)
        if peak is None and self._start_snapshot and (end := self._history.snapshot()):
            levels = levels_from_history(allocator.index, self._start_snapshot, end, before, after)
            return None if levels is None else max([before.current, *levels])
        return peak

    def read(self) -> list[Record]:
        return [
            {
                "device": allocator.name,
                "allocatedBytes": allocator.allocated(),
                "reservedBytes": allocator.reserved(),
                "resumedAtBytes": self._start_bytes.get(allocator.name, 0),
                "peakBytes": self._peak(allocator) if isinstance(allocator, CudaAllocator) else None,
                "collectedBytes": self._collected.totals.get(allocator.name, 0),
            }
            for allocator in self._devices.in_use()
        ]
