"""Works out from the CUDA allocator's history how much was allocated at each moment."""

from bisect import bisect_right, insort

from ...ledger.source import Counters
from ...runtime.budgets import effort
from ...runtime.records import Record
from .cuda import Segments

_BLOCK_MULTIPLE = 512
# The allocator hands out a large free block whole when splitting it would leave no more than this.
_SMALL_BYTES = 1 << 20


def _replay(segments: Segments, events: list[Record], splits_all: bool) -> tuple[list[int], int, int]:
    """The change after each allocation, the last change, and the bytes allocated. History has only requested sizes."""
    sizes = {block["address"]: block["size"] for s in segments for block in s["blocks"] if block["state"] != "inactive"}
    edges = sorted([*sizes, *(segment["address"] + segment["total_size"] for segment in segments)])
    change = allocated = 0
    changes = []
    for event in events:
        action, address = event["action"], event.get("addr", 0)
        if action == "alloc":
            size = rounded(event["size"])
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


def levels_in(start: Segments | None, events: list[Record], before: Counters, after: Counters) -> list[int] | None:
    """Allocated bytes after each allocation, if replaying the events from `start` reproduces the counters."""
    for splits_all in (False, True) if start is not None else ():  # Expandable segments split every block.
        try:
            changes, change, allocated = _replay(start or [], events, splits_all)
        except LookupError:
            continue
        if (change, allocated) == (after.current - before.current, after.ever_allocated - before.ever_allocated):
            return [before.current + each for each in changes]
    return None


def rounded(size: int) -> int:
    return -(-size // _BLOCK_MULTIPLE) * _BLOCK_MULTIPLE


def entries_of(events: list[Record]) -> list[tuple[int, int]]:
    effort.steps += 2 * len(events)
    is_new = {"alloc": 1, "free_requested": 0}
    return [(each["addr"], each["size"] * is_new[each["action"]]) for each in events if each["action"] in is_new]
