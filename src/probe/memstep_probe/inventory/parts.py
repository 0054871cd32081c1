"""Divides a device's memory into parts that add up, from the allocator's blocks out to the driver's figure."""

import os
import sys
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field

from ..memory.allocator import Allocator
from ..memory.capacity import properties_of
from ..memory.cuda import CudaAllocator
from ..memory.ledger import Ledger
from .driver import Usage, usage_by_process

# cuBLAS's and cuBLASLt's defaults, for a PyTorch that cannot be asked.
_DEFAULT_WORKSPACE_BYTES = {8_519_680, 32 << 20, 1 << 20}
_WORKSPACES_FOR_A_STREAM = 2  # The program's thread has one, and backward's.


@dataclass
class Layout:
    """The allocator's own view."""

    requested: dict[int, int] = field(default_factory=dict)
    """By a live block's address, the size before rounding."""
    streams: dict[int, int] = field(default_factory=dict)
    free: Counter[str] = field(default_factory=Counter)
    """The parts of the reserve."""


def _counter(allocator: CudaAllocator, name: str) -> int:
    """Zero where the allocator does not keep it."""
    statistic = allocator.statistics().get(name)
    return int(statistic["all"]["current"]) if statistic else 0


def rounding_from_counters(allocator: Allocator) -> dict[str, int]:
    requested = _counter(allocator, "requested_bytes") if isinstance(allocator, CudaAllocator) else 0
    return {"rounding": allocator.allocated() - requested} if requested else {}


def layout_of(ledger: Ledger) -> Layout:
    allocator = ledger.allocator
    layout = Layout({address: block.size for address, block in ledger.blocks.items()})
    if not isinstance(allocator, CudaAllocator) or not ledger.lists_blocks:
        if (reserved := allocator.reserved()) is not None:
            if isinstance(allocator, CudaAllocator) and (split := _counter(allocator, "inactive_split_bytes")):
                layout.free["fragments"] = split
            layout.free["cache"] = reserved - allocator.allocated() - layout.free["fragments"]
        return layout
    layout.free.update(awaitingStreams=0, fragments=0, cache=0)
    for segment in allocator.segments():
        is_unused = all(block["state"] == "inactive" for block in segment["blocks"])
        for block in segment["blocks"]:
            if block["state"] == "inactive":
                layout.free["cache" if is_unused else "fragments"] += block["size"]
            elif block["state"] != "active_allocated":
                layout.free["awaitingStreams"] += block["size"]
            elif block["address"] in layout.requested:
                layout.requested[block["address"]] = block["requested_size"]
                layout.streams[block["address"]] = segment["stream"]
    return layout


def _workspace_sizes() -> set[int]:
    """Private API, seen in PyTorch 2.14."""
    extension = sys.modules["torch"]._C
    with suppress(AttributeError, RuntimeError):
        return {extension._cuda_getCublasWorkspaceSize(), extension._cuda_getCublasLtWorkspaceSize()}
    return _DEFAULT_WORKSPACE_BYTES


def workspaces_among(layout: Layout, has_a_tensor: Container[int]) -> set[int]:
    """Blocks of a workspace's exact size that no tensor owns, and no more of them than a stream can have."""
    sizes = _workspace_sizes() if layout.streams else set()
    found, counts = set(), Counter[tuple[int, int]]()
    for address, stream in layout.streams.items():
        size = layout.requested[address]
        if size in sizes and address not in has_a_tensor and counts[stream, size] < _WORKSPACES_FOR_A_STREAM:
            counts[stream, size] += 1
            found.add(address)
    return found


def divide_outside(outside: int, reserved: int, usage: Usage | None) -> tuple[dict[str, int], list[str]]:
    """Divides what the driver counts beyond the allocator's reserve. Also returns what is missing."""
    own = usage.get(os.getpid()) if usage else None
    if usage is None or own is None:
        if usage is None:
            reason = "neither NVML nor nvidia-smi answered"
        elif os.getpid() in usage:
            reason = "the driver gives no figure for a process, as on Windows and WSL"
        else:
            reason = "the driver does not list this process by its id, as in a container"
        return {"unexplainedOutside": outside}, [f"The context cannot be told from other processes: {reason}."]
    # The driver was read a moment later than the total, and the parts must not exceed that.
    context = min(outside, max(0, own - reserved))
    others = min(outside - context, sum(filter(None, usage.values())) - own)
    return {"context": context, "otherProcesses": others, "unexplainedOutside": outside - context - others}, []


def outside_parts(allocator: Allocator) -> tuple[dict[str, int], list[str]]:
    if not isinstance(allocator, CudaAllocator):
        return {}, []
    free, total = allocator.free_and_total()
    usage = usage_by_process(f"GPU-{getattr(properties_of(allocator), 'uuid', '')}")
    return divide_outside(max(0, total - free - allocator.reserved()), allocator.reserved(), usage)
