"""Notices out-of-memory errors, and records each one's account as caught or as fatal."""

import os
import re
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from types import FrameType, TracebackType

from .. import records
from ..budget import Budget
from ..frames import stack
from ..lines.dynamo import never_compile
from ..lines.loading import sources
from ..lines.places import innermost_place, place_record, statement_at
from ..lines.sites import Place
from ..memory.allocator import Allocator
from ..memory.capacity import capacity_of
from ..memory.cuda import CudaAllocator
from ..memory.devices import Devices
from ..memory.ledger import Ledger
from ..memory.origins import Origins
from ..records import Record
from .floors import Floors

_CPU_REQUEST = re.compile(r"DefaultCPUAllocator: .*you tried to allocate (\d+) bytes")
_CUDA_DEVICE = re.compile(r"GPU (\d+)")
_MAX_CAUGHT = 200
_UNOBSERVED = "An out-of-memory error is seen only when it ends the program"


@dataclass
class _Request:
    allocator: Allocator
    size: int | None
    free: int | None = None
    limit: int | None = None


def _text(error: BaseException) -> str:
    return error.args[0] if error.args and isinstance(error.args[0], str) else ""


def _is_of_a_device(error: BaseException) -> bool:
    return type(error).__name__ == "OutOfMemoryError"


def out_of_memory_in(error: BaseException | None) -> BaseException | None:
    """The error itself, or the one that it was raised from."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        if _is_of_a_device(error) or isinstance(error, MemoryError) or _CPU_REQUEST.search(_text(error)):
            return error
        seen.add(id(error))
        error = error.__cause__
    return None


def frames_of(raised_through: TracebackType | None) -> list[FrameType]:
    """Innermost first. A traceback keeps its frames, and with them the memory."""
    return [frame for frame, _ in traceback.walk_tb(raised_through)][::-1]


def _requesting_frame(frame: FrameType | None) -> FrameType | None:
    """Autograd's own thread has no frames, and works for the thread that waits in `backward`."""
    if innermost_place(frame):
        return frame
    tops = sys._current_frames()
    waiting = (top for top in tops.values() if top.f_code.co_name == "_engine_run_backward")
    return next(waiting, frame or tops.get(threading.main_thread().ident or 0))


