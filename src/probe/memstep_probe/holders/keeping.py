"""Finds the line that puts memory into its holder: by seeing the holder grow, or else from the source."""

import ast
import functools
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..lines.sites import Place
from ..loops.loop import Loop
from .statements import Statement, Statements, last_name, names_along, names_read, statements_in

ADDING_METHODS = {
    "append",
    "appendleft",
    "extend",
    "add",
    "insert",
    "put",
    "put_nowait",
    "setdefault",
    "update",
    "push",
}
_OUR_REFERENCES = 2  # The watcher's own, and getrefcount's argument.


def measure_of(container: Any) -> Callable[[Any], int] | None:
    """How to count its entries without running a subclass's `__len__`."""
    if type(container) is functools._lru_cache_wrapper:
        return lambda cached: int(cached.cache_info().currsize)
    kinds: tuple[Any, ...] = (list, dict, deque, set)
    return next((kind.__len__ for kind in kinds if issubclass(type(container), kind)), None)


@dataclass
class _Watched:
    container: Any
    measure: Callable[[Any], int]
    first_length: int
    length: int
    iterations: int = 0


class GrowthWatcher:
    """Compares a container's length after each line, until it has grown over whole iterations or has shrunk."""

    def __init__(self) -> None:
        self._watched: dict[str, _Watched] = {}
        self.grew_at: dict[str, Place] = {}
        self.only_grew: set[str] = set()

    def watch(self, key: str, container: Any) -> None:
        if key not in self.only_grew and (measure := measure_of(container)):
            self._watched[key] = _Watched(container, measure, measure(container), measure(container))

    def line_ended(self, place: Place | None) -> None:
        for key, watched in list(self._watched.items()) if self._watched else ():
            length = watched.measure(watched.container)
            if place and length > watched.length:
                self.grew_at.setdefault(key, place)
            # When the program drops the container, so must Memstep.
            if length < watched.length or sys.getrefcount(watched.container) <= _OUR_REFERENCES:
                del self._watched[key]
            watched.length = length

    def iteration_ended(self) -> None:
        self.line_ended(None)
        for key, watched in list(self._watched.items()):
            watched.iterations += 1
            if watched.iterations > 1 and watched.length > watched.first_length and key in self.grew_at:
                self.only_grew.add(key)
                del self._watched[key]

    def clear(self) -> None:
        self._watched.clear()


def _how_surely_it_keeps(statement: Statement, name: str) -> int:
    for call in statement.calls():
        if isinstance(call.func, ast.Attribute):
            method = call.func.attr
            changes_it = method in ADDING_METHODS or (method.endswith("_") and method != "zero_")
            if changes_it and name in names_along(call.func.value)[-2:]:
                return 4
            if name.endswith("_hooks") and method.startswith("register_") and method.endswith("hook"):
                return 4
    if statement.assigns(name):
        is_update = isinstance(statement.node, ast.AugAssign) or name in names_read(
            getattr(statement.node, "value", None)
        )
        return 4 if is_update or any(isinstance(target, ast.Subscript) for target in statement.targets()) else 3
    return int(any(name in names_read(call) for call in statement.calls()))


def keeping_statement(names: list[str], allocated_at: Place | None, statements: Statements) -> Statement | None:
    """`names` come most telling first. Between equals, the statement nearest after the allocation wins."""

    def distance(statement: Statement) -> tuple[bool, bool, int]:
        file, line = statement.place
        return (
            (file != allocated_at[0], line < allocated_at[1], abs(line - allocated_at[1]))
            if allocated_at
            else (False, False, 0)
        )

    ran = sorted(statements.ran(), key=distance)
    for least in (3, 1):
        for name in (name for name in names if name != "self"):
            best = max(ran, key=lambda statement: _how_surely_it_keeps(statement, name), default=None)
            if best and _how_surely_it_keeps(best, name) >= least:
                return best
    return None


def cycle_inside_autograd(statements: Statements) -> tuple[str, Statement] | None:
    """The two ways in which Python code makes a cycle that lies wholly in C++."""
    for statement in statements.ran():
        for call in statement.calls():
            keeps_graph = any(
                each.arg == "create_graph" and getattr(each.value, "value", True) for each in call.keywords
            )
            if last_name(call.func) == "backward" and keeps_graph:
                return "createGraph", statement
            if last_name(call.func) == "saved_tensors_hooks":
                return "packHook", statement
    return None


def autocast_around(loop: Loop) -> Statement | None:
    """Autocast keeps its copy of each leaf that needs a gradient, until its outermost block ends."""
    file, line = loop.place
    blocks = (each for each in statements_in(file) if each.place[1] < line <= (each.node.end_lineno or 0))
    return next((each for each in blocks if any(last_name(call.func) == "autocast" for call in each.calls())), None)


def _empties(statement: Statement, name: str) -> bool:
    node = statement.node
    if statement.assigns(name) and isinstance(node, ast.Assign | ast.AnnAssign):
        return name not in names_read(node.value)
    if isinstance(node, ast.Delete):
        return any(last_name(target) == name for target in node.targets)
    methods = (call.func for call in statement.calls() if isinstance(call.func, ast.Attribute))
    return any(method.attr in ("clear", "reset") and last_name(method.value) == name for method in methods)


def reset_ahead(names: list[str], loop: Loop, statements: Statements) -> Place | None:
    """A statement that has not run in the scan, and that looks set to empty the holder when an epoch ends."""
    ran = set(statements.ran())
    for file in {*statements.files(), *(outer.place[0] for outer in loop.outer)}:
        everything = statements_in(file)
        loop_scope = next((each.scope for each in everything if each.place == loop.place), None)
        for statement in everything:
            if statement in ran or not any(_empties(statement, name) for name in names):
                continue
            line, scope_name = statement.place[1], getattr(statement.scope, "name", "")
            in_epoch = any(o.site and o.place[0] == file and o.place[1] < line <= o.site.last_line for o in loop.outer)
            in_epoch_function = statement.scope is loop_scope and bool(scope_name) and bool(loop.outer)
            is_clearing_call = not statement.targets() and bool(scope_name)
            if in_epoch or in_epoch_function or is_clearing_call or "epoch" in scope_name:
                return statement.place
    return None
