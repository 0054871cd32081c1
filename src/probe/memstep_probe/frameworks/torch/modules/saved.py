"""What the newest part of autograd's graph has saved, and which of its nodes did."""

import gc
import sys
from collections.abc import Iterator
from heapq import heappop, heappush
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from .. import graphs, tensors

# Autograd frees a chain of nodes that Python has seen recursively, and a long one would overflow the stack.
_DEEPEST = 5000
_MOST_OBJECTS_IN_A_PACKAGE = 200


class Saved(NamedTuple):
    tensors: list[Any]
    ages: list[int]
    """Of the nodes that keep them. A checkpoint's inputs are kept by all of its nodes."""
    is_custom: bool
    parameters: list[Any]
    """Those that a compiled graph takes, and else none."""


def _unpacked(package: Any) -> Iterator[Any]:
    """The tensors in what a hook has packed, in that hook's closure, or in a custom function's context."""
    module, saved_tensor = sys.modules["torch"].nn.Module, graphs.private_types()[0]
    pending, seen = [package], {id(package)}
    for each in pending:
        kind = type(each)
        if tensors.is_tensor(each):
            yield each
            continue
        if kind is FunctionType:
            # Only the hook's own: a checkpoint's function leads to all that its caller has.
            further = list(each.__closure__ or ()) if each is package else []
        elif kind is saved_tensor:
            further = [getattr(each, "data", None)]
        elif issubclass(kind, (type, ModuleType, MethodType, module)):
            further = []
        else:
            further = gc.get_referents(each)
        for value in further[: max(0, _MOST_OBJECTS_IN_A_PACKAGE - len(pending))]:
            if id(value) not in seen:
                seen.add(id(value))
                pending.append(value)


def _nodes_since(ends: list[Any], oldest: int) -> tuple[list[tuple[int, Any]], bool]:
    """Oldest first, and whether those are all."""
    depths = dict.fromkeys(filter(None, (tensors.read(each, "grad_fn") for each in ends)), 0)
    pending = sorted((-graphs.age_of(node), index, node) for index, node in enumerate(depths))
    nodes, is_whole = [], True
    while pending and -pending[0][0] >= oldest:
        age, _, node = heappop(pending)
        nodes.append((-age, node))
        is_whole &= depths[node] < _DEEPEST
        for earlier in graphs.inputs_of(node) if depths[node] < _DEEPEST else ():
            if not _is_leaf(earlier):
                if earlier not in depths:
                    heappush(pending, (-graphs.age_of(earlier), len(depths), earlier))
                depths[earlier] = max(depths.get(earlier, 0), depths[node] + 1)
    return nodes[::-1], is_whole


def _is_leaf(node: Any) -> bool:
    return type(node).__name__ == "AccumulateGrad"


def saved_since(ends: list[Any], oldest: int) -> tuple[list[Saved], bool]:
    """By the nodes behind the tensors `ends` that are no older than `oldest`. Also whether all were reached."""
    nodes, is_whole = _nodes_since(ends, oldest)
    found: dict[int, tuple[Any, Saved]] = {}
    for age, node in nodes:
        is_custom = issubclass(type(node), graphs.private_types()[1])
        is_compiled = type(node).__name__ == "CompiledFunctionBackward"
        parameters = [each.variable for each in graphs.inputs_of(node) if _is_leaf(each)] if is_compiled else []
        for package in (*graphs.saved_by(node), *gc.get_referents(node)):
            if id(package) not in found:
                found[id(package)] = package, Saved(list(_unpacked(package)), [age], is_custom, parameters)
            elif type(package) is FunctionType:
                found[id(package)][1].ages.append(age)
    return [saved for _, saved in found.values() if saved.tensors], is_whole