class OutOfMemoryWatcher:
    def __init__(self, devices: Devices, origins: Origins) -> None:
        self._devices = devices
        self._origins = origins
        # cuDNN tries sizes until one fits, and so does a search for a batch size.
        self._budget = Budget(free_seconds=5, share=0.05)
        self._latest: Record | None = None
        """An error that the program has not been seen to survive."""
        self._caught = 0
        self._ended = False
        self.floors = Floors()
        self._watched_ledgers: Callable[[], list[Ledger]] | None = None
        self.on_failed_request: Callable[[FrameType], None] | None = None
        devices.when_cuda_starts(self._attach, _UNOBSERVED)

    def _attach(self) -> None:
        """The observer runs before the error is raised, while temporaries are alive. Seen in PyTorch 2.14."""

        def observe(device: int, size: int, limit: int, free: int) -> None:
            if not records.is_writing():
                return
            try:
                self._request_failed(_Request(self._cuda(device), size, free, limit), sys._getframe().f_back)
            except Exception as error:
                records.report_failure("An out-of-memory error could not be accounted for", error)

        never_compile(observe.__code__)
        try:
            sys.modules["torch"]._C._cuda_attach_out_of_memory_observer(observe)
        except (AttributeError, RuntimeError) as error:  # cudaMallocAsync has no observers.
            records.report_failure(_UNOBSERVED, error)

    def _cuda(self, index: int) -> CudaAllocator:
        self._devices.in_use()
        known = (each for each in self._devices.cuda if each.index == index)
        return next(known, None) or CudaAllocator(sys.modules["torch"], index)

    def _request_failed(self, request: _Request, caller: FrameType | None) -> None:
        self.program_went_on()
        frame, started = _requesting_frame(caller), perf_counter()
        self._latest = self._record(request, innermost_place(frame), list(stack(frame)), self._budget.allows())
        self._budget.spend_since(started)
        if self.on_failed_request and frame:
            self.on_failed_request(frame)

    def use_ledgers(self, up_to_date: Callable[[], list[Ledger]] | None) -> None:
        """Takes a scan's, which know the lines of what its loop allocates."""
        self._origins.pause(handing_over=True)
        self._watched_ledgers = up_to_date

    def iteration_ended(self, completed: int, levels: dict[str, int]) -> None:
        self.floors.iteration_ended(completed, levels)
        self.program_went_on()

    def program_went_on(self) -> None:
        if self._latest is not None:
            latest, self._latest = self._latest, None
            self._caught += 1
            if self._caught <= _MAX_CAUGHT:
                records.write("caughtOutOfMemory", oom=latest)

    def program_ended(self) -> None:
        if records.is_writing():
            self.report(getattr(sys, "last_value", None))
            self.program_went_on()

    def report(self, fatal: BaseException | None) -> None:
        """Takes an error that nothing will catch, and does nothing if that is not for want of memory."""
        error = out_of_memory_in(fatal)
        if error is None or self._ended:
            return
        self._ended = True
        try:
            if record := self._record_of_fatal(error):
                records.release()
                records.write("outOfMemory", oom=record)
        except Exception as failure:
            records.report_failure("The out-of-memory error could not be accounted for", failure)

    def _record_of_fatal(self, error: BaseException) -> Record | None:
        if _is_of_a_device(error) and self._devices.cuda_started:
            observed, self._latest = self._latest, None
            if observed and "figures" in observed:
                return observed
            named = _CUDA_DEVICE.search(_text(error))
            request = _Request(self._cuda(int(named[1]) if named else 0), (observed or {}).get("requestedBytes"))
        elif self._devices.cpu and not _is_of_a_device(error):
            size = _CPU_REQUEST.search(_text(error))
            request = _Request(self._devices.cpu, int(size[1]) if size else None)
        else:
            return None
        steps = list(traceback.walk_tb(error.__traceback__))[::-1]
        places = (statement_at(f.f_code.co_filename, line) for f, line in steps if f.f_code.co_filename in sources)
        return self._record(request, next(places, None), frames_of(error.__traceback__), in_full=True)

    def _ledger(self, allocator: Allocator) -> Ledger:
        def of_this_device(ledgers: list[Ledger]) -> Ledger | None:
            return next((each for each in ledgers if each.allocator is allocator), None)

        watched = of_this_device(self._watched_ledgers()) if self._watched_ledgers else None
        ledger = of_this_device(self._origins.update()) or Ledger(allocator)
        if watched:
            ledger.learn_places(watched)
        return ledger

    def _record(self, request: _Request, place: Place | None, frames: list[FrameType], in_full: bool) -> Record:
        allocator = request.allocator
        record = {
            **(place_record(place) or {"file": os.path.abspath(sys.argv[0]), "line": 1}),
            **records.rank(),
            "device": allocator.name,
            "requestedBytes": request.size,
            "allocatedBytes": allocator.allocated(),
            "largest": [],
        }
        if in_full:
            from .account import account  # Most runs never need it.

            record["largest"], figures = account(self._ledger(allocator), frames, self.floors.growth(allocator.name))
            record["figures"] = figures | _room(request) | {"iterations": self.floors.iterations}
        return record


def _room(request: _Request) -> Record:
    """`set_per_process_memory_fraction` lowers the limit."""
    allocator, free, limit = request.allocator, request.free, request.limit or capacity_of(request.allocator)
    if isinstance(allocator, CudaAllocator) and limit is not None:
        free = min(allocator.free_and_total()[0] if free is None else free, max(0, limit - allocator.reserved()))
    return {"freeBytes": free, "capacityBytes": limit}
