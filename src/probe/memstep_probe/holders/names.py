"""Writes a path of objects as the user would: `trainer.history[*]['loss'].grad_fn`.

It calls no property and no `__repr__`: only descriptors written in C are read.
"""

import sys
import types
from collections import deque
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from ..frames import variables
from . import tensors
from .heap import Graph, Root

_MODULE_TABLES = ("._modules", "._parameters", "._buffers")
_C_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_HARMLESS_GETTERS = {
    "__dict__",
    "__defaults__",
    "__kwdefaults__",
    "__traceback__",
    "__context__",
    "__cause__",
    "args",
    "tb_next",
}
_TENSOR_LINKS = ("grad_fn", "_backward_hooks", "_post_accumulate_grad_hooks")
_MAX_KEY_LENGTH = 40
_REPEATS_SHOWN = 2


class Step(NamedTuple):
    label: str
    """`.name`, `[key]`, or empty for a link that Python code cannot spell."""
    value: Any


def _c_attributes(holder: Any) -> Iterator[tuple[str, Any]]:
    for kind in type(holder).__mro__:
        for name, descriptor in list(vars(kind).items()):
            is_slot = type(descriptor) is types.MemberDescriptorType
            if is_slot or (type(descriptor) in _C_DESCRIPTORS and name in _HARMLESS_GETTERS):
                try:
                    yield name, descriptor.__get__(holder)
                except AttributeError:
                    continue


def attributes(holder: Any) -> dict[Any, Any]:
    """Slots and the instance's dictionary, which is under `__dict__` too."""
    found = dict(_c_attributes(holder))
    own = found.get("__dict__")
    return {**own, **found} if type(own) in (dict, types.MappingProxyType) else found  # type: ignore[dict-item]


def key_label(key: object) -> str:
    spellable = type(key) is int or (type(key) is str and len(key) <= _MAX_KEY_LENGTH)
    return f"[{key!r}]" if spellable else "[*]"


def _item_label(holder: Any, value: Any) -> str | None:
    for kind in (dict, list, tuple, deque, set, frozenset):
        if issubclass(type(holder), kind):
            break
    else:
        return None
    if kind is dict:
        for key, each in dict.items(holder):
            if each is value or key is value:
                return key_label(key) if each is value else ".keys()[*]"
        return None
    index = next((index for index, each in enumerate(kind.__iter__(holder)) if each is value), None)
    if index is None:
        return None
    fields = getattr(type(holder), "_fields", None) if kind is tuple else None
    return f".{fields[index]}" if type(fields) is tuple else "[*]" if kind in (set, frozenset) else f"[{index}]"


def _label(holder: Any, value: Any) -> str:
    if type(value) is Graph:
        return ".grad_fn" if tensors.is_tensor(holder) else ""
    if type(holder) is Graph:
        return ""
    if tensors.is_tensor(holder):
        if tensors.gradient(holder) is value:
            return ".grad"
        for link in _TENSOR_LINKS:
            if hasattr(tensors.tensor_base(), link) and tensors.read(holder, link) is value:
                return f".{link}"
    frame = holder.gi_frame if type(holder) is types.GeneratorType else holder
    if type(frame) is types.FrameType:
        name = next((name for name, each in variables(frame).items() if each is value), None)
        if name:
            return f"{'' if frame is holder else '.gi_frame'}.f_locals[{name!r}]"
    if label := _item_label(holder, value):
        return label
    for name, each in attributes(holder).items():
        if each is value and isinstance(name, str):
            return f".{name}"
    if isinstance(holder, type) and type(value) is dict:
        return ".__dict__"
    array_type: Any = getattr(sys.modules.get("numpy"), "ndarray", ())
    if issubclass(type(holder), array_type):
        return ".base" if array_type.base.__get__(holder) is value else "[*]"
    return ""


def _parameter_label(function: types.FunctionType, table: str, index: int) -> str:
    code = function.__code__
    if table == ".__closure__":
        return f".__closure__[{code.co_freevars[index]}]"
    return f".__defaults__[{code.co_varnames[code.co_argcount - len(function.__defaults__ or ()) + index]}]"


def steps_of(path: list[Any], varying: Container[int] = ()) -> list[Step]:
    """One step for each object after the root's own value. Items of the containers in `varying` become `[*]`."""
    steps = [Step(path[0].name if type(path[0]) is Root else "", path[1])]
    for index in range(2, len(path)):
        owner, holder, value = path[index - 2 : index + 1]
        label, previous = _label(holder, value), steps[-1].label
        in_module = previous in _MODULE_TABLES and any(map(is_torch_module, path[max(0, index - 3) : index - 1]))
        # Attributes that are made up as the program runs, as `snapshot_12` is, are entries like any others.
        is_numbered = id(holder) in varying and previous != "._modules" and label[:-2][-1:].isdigit()
        is_table = (previous == ".__dict__" or in_module) and not is_numbered
        if (
            previous in (".__closure__", ".__defaults__")
            and type(owner) is types.FunctionType
            and label[1:-1].isdigit()
        ):
            steps[-1], label = Step("", holder), _parameter_label(owner, previous, int(label[1:-1]))
        elif is_table and label.startswith("['"):
            key = label[2:-2]
            steps[-1] = Step("", holder)
            label = f".{key}" if not key.isdigit() else "[*]" if id(holder) in varying else f"[{key}]"
        elif label.startswith("[") and id(holder) in varying:
            label = "[*]"
        elif label == ".cell_contents":
            label = ""
        steps.append(Step(label, value))
    return steps


def is_torch_module(value: object) -> bool:
    return "torch" in sys.modules and issubclass(type(value), sys.modules["torch"].nn.Module)


def text_of(steps: list[Step]) -> str:
    """A long linked list is cut short: `node.previous.previous….value`."""
    labels: list[str] = []
    for label in filter(None, (step.label for step in steps)):
        if labels[-_REPEATS_SHOWN:] == [label] * _REPEATS_SHOWN and label != "[*]":
            labels.append("…")
        elif labels[-_REPEATS_SHOWN - 1 :] != [*[label] * _REPEATS_SHOWN, "…"]:
            labels.append(label)
    return "".join(labels if len(labels) < 24 else [*labels[:16], "…", *labels[-4:]])


def name_in(label: str) -> str | None:
    """The identifier or key by which the user's code would mention a step."""
    name = label.rstrip("]'\"").replace("['", "[").rpartition("[")[2].rpartition(".")[2]
    return name if name.isidentifier() else None
