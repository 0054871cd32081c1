"""torch_xla's devices. Reading a lazy tensor's value or address would run its graph. Private API, seen in 2.9."""

import re
import sys
import weakref
from collections.abc import Iterable, Iterator
from threading import get_ident, main_thread
from typing import Any

from ...ledger.source import Source, TotalsOnly
from ...runtime.budgets import effort
from ...runtime.garbage import collection, hear_collections, no_automatic_collection, tracked_objects

_WITH_DATA = re.compile(r"TensorID: (\d+).*(Data Shape|xla::device_data)", re.DOTALL)

_block_of: dict[int, tuple[int, int]] = {}
"""By a tensor's id: a number that stands for its address, and its size."""


class _ComputedTensors(Source):
    """For the CPU device, which has no counter: adds up the tensors that Python knows, once they have been computed."""

    is_costly_to_read = True
    reuses_addresses = False

    def __init__(self, name: str, extension: Any) -> None:
        self.name = name
        self._describe = extension._get_xla_tensor_debug_info
        self._torch = sys.modules["torch"]._C
        self._tensors: dict[int, weakref.ref[Any]] = {}
        self._meet(tracked_objects())
        hear_collections()
        collection.listen(self._on_collection)

    def _on_collection(self, is_starting: bool, generation: int) -> None:
        """Every new tensor is in the youngest generation until the next collection, so no other needs a search."""
        if is_starting:
            self._meet(tracked_objects(0))

    def _meet(self, objects: Iterable[Any]) -> None:
        base = self._torch._TensorBase
        with self._torch.DisableTorchFunction():
            for each in [each for each in objects if issubclass(type(each), base)]:
                known = self._tensors.get(id(each))
                if (known is None or known() is not each) and base.is_xla.__get__(each):
                    self._tensors[id(each)] = weakref.ref(each)
                    _block_of.pop(id(each), None)

    def blocks(self) -> dict[int, int]:
        if get_ident() != main_thread().ident:  # The main thread may be replacing a tensor's graph with its data.
            return dict(_block_of.values())
        with no_automatic_collection(), self._torch.DisableTorchFunction():
            self._meet(tracked_objects(0))
            live = (tensor for each in list(self._tensors.values()) if (tensor := each()) is not None)
            self._meet([tensor.grad for tensor in live if tensor.is_leaf])
            effort.steps += 2 * len(self._tensors)
            for key, reference in list(self._tensors.items()):
                if (tensor := reference()) is None:
                    self._tensors.pop(key, None)
                    _block_of.pop(key, None)
                elif key not in _block_of and (found := _WITH_DATA.search(self._describe(tensor))):
                    _block_of[key] = -int(found[1]), tensor.numel() * tensor.element_size()
            return dict(_block_of.values())

    def allocated(self) -> int:
        return sum(self.blocks().values())


def addresses(tensor: Any) -> list[int]:
    """As `blocks` last gave them."""
    return [_block_of[id(tensor)][0]] if id(tensor) in _block_of else []


def devices(torch_xla: Any) -> Iterator[list[Source]]:
    extension = torch_xla._XLAC
    while not extension._xla_runtime_is_initialized():
        yield []

    def counter(index: int, device: str) -> TotalsOnly:
        return TotalsOnly(f"xla:{index}", lambda: extension._xla_memory_info(device)["bytes_used"])

    names = extension._xla_get_runtime_devices()
    if all(name.startswith("CPU") for name in names):
        yield [_ComputedTensors("xla", extension)]
    else:
        yield [counter(index, device) for index, device in enumerate(names)]
