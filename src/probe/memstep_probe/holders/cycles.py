"""Names the reference cycle that leaves tensors for the garbage collector."""

import gc
from typing import Any

from ..lines.places import place_record
from ..records import Record
from . import arrays
from .heap import Root, looking
from .keeping import keeping_statement
from .kinds import is_user_module, module_of
from .names import name_in, steps_of, text_of
from .statements import Statements

_ATTEMPTS = 3


def _shortest_path(start: Any, end: Any, garbage: dict[int, Any]) -> list[Any]:
    """From `start` to `end`, in one step at least."""
    parents: dict[int, Any] = {}
    queue = [start]
    for holder in queue:
        for value in gc.get_referents(holder):
            if id(value) in garbage and id(value) not in parents:
                parents[id(value)] = holder
                queue.append(value)
        if id(end) in parents:
            path = [end, parents[id(end)]]
            while path[-1] is not start:
                path.append(parents[id(path[-1])])
            return path[::-1]
    return [start]


def _tangled_with(start: Any, garbage: dict[int, Any]) -> list[Any]:
    """The garbage that `start` leads to, and that leads back to it."""
    referrers: dict[int, list[Any]] = {id(start): []}
    reached = [start]
    for holder in reached:
        for value in gc.get_referents(holder):
            if id(value) in garbage:
                reached += [value] * (id(value) not in referrers)
                referrers.setdefault(id(value), []).append(holder)
    tangled = [start]
    for value in tangled:
        tangled += referrers.pop(id(value), ())
    return tangled


def _cycle_above(value: Any, garbage: dict[int, Any]) -> list[Any]:
    """Some other piece of garbage refers to each piece, so going from referent to referrer must end in a cycle."""
    referrers = {id(each): holder for holder in garbage.values() for each in gc.get_referents(holder)}
    seen = set()
    while id(value) not in seen and id(value) in referrers:
        seen.add(id(value))
        value = referrers[id(value)]

    def familiarity(each: Any) -> tuple[bool, bool, bool]:
        module = module_of(type(each))
        is_instance = module not in ("builtins", "collections") and not arrays.is_array(each)
        return is_user_module(module), is_instance, is_instance and not type(each).__name__.startswith("_")

    start = max([*_shortest_path(value, value, garbage), *_tangled_with(value, garbage)], key=familiarity)
    return _shortest_path(start, start, garbage)


class CycleExplainer:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._attempts = 0
        self.explanation: Record | None = None

    @property
    def wants_garbage(self) -> bool:
        return self.explanation is None and self._attempts < _ATTEMPTS

    def explain(self, objects: list[object]) -> None:
        with looking():
            tensor = max(filter(arrays.is_array, objects), key=arrays.visible_bytes, default=None)
            if tensor is None:
                self._attempts += bool(objects)
                return
            garbage = {id(each): each for each in objects}
            cycle = _cycle_above(tensor, garbage)
            start = cycle[0]
            root = Root(
                getattr(start, "__qualname__", "") if type(start).__name__ == "function" else type(start).__name__,
                start,
            )
            lists = {id(each) for each in objects if type(each) in (list, tuple)}
            around = steps_of([root, *cycle], lists)
            to_tensor = steps_of([root, *_shortest_path(start, tensor, garbage)], lists)
            names = [name for step in around[1:] if (name := name_in(step.label))]
            statement = keeping_statement(names, None, self._statements)
            module, is_context = module_of(type(start)), hasattr(type(start), "save_for_backward")
            is_library = not (is_user_module(module) or module == "builtins" or is_context)
            self.explanation = {
                "text": text_of(around),
                "toTensor": text_of(to_tensor),
                "keptAt": place_record(statement.place if statement else None),
                "library": module.partition(".")[0] if is_library else None,
                "isAutogradContext": is_context,
            }
