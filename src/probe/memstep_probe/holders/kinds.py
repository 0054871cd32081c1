"""Tells from its type what an object is, and whose code made it."""

import sys
import types
from enum import Enum

from ..frames import TOOL_MODULES
from ..lines.loading import sources
from ..memory import jax
from . import graphs, tensors

_LEAVES = (
    int,
    float,
    complex,
    bool,
    str,
    bytes,
    type(None),
    types.CodeType,
    types.ModuleType,
    types.BuiltinFunctionType,
)


class Kind(Enum):
    """How a search of the heap treats an object."""

    LEAF = 0
    PLAIN = 1
    TENSOR = 2
    STORAGE = 3
    ARRAY = 4
    CLASS = 5
    NODE = 6
    SAVED = 7
    JAX_ARRAY = 8


def is_user_module(name: object) -> bool:
    module = sys.modules.get(name) if isinstance(name, str) else None
    return name == "__main__" or (type(module) is types.ModuleType and vars(module).get("__file__") in sources)


def module_of(cls: type) -> str:
    name = type.__getattribute__(cls, "__module__")
    return name if isinstance(name, str) else "builtins"


def kind_of(cls: type) -> Kind:
    if cls in _LEAVES or issubclass(cls, types.ModuleType) or module_of(cls).startswith(TOOL_MODULES):
        return Kind.LEAF
    if "numpy" in sys.modules and issubclass(cls, getattr(sys.modules["numpy"], "ndarray", ())):
        return Kind.ARRAY
    if issubclass(cls, type):
        return Kind.CLASS
    if jax.is_array_type(cls):
        return Kind.JAX_ARRAY
    torch = sys.modules.get("torch")
    if torch is None:
        return Kind.PLAIN
    if issubclass(cls, tensors.tensor_base()):
        return Kind.TENSOR
    if issubclass(cls, getattr(torch._C, "StorageBase", ())):
        return Kind.STORAGE
    saved, custom_node, nodes = graphs.private_types()
    if cls is saved:
        return Kind.SAVED
    is_node = issubclass(cls, custom_node) or getattr(nodes, cls.__name__, None) is cls
    return Kind.NODE if is_node else Kind.PLAIN
