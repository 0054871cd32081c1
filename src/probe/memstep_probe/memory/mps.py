"""PyTorch on Apple's GPUs."""

import sys
from collections.abc import Iterator
from typing import Any

from .allocator import Allocator, TotalsOnly


def devices(mps: Any) -> Iterator[list[Allocator]]:
    """Takes `torch.mps`. PyTorch does not say whether it has started, and its counters reserve no memory."""
    if sys.modules["torch"].backends.mps.is_available():
        yield [TotalsOnly("mps", mps.current_allocated_memory, mps.driver_allocated_memory)]
