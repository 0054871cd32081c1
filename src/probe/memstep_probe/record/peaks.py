"""Exact peaks of lines on CUDA, from a window of the allocator's history."""

from time import perf_counter

from ..budget import Budget
from ..memory.cuda import CudaAllocator
from ..memory.devices import Devices
from ..memory.history import History, Snapshot
from ..memory.peak import Counters, levels_from_history
from .totals import Line

_MAX_EXECUTIONS = 2000


class PeakWindows:
    def __init__(self, devices: Devices, history: History) -> None:
        self._devices = devices
        self._history = history
        self.budget = Budget(free_seconds=0.05, share=0.002)
        self._start: Snapshot | None = None
        self._counters: dict[CudaAllocator, Counters] = {}
        self._executions: list[tuple[int, Line, Counters, Counters]] = []
        self.changed: set[Line] = set()
        self.allowed = True
        history.readers.append(self)

    def history_ends(self) -> None:
        self.close()

    def history_restarted(self) -> None:
        """The next line opens a new window."""

    def open(self) -> None:
        if self._start is None and self._devices.cuda and self.allowed and self.budget.allows():
            started = perf_counter()
            self._history.restart(self)
            self._start = self._history.snapshot()
            self._counters = {allocator: Counters.read(allocator) for allocator in self._devices.cuda}
            self.budget.spend_since(started)

    def ask(self, device: int, line: Line, before: Counters, after: Counters) -> None:
        """For an execution whose peak the counters do not give. `line` gets it when the window closes."""
        if self._start is not None:
            self._executions.append((device, line, before, after))

    def renew_if_full(self) -> None:
        if len(self._executions) > _MAX_EXECUTIONS:
            self.close()
        self.open()

    def close(self) -> None:
        start, self._start = self._start, None
        if start is None:
            return
        started = perf_counter()
        end = self._history.snapshot() if self._executions else None
        for allocator, first in self._counters.items():
            levels = end and levels_from_history(allocator.index, start, end, first, Counters.read(allocator))
            for device, line, before, after in self._executions if levels else ():
                if levels and self._devices.known[device] is allocator and before.allocations >= first.allocations:
                    during = levels[before.allocations - first.allocations : after.allocations - first.allocations]
                    line.totals[device].add_peak(max(before.current, *during, after.current) - before.current)
                    self.changed.add(line)
        self._executions.clear()
        self._history.stop(self)
        self.budget.spend_since(started)
