"""The highest CUDA allocation over a stretch of the program, found without resetting the program's peak counter."""

from bisect import bisect_right, insort
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import imports
from .cuda import CudaAllocator
from .history import Snapshot, segments_of

_BLOCK_MULTIPLE = 512
# The allocator hands out a large free block whole when splitting it would leave no more than this.
_SMALL_BYTES = 1 << 20

_peak_resets = 0


def count_peak_resets() -> None:
    def wrap(extension: Any) -> None:
        reset: Callable[..., None] | None = getattr(extension, "_cuda_resetPeakMemoryStats", None)
        if reset is None:
            return

        def counted_reset(*args: object) -> None:
            global _peak_resets
            _peak_resets += 1
            reset(*args)

        extension._cuda_resetPeakMemoryStats = counted_reset

    imports.when_torch_loads(wrap)


class Counters(NamedTuple):
    """The defaults are those of a device that is not in use yet."""

    current: int = 0
    peak: int = 0
    ever_allocated: int = 0
    ever_freed: int = 0
    allocations: int = 0
    resets: int = 0

    @staticmethod
    def read(allocator: CudaAllocator) -> "Counters":
        statistics = allocator.statistics()
        stat, count = statistics["allocated_bytes"]["all"], statistics["allocation"]["all"]["allocated"]
        # A named tuple's own constructor is Python code, and this runs for every line.
        values = stat["current"], stat["peak"], stat["allocated"], stat["freed"], count, _peak_resets
        return tuple.__new__(Counters, values)

    @staticmethod
    def of_unused_device() -> "Counters":
        return Counters(resets=_peak_resets)


def peak_from_counters(before: Counters, after: Counters) -> int | None:
    allocated, freed = after.ever_allocated - before.ever_allocated, after.ever_freed - before.ever_freed
    if allocated - freed == after.current - before.current and 0 in (allocated, freed):
        return max(before.current, after.current)
    if after.resets == before.resets and after.peak > before.peak:
        return after.peak
    return None


def _replay(
    segments: list[dict[str, Any]], events: list[dict[str, Any]], splits_all: bool
) -> tuple[list[int], int, int]:
    """The change after each allocation, the last change, and the bytes allocated. History has only requested sizes."""
    sizes = {block["address"]: block["size"] for s in segments for block in s["blocks"] if block["state"] != "inactive"}
    edges = sorted([*sizes, *(segment["address"] + segment["total_size"] for segment in segments)])
    change = allocated = 0
    changes = []
    for event in events:
        action, address = event["action"], event.get("addr", 0)
        if action == "alloc":
            size = -(-event["size"] // _BLOCK_MULTIPLE) * _BLOCK_MULTIPLE
            if size > _SMALL_BYTES and not splits_all:
                room = edges[bisect_right(edges, address)] - address
                size = room if room - size <= _SMALL_BYTES else size
            sizes[address] = size
            insort(edges, address)
            allocated += size
            change += size
            changes.append(change)
        elif action == "free_requested":
            change -= sizes[address]
        elif action == "free_completed" and not splits_all:
            del edges[bisect_right(edges, address) - 1]
        elif action == "segment_alloc":
            insort(edges, address + event["size"])
        elif action == "segment_free" and not splits_all:
            del edges[bisect_right(edges, address + event["size"]) - 1]
    return changes, change, allocated


def levels_from_history(
    device: int, start: Snapshot, end: Snapshot, before: Counters, after: Counters
) -> list[int] | None:
    """Allocated bytes after each allocation since `start`, if replaying them reproduces the allocator's counters."""
    events = end["device_traces"][device][len(start["device_traces"][device]) :]
    for splits_all in (False, True):  # Expandable segments split every block.
        try:
            changes, change, allocated = _replay(segments_of(start, device), events, splits_all)
        except LookupError:
            continue
        if (change, allocated) == (after.current - before.current, after.ever_allocated - before.ever_allocated):
            return [before.current + each for each in changes]
    return None
