"""MLX, which has one pool for all devices. It is lazy: memory appears at the line that evaluates an array."""

from collections.abc import Iterator
from typing import Any

from .allocator import Allocator, TotalsOnly


def devices(core: Any) -> Iterator[list[Allocator]]:
    """Takes `mlx.core`."""
    yield [TotalsOnly("mlx", core.get_active_memory, lambda: core.get_active_memory() + core.get_cache_memory())]
