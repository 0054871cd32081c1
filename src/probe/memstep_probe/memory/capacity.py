"""How much a device can hold."""

import sys
from typing import Any

from .allocator import Allocator
from .cuda import CudaAllocator


def properties_of(allocator: CudaAllocator) -> Any:
    return sys.modules["torch"].cuda.get_device_properties(allocator.index)


def capacity_of(allocator: Allocator) -> int | None:
    return int(properties_of(allocator).total_memory) if isinstance(allocator, CudaAllocator) else None
