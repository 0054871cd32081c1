"""Finds the models, optimizers and tensors that the running code has at hand, at a fraction of a search's cost."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType, GetSetDescriptorType, ModuleType
from typing import Any

from ....runtime.frames import IS_FUNCTION, is_probe, variables
from ....runtime.usercode import is_user
from .. import tensors

_LINKS_FROM_A_VARIABLE = 2
_MOST_ITEMS, _MOST_OBJECTS = 64, 5000
_LEAVES = frozenset((int, float, bool, str, bytes, type(None), ModuleType))

Named = tuple[str | None, Any]


def own_attributes(holder: object) -> dict[Any, Any]:
    """Empty where asking would run the program's code."""
    for kind in type.__getattribute__(type(holder), "__mro__"):
        descriptor = type.__getattribute__(kind, "__dict__").get("__dict__")
        if descriptor is not None:
            own = descriptor.__get__(holder) if type(descriptor) is GetSetDescriptorType else None
            return own if type(own) is dict else {}
    return {}


@dataclass
class Nearby:
    modules: list[Named] = field(default_factory=list)
    """With the names that the user's code has for them."""
    optimizers: list[Any] = field(default_factory=list)
    tensors: list[Any] = field(default_factory=list)


def _variables(frames: list[FrameType]) -> list[Named]:
    """The user's come first, outermost first, so that a model is `model` and not the `self` of its own method."""
    users = [frame for frame in reversed(frames) if is_user(frame)]
    spaces = {id(each): each for each in (vars(sys.modules["__main__"]), *(frame.f_globals for frame in users))}
    found: list[Named] = [item for space in spaces.values() for item in list(space.items())]
    for frame in (*users, *(each for each in frames if not is_user(each) and not is_probe(each))):
        if frame.f_code.co_flags & IS_FUNCTION:
            is_named = is_user(frame)
            found += ((name if is_named and name != "self" else None, each) for name, each in variables(frame).items())
    return [(name, value) for name, value in found if not str(name).startswith("__")]


def _members(name: str | None, holder: Any) -> Iterable[Named]:
    kind = type(holder)
    if issubclass(kind, dict):
        items = list(islice(dict.items(holder), _MOST_ITEMS))
        return ((f"{name}.{key}" if name and type(key) is str else None, each) for key, each in items)
    for base in (list, tuple):
        if issubclass(kind, base):
            values: Iterable[Any] = islice(base.__iter__(holder), _MOST_ITEMS)
            return ((name and f"{name}.{index}", each) for index, each in enumerate(values))
    return ((key if type(key) is str else None, each) for key, each in list(own_attributes(holder).items()))


def find_nearby(frames: list[FrameType]) -> Nearby:
    """Takes frames innermost first."""
    torch, found, seen = sys.modules["torch"], Nearby(), set[int]()
    module, optimizer, tensor = torch.nn.Module, torch.optim.Optimizer, tensors.tensor_base()
    level = _variables(frames)
    for links in range(_LINKS_FROM_A_VARIABLE + 1):
        further: list[Named] = []
        for name, value in level:
            kind = type(value)
            if (type(kind) is type and kind in _LEAVES) or id(value) in seen:
                continue
            seen.add(id(value))
            if issubclass(kind, module):
                found.modules.append((name, value))
            elif issubclass(kind, tensor):
                found.tensors.append(value)
            elif issubclass(kind, optimizer):
                found.optimizers.append(value)
            elif links < _LINKS_FROM_A_VARIABLE and len(further) < _MOST_OBJECTS:
                further += _members(name, value)
        level = further
    return found
