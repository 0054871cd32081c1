"""TensorFlow's allocators. Private API, seen in 2.21."""

from collections.abc import Iterator
from typing import Any

from .. import records
from .allocator import Allocator, TotalsOnly


def devices(module: Any) -> Iterator[list[Allocator]]:
    """Takes `tensorflow.python.eager.context`. Asking a context that has not started would fix its configuration."""
    while (context := module.context_safe()) is None or not context._initialized:
        yield []

    def counter(name: str) -> TotalsOnly:
        return TotalsOnly(f"tensorflow:{name.lower()}", lambda: context.get_memory_info(name)["current"])

    def is_counted(name: str) -> bool:
        try:
            context.get_memory_info(name)
        except ValueError:
            return False
        return True

    names = list(filter(is_counted, (each.name.rpartition("device:")[2] for each in context.list_logical_devices())))
    if not names:
        records.notice("TensorFlow counts its memory on the CPU only with TF_CPU_ALLOCATOR_USE_BFC=true set.")
    yield list(map(counter, names))
