"""Accounts for an out-of-memory error that ends the program."""

import os
import re
import sys
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType

from .. import records
from ..lines.loading import sources
from ..lines.places import place_record, statement_at
from ..lines.sites import Place
from ..memory.cuda import CudaAllocator
from ..memory.devices import Allocator, Devices
from ..memory.ledger import BEFORE_WATCHING, Ledger, Ledgers, Origin
from ..records import Record
from .census import holders_of_everything

_CPU_REQUEST = re.compile(r"DefaultCPUAllocator: .*you tried to allocate (\d+) bytes")
_CUDA_DEVICE = re.compile(r"GPU (\d+)")
_LARGEST_LISTED = 20


@dataclass
class Failure:
    place: Place | None
    frames: list[FrameType]
    """Innermost first."""
    allocator: Allocator
    requested_bytes: int | None
    allocated_bytes: int

    def report(self, ledgers: Ledgers | None) -> None:
        records.release()
        records.write("outOfMemory", oom=self._account(ledgers))

    def _account(self, ledgers: Ledgers | None) -> Record:
        ledger = next((each for each in ledgers.all if each.allocator is self.allocator), None) if ledgers else None
        if ledger is None:
            ledger = Ledger(self.allocator)
            ledger.compare(Origin(None, BEFORE_WATCHING))
        largest = []
        for holder, blocks in holders_of_everything(ledger.blocks, self.frames).items():
            by_line: Counter[Place | None] = Counter()
            for block in blocks:
                by_line[block.origin.place] += block.size
            place = max(filter(None, by_line), key=by_line.__getitem__, default=None)
            largest.append((by_line.total(), holder, place))
        largest.sort(key=lambda entry: -entry[0])
        return {
            **(place_record(self.place) or {"file": os.path.abspath(sys.argv[0]), "line": 1}),
            **records.rank(),
            "device": self.allocator.name,
            "requestedBytes": self.requested_bytes,
            "allocatedBytes": self.allocated_bytes,
            "largest": [
                {"bytes": size, "holder": holder, "allocatedAt": place_record(place)}
                for size, holder, place in largest[:_LARGEST_LISTED]
            ],
        }


class OutOfMemoryWatcher:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._last_request: tuple[int, int, int] | None = None
        devices.when_cuda_starts(self._attach)

    def _attach(self) -> None:
        """The error's text rounds the size, and by the time of the error temporaries are gone. Seen in PyTorch 2.14."""
        torch = sys.modules["torch"]

        def observe(device: int, size: int, *_: int) -> None:
            self._last_request = device, size, torch.cuda.memory_allocated(device)

        with suppress(AttributeError, RuntimeError):  # cudaMallocAsync has no observers.
            torch._C._cuda_attach_out_of_memory_observer(observe)

    def report_uncaught(self) -> None:
        try:
            if records.is_writing() and (failure := self.uncaught()):
                failure.report(None)
        except Exception as error:
            records.report_failure("The out-of-memory error could not be accounted for", error)

    def uncaught(self) -> Failure | None:
        error: BaseException | None = getattr(sys, "last_value", None)
        seen: list[BaseException] = []
        while error is not None and not any(error is each for each in seen):
            failure = self._failure(error)
            if failure:
                return failure
            seen.append(error)
            error = error.__cause__
        return None

    def _failure(self, error: BaseException) -> Failure | None:
        text = error.args[0] if error.args and isinstance(error.args[0], str) else ""
        allocator: Allocator | None = None
        requested = allocated = None
        if type(error).__name__ == "OutOfMemoryError":
            named = _CUDA_DEVICE.search(text)
            index = int(named[1]) if named else 0
            if self._last_request:
                index, requested, allocated = self._last_request
            allocator = CudaAllocator(sys.modules["torch"], index) if self._devices.cuda_started else None
            allocator = next((each for each in self._devices.cuda if each.index == index), allocator)
        elif (request := _CPU_REQUEST.search(text)) or isinstance(error, MemoryError):
            allocator, requested = self._devices.cpu, int(request[1]) if request else None
        if allocator is None:
            return None
        steps = list(traceback.walk_tb(error.__traceback__))[::-1]
        places = (statement_at(f.f_code.co_filename, line) for f, line in steps if f.f_code.co_filename in sources)
        allocated = allocator.allocated() if allocated is None else allocated
        return Failure(next(places, None), [frame for frame, _ in steps], allocator, requested, allocated)
