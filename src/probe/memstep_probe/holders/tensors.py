"""The references that `gc` cannot see: from tensors to their memory, and through autograd graphs.

Callers disable `__torch_function__`, so that no subclass's code runs.
"""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..memory import xla

_SPARSE_PARTS = ("_values", "_indices", "values", "crow_indices", "col_indices")


def tensor_base() -> Any:
    """The C base class. Its descriptors pass over a subclass's properties."""
    return sys.modules["torch"]._C._TensorBase


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and issubclass(type(value), tensor_base())


def read(tensor: Any, name: str) -> Any:
    try:
        return getattr(tensor_base(), name).__get__(tensor)
    except RuntimeError:
        return None


def gradient(tensor: Any) -> Any:
    """Asking a tensor that is no leaf prints a warning."""
    return read(tensor, "grad") if read(tensor, "is_leaf") or read(tensor, "retains_grad") else None


def addresses(tensor: Any) -> list[int]:
    """Where its storage starts. `data_ptr` would copy a copy-on-write storage, so `const_data_ptr` comes first."""
    base = tensor_base()
    if "torch_xla" in sys.modules and read(tensor, "is_xla"):
        return xla.addresses(tensor)
    try:
        pointer = getattr(base, "const_data_ptr", base.data_ptr)(tensor)
        return [pointer - base.storage_offset(tensor) * base.element_size(tensor)]
    except (RuntimeError, TypeError):
        if read(tensor, "layout") is sys.modules["torch"].strided:
            return []
    found = []
    for part in _SPARSE_PARTS:
        try:
            found.append(getattr(base, part)(tensor).data_ptr())
        except RuntimeError:
            continue
    return found


def visible_bytes(tensor: Any) -> int:
    base = tensor_base()
    return int(base.numel(tensor) * base.element_size(tensor))


@cache
def _saved_names(node_type: type) -> tuple[str, ...]:
    return tuple(name for name in dir(node_type) if name.startswith("_raw_saved_"))


def saved_by(node: Any) -> Iterator[Any]:
    """What a node saved for backward, as packed. `_saved_*` would unpack it, which re-runs a checkpoint."""
    node_type: Any = type(node)
    for name in _saved_names(node_type):
        try:
            saved = getattr(node, name)
            for each in saved if isinstance(saved, tuple) else (saved,):
                # A checkpoint keeps its inputs in the closure of its unpack hook.
                parts = (getattr(each, "data", None), getattr(each, "unpack_hook", None))
                yield from (part for part in parts if part is not None)
        except RuntimeError:
            continue  # Backward has freed it.
    if type(node).__name__ == "AccumulateGrad":
        yield node.variable


def inputs_of(node: Any) -> list[Any]:
    try:
        return [earlier for earlier, _ in node.next_functions if earlier is not None]
    except RuntimeError:
        return []
