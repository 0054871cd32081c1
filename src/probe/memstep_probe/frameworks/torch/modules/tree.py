"""The modules that a step has met, by their ids. It keeps none of them alive."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FrameType, FunctionType
from typing import Any

from ....runtime.frames import module_name, stack
from ....runtime.objects import module_of
from ....runtime.usercode import Place
from .nearby import Named, own_attributes

# The one child of each of PyTorch's own wrappers. A module has the same name with them as without.
_WRAPPED = {"module", "_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"}
_WRAPPERS_PACKAGES = ("torch.nn.parallel.", "torch._dynamo.", "torch.distributed.")
_MOST_DECORATORS = 20


def table(owner: Any, name: str) -> dict[Any, Any]:
    found = own_attributes(owner).get(name)
    return found if isinstance(found, dict) else {}


def _children(module: Any) -> list[tuple[str, Any]]:
    found = own_attributes(module).get("_modules")
    if module_of(type(found)).startswith("torch.jit."):
        found = own_attributes(found).get("_python_modules")
    items = found.items() if isinstance(found, dict) else ()
    return [(key, child) for key, child in items if child is not None]


def weights(module: Any, name: str) -> list[Any]:
    """Its own `_parameters` or `_buffers`. TorchScript keeps them in C++."""
    found = own_attributes(module).get(name)
    is_scripted = module_of(type(found)).startswith("torch.jit.")
    items = found.items() if found is not None and (is_scripted or isinstance(found, dict)) else ()
    return [each for _, each in items if each is not None]


def descendants(module: Any) -> Iterator[Any]:
    pending, seen = [module], {id(module)}
    for each in pending:
        yield each
        new = {id(child): child for _, child in _children(each) if id(child) not in seen}
        seen |= new.keys()
        pending += new.values()


def has_parameters(module: Any) -> bool:
    return any(weights(each, "_parameters") for each in descendants(module))


def _is_pytorchs(package: str) -> bool:
    return package.partition(".")[0] == "torch"


def _forward_place(kind: type) -> Place | None:
    """None for PyTorch's own layers, for which the line that calls them says more."""
    owner = next((each for each in kind.__mro__ if "forward" in vars(each)), None)
    function = owner and vars(owner)["forward"]
    for _ in range(_MOST_DECORATORS):
        function = own_attributes(function).get("__wrapped__", function)
    if type(function) is not FunctionType or _is_pytorchs(str(function.__globals__.get("__name__"))):
        return None
    return function.__code__.co_filename, function.__code__.co_firstlineno


def calling_place(frame: FrameType) -> Place | None:
    caller = next((each for each in stack(frame) if not _is_pytorchs(module_name(each))), None)
    return caller and (caller.f_code.co_filename, caller.f_lineno or caller.f_code.co_firstlineno)


def _class_name(module: Any) -> str:
    """FSDP2 and parametrizations put a class of their own making in front of the module's."""
    kinds = type(module).__mro__
    is_made = module_of(kinds[0]).startswith(("torch.distributed.", "torch.nn.utils.parametrize"))
    base = kinds[0].__bases__[-1].__name__
    return base if is_made and base != "Module" and kinds[0].__name__.endswith(base) else kinds[0].__name__


@dataclass(eq=False)
class Node:
    key: str
    """In its parent. That of a root is its variable's name, or its class's."""
    type: str
    place: Place | None
    parent: "Node | None" = None
    has_parameters: bool = False

    def lineage(self) -> list["Node"]:
        """From the root."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]


def common_ancestor(nodes: Iterable[Node | None]) -> Node | None:
    distinct = set(nodes)
    if len(distinct) == 1:
        return distinct.pop()
    lineages = [node.lineage() if node else [] for node in distinct]
    shared = [level[0] for level in zip(*lineages, strict=False) if len(set(level)) == 1]
    return shared[-1] if shared else None


class ModuleTree:
    def __init__(self) -> None:
        self.by_id: dict[int, Node] = {}
        """A wrapper has the node of what it wraps."""
        self.has_scripts = False
        self._places: dict[type, Place | None] = {}

    def add(self, found: list[Named]) -> list[tuple[Any, Node]]:
        """Returns each module in and under those found, parents first. A shared one is under its first parent."""
        inner: set[int] = set()
        for _, module in found:
            if id(module) not in inner:
                inner.update(id(each) for each in descendants(module) if each is not module)
        names = {id(module): name for name, module in reversed(found) if name}
        pending: list[tuple[str | None, Any, Node | None]] = [
            (None, module, None) for _, module in reversed(found) if id(module) not in inner
        ]
        listed: dict[int, tuple[Any, Node]] = {}
        while pending:
            key, module, parent = pending.pop()
            layers = self._unwrap(module)
            if id(layers[-1]) in listed:
                continue
            name = key or next((names[id(each)] for each in layers if id(each) in names), None)
            node = self._node(layers[-1], name, parent)
            for each in layers:
                self.by_id[id(each)], listed[id(each)] = node, (each, node)
            pending += ((key, child, node) for key, child in reversed(_children(layers[-1])))
        return list(listed.values())

    @staticmethod
    def _unwrap(module: Any) -> list[Any]:
        layers = [module]
        while module_of(type(layers[-1])).startswith(_WRAPPERS_PACKAGES):
            children = _children(layers[-1])
            if len(children) != 1 or children[0][0] not in _WRAPPED:
                break
            layers.append(children[0][1])
        return layers

    def _node(self, module: Any, name: str | None, parent: Node | None) -> Node:
        kind, node = type(module), self.by_id.get(id(module))
        if node is None:
            if kind not in self._places:
                self._places[kind] = _forward_place(kind)
                self.has_scripts |= issubclass(kind, sys.modules["torch"].jit.ScriptModule)
            node = Node(name or _class_name(module), _class_name(module), self._places[kind], parent)
        elif node.parent is None and name and not (parent and node in parent.lineage()):
            node.key, node.parent = name, parent
        if weights(module, "_parameters"):
            for each in node.lineage():
                each.has_parameters = True
        return node

    def names(self, nodes: list[Node]) -> dict[Node, str]:
        """As `named_modules` gives them. With several models, each begins with its root's own name."""
        roots = [node for node in nodes if node.parent is None]
        models = [root for root in roots if root.has_parameters]
        prefixes: dict[Node, str] = {}
        for root in roots:
            name = "" if [root] == models else root.key
            taken = sum(each.key == name for each in prefixes)
            prefixes[root] = f"{name}#{taken + 1}" if taken else name
        paths = {node: node.lineage() for node in nodes}
        return {
            node: ".".join(filter(None, (prefixes[root], *(each.key for each in rest))))
            for node, (root, *rest) in paths.items()
        }
