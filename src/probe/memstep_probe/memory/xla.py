"""torch_xla's devices. Reading a lazy tensor would run its graph, so only the runtime's counter is asked."""

from collections.abc import Iterator
from typing import Any

from .allocator import Allocator


def devices(torch_xla: Any) -> Iterator[list[Allocator]]:
    yield []
