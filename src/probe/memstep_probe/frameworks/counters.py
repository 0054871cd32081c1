"""Frameworks that tell only totals: TensorFlow (private API, seen in 2.21) and MLX."""

from collections.abc import Iterator
from typing import Any

from ..ledger.devices import Devices
from ..ledger.source import Source, TotalsOnly
from ..runtime import records
from ..runtime.traits import Traits, known_frameworks


def _tensorflow_devices(module: Any) -> Iterator[list[Source]]:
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


def _mlx_devices(core: Any) -> Iterator[list[Source]]:
    """MLX has one pool for all devices. It is lazy: memory appears at the line that evaluates an array."""
    yield [TotalsOnly("mlx", core.get_active_memory, lambda: core.get_active_memory() + core.get_cache_memory())]


def attach(devices: Devices) -> None:
    known_frameworks.append(Traits("tensorflow", {"tensorflow.__version__": "TensorFlow"}))
    known_frameworks.append(Traits("mlx.core", {"mlx.core.__version__": "MLX"}))
    devices.search_once_imported("tensorflow.python.eager.context", _tensorflow_devices)
    devices.search_once_imported("mlx.core", _mlx_devices)
