"""TensorFlow's allocators. Private API, seen in 2.21."""

from collections.abc import Iterator
from typing import Any

from .allocator import Allocator, Counter


def devices(module: Any) -> Iterator[list[Allocator]]:
    """Takes `tensorflow.python.eager.context`. Asking a context that has not started would fix its configuration."""
    while (context := module.context_safe()) is None or not context._initialized:
        yield []

    def counter(name: str) -> Counter:
        return Counter(f"tensorflow:{name.lower()}", lambda: context.get_memory_info(name)["current"])

    yield [counter(device.name.rpartition("device:")[2]) for device in context.list_logical_devices()]
