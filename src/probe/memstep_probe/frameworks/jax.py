"""JAX. Its memory is read from its live arrays, which every backend lists. Private API, seen in JAX 0.10."""

import sys
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Any

from ..heap.kinds import Family, Kind, families
from ..ledger.devices import Devices
from ..ledger.source import Source
from ..runtime import hooks, imports
from ..runtime.budgets import effort
from ..runtime.frames import module_name, stack
from ..runtime.garbage import no_automatic_collection
from ..runtime.traits import Traits, known_frameworks
from ..ticks.training import UNSEEN_TRAINING, Training, report_training

_BRIDGE = "jax._src.xla_bridge"


@dataclass(slots=True)
class _Buffer:
    array: "weakref.ref[Any]"
    device: Any
    size: int
    number: int
    """Stands for its address, which a buffer does not have until its computation has started."""
    address: int | None = None


class _LiveArrays:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._ids: list[int] = []
        self._died: list[object] = []
        self._all_ready = True
        self._blocks: dict[Any, dict[int, int]] = {}
        self.buffers: dict[int, _Buffer] = {}
        """By the id of an array that is on one device."""

    def blocks(self) -> dict[Any, dict[int, int]]:
        """By device."""
        with no_automatic_collection():
            clients = tuple(sys.modules[_BRIDGE]._backends.values())
            arrays = [array for client in clients for array in client.live_arrays()]
            ids = list(map(id, arrays))
            effort.steps += 5 + len(ids)
            if ids != self._ids or self._died or not self._all_ready:
                self._died.clear()
                self._update(arrays)
                self._ids = ids
            return self._blocks

    def _update(self, arrays: list[Any]) -> None:
        earlier, buffers = self.buffers, {}
        for array in arrays:
            buffer = earlier.get(id(array))
            if buffer and buffer.array() is array:
                buffers[id(array)] = buffer
                continue
            for shard in _shards(array):
                buffer = earlier.get(id(shard))
                if not (buffer and buffer.array() is shard):
                    reference, size = weakref.ref(shard, self._died.append), shard.on_device_size_in_bytes()
                    buffer = _Buffer(reference, shard.device, size, next(self._numbers))
                buffers[id(shard)] = buffer
        self._all_ready = _merge_aliases(list(buffers.values()))
        blocks: dict[Any, dict[int, int]] = {}
        for buffer in buffers.values():
            if buffer.size:
                blocks.setdefault(buffer.device, {})[buffer.number] = buffer.size
        self.buffers, self._blocks = buffers, blocks


def _shards(array: Any) -> list[Any]:
    return [] if array.is_deleted() else list(array._arrays)


def _merge_aliases(buffers: list[_Buffer]) -> bool:
    """Gives one number to the arrays that share a buffer. Returns whether all of them could be asked."""
    unknown = [buffer for buffer in buffers if buffer.address is None]
    numbers = {(each.device, each.address): each.number for each in buffers if each.address} if unknown else {}
    for buffer in sorted(unknown, key=lambda buffer: buffer.number):
        array = buffer.array()
        try:
            # Asking sooner would wait with the GIL held, which a callback in the computation may need.
            if array is not None and array.is_ready():
                buffer.address = array.unsafe_buffer_pointer()
                buffer.number = numbers.setdefault((buffer.device, buffer.address), buffer.number)
        except RuntimeError:  # Its computation failed, or this backend tells no addresses.
            buffer.address = 0
    return all(buffer.address is not None for buffer in unknown)


_live = _LiveArrays()


class _JaxSource(Source):
    is_costly_to_read = True
    reuses_addresses = False

    def __init__(self, device: Any) -> None:
        self.name = f"jax:{device.platform}:{device.id}"
        self._device = device

    def blocks(self) -> dict[int, int]:
        return _live.blocks().get(self._device, {})

    def allocated(self) -> int:
        return sum(self.blocks().values())

    def reserved(self) -> int | None:
        return (self._device.memory_stats() or {}).get("pool_bytes")


def _devices(bridge: Any) -> Iterator[list[Source]]:
    """Every public question about devices or arrays would start the backend, which takes most of each GPU."""
    while bridge._default_backend is None:
        yield []
    # Not those of the CPU backend beside an accelerator's, which most programs never use: looking has a cost.
    awaited, found = set(bridge._default_backend.local_devices()), set[Any]()
    while not awaited <= found:
        new = _live.blocks().keys() - found
        found |= new
        yield [_JaxSource(device) for device in sorted(new, key=lambda device: device.id)]


class _JaxFamily(Family):
    def kind_of(self, cls: type) -> Kind | None:
        return Kind.ARRAY if cls is getattr(sys.modules.get("jax._src.array"), "ArrayImpl", None) else None

    def is_array(self, value: object) -> bool:
        return self.kind_of(type(value)) is not None

    def addresses(self, holder: Any) -> list[int]:
        """As `blocks` last gave them."""
        return [buffer.number for shard in _shards(holder) if (buffer := _live.buffers.get(id(shard)))]

    def shape(self, array: Any) -> tuple[int, ...]:
        return tuple(array.aval.shape)

    def visible_bytes(self, array: Any) -> int:
        return int(prod(array.aval.shape) * array.aval.dtype.itemsize)


class _JaxTraits(Traits):
    has_differentiated = False

    def may_yet_differentiate(self) -> bool:
        """JAX differentiates once, as it compiles, and perhaps before the loop. So any of its loops may be the one."""
        return not _JaxTraits.has_differentiated


def _check_scalar(plain: Callable[[object], None], value: object) -> None:
    # grad() and value_and_grad() call this helper between their two passes.
    _JaxTraits.has_differentiated = True
    # A loop in a function that is being compiled runs only this once, so the call into JAX stands for it.
    report_training(
        Training.BACKWARD, [each for each in stack(sys._getframe(1)) if module_name(each).startswith("jax.")][-1]
    )
    plain(value)


def hear_training() -> None:
    def wrap(api: Any) -> None:
        hooks.JAX_GRADIENT.wrap(api, "_check_scalar", _check_scalar)

    imports.when_defined("jax._src.api", "_check_scalar", wrap, UNSEEN_TRAINING)


def attach(devices: Devices) -> None:
    known_frameworks.append(_JaxTraits("jax", {"jax.__version__": "JAX"}))
    families.append(_JaxFamily())
    devices.search_once_imported(_BRIDGE, _devices)
