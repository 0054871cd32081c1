"""Finds the most entries that a growing container will ever have, where that can be known."""

import ast
import functools
import operator
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..runtime.objects import attributes, measure_of, module_of
from ..runtime.usercode import is_user_module
from .keeping import ADDING_METHODS
from .statements import Statement, Statements, last_name, names_read

_LIMIT_ATTRIBUTE = re.compile(r"(^|_)(max_?(size|len|length|items|entries)|capacity)$")
_REMOVING_METHODS = {"pop", "popleft", "popitem", "clear", "remove", "get", "get_nowait", "heappop"}
_ARITHMETIC = {ast.Mult: operator.mul, ast.Add: operator.add, ast.Sub: operator.sub}
Lookup = Callable[[str], object]


class Bound(NamedTuple):
    entries: int
    reason: str


def _value(node: ast.AST | None, lookup: Lookup) -> object:
    """Reads constants, plain variables, attributes and entries, and so runs nothing."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -(_number(node.operand, lookup) or 0)
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        left, right = _number(node.left, lookup), _number(node.right, lookup)
        return None if left is None or right is None else _ARITHMETIC[type(node.op)](left, right)
    if isinstance(node, ast.Name):
        return lookup(node.id)
    if isinstance(node, ast.Attribute):
        owner = _value(node.value, lookup)
        tables = (attributes(owner), *map(vars, type(owner).__mro__))
        return next((table[node.attr] for table in tables if node.attr in table), lookup(node.attr))
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        table: Any = _value(node.value, lookup)
        return dict.get(table, node.slice.value) if issubclass(type(table), dict) else None
    return None


def _number(node: ast.AST | None, lookup: Lookup) -> int | None:
    value = _value(node, lookup)
    return int(value) if type(value) in (int, float) and abs(value) < 1e18 else None  # type: ignore[arg-type, call-overload]


def _changes(block: list[ast.stmt], name: str, methods: set[str], by_statement: bool) -> bool:
    for node in (node for statement in block for node in ast.walk(statement)):
        if isinstance(node, ast.Call) and last_name(node.func) in methods:
            if name in (last_name(each) for each in (getattr(node.func, "value", node.func), *node.args[:1])):
                return True
        elif by_statement and isinstance(node, ast.Assign | ast.Delete) and name in map(last_name, node.targets):
            return True
    return False


def _length_guard(node: ast.If | ast.While, name: str) -> Iterator[ast.AST]:
    """`if len(x) > N: x.pop(0)` and `if len(x) < N: x.append(…)`, but not `if len(x) > N: learn()`."""
    for test in ast.walk(node.test):
        if not isinstance(test, ast.Compare):
            continue
        left, right, op = test.left, test.comparators[0], type(test.ops[0])
        for length, limit, full_ops in ((left, right, (ast.Gt, ast.GtE)), (right, left, (ast.Lt, ast.LtE))):
            if isinstance(length, ast.Call) and last_name(length.func) == "len" and name in map(last_name, length.args):
                when_full, otherwise = (
                    (node.body, node.orelse) if op in (*full_ops, ast.Eq) else (node.orelse, node.body)
                )
                only_adds_below = _changes(otherwise, name, ADDING_METHODS, True) and not _changes(
                    when_full, name, ADDING_METHODS, False
                )
                if only_adds_below or _changes(when_full, name, _REMOVING_METHODS, True):
                    yield limit


def _lags(node: ast.stmt, name: str) -> Iterator[ast.AST]:
    """`x.pop(step - N)` and `del x[step - N]`."""
    for part in ast.walk(node):
        key: ast.AST | None = None
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute) and part.func.attr == "pop":
            key = part.args[0] if part.args and last_name(part.func.value) == name else None
        elif isinstance(part, ast.Subscript) and isinstance(part.ctx, ast.Del) and last_name(part.value) == name:
            key = part.slice
        if isinstance(key, ast.BinOp) and isinstance(key.op, ast.Sub):
            yield key.right


def _limits_in(statement: Statement, name: str, lookup: Lookup, statements: Statements) -> Iterator[int | None]:
    node = statement.node
    yield from (_number(lag, lookup) for lag in _lags(node, name))
    if isinstance(node, ast.If | ast.While):
        fixed = (
            limit
            for limit in _length_guard(node, name)
            if not any(_only_counts_up(each, statements) for each in names_read(limit))
        )
        yield from (_number(limit, lookup) for limit in fixed)
    elif isinstance(node, ast.Delete):  # del x[:-N]
        for target in node.targets:
            if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice) and last_name(target) == name:
                yield -(_number(target.slice.upper, lookup) or 0)
    elif isinstance(node, ast.Assign) and statement.assigns(name):
        key = getattr(node.targets[0], "slice", None)
        if isinstance(key, ast.BinOp) and isinstance(key.op, ast.Mod):  # x[i % N] = …
            yield _number(key.right, lookup)
        for part in ast.walk(node.value):  # x = …x…[-N:], or [:N]
            if (
                isinstance(part, ast.Subscript)
                and isinstance(part.slice, ast.Slice)
                and name in map(last_name, ast.walk(part.value))
            ):
                lower, upper = part.slice.lower, part.slice.upper
                yield (
                    _number(upper, lookup)
                    if lower is None
                    else -(_number(lower, lookup) or 0)
                    if upper is None
                    else None
                )


def _only_counts_up(name: str | None, statements: Statements) -> bool:
    nodes = [statement.node for statement in statements.ran() if name and statement.assigns(name)]
    return bool(nodes) and all(isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add) for node in nodes)


def _counted_limit(node: ast.stmt, name: str, length: int, lookup: Lookup, statements: Statements) -> int | None:
    """`if count < N: x.append(…)`, where `count` has kept step with the length of `x`."""
    if not (isinstance(node, ast.If) and isinstance(test := node.test, ast.Compare) and len(test.ops) == 1):
        return None
    is_less = isinstance(test.ops[0], ast.Lt | ast.LtE)
    below, when_full = (node.body, node.orelse) if is_less else (node.orelse, node.body)
    count, limit = _number(test.left, lookup), test.comparators[0]
    keeps_step = count is not None and abs(count - length) <= 1 and _only_counts_up(last_name(test.left), statements)
    is_guard = _changes(below, name, ADDING_METHODS, False) and not _changes(when_full, name, ADDING_METHODS, False)
    is_fixed = not any(each.assigns(last_name(limit) or "") for each in statements.ran())
    is_order = is_less or isinstance(test.ops[0], ast.Gt | ast.GtE)
    return _number(limit, lookup) if is_order and keeps_step and is_guard and is_fixed else None


def _starts_anew(block: list[ast.stmt], name: str) -> bool:
    assignments = (each for each in block if isinstance(each, ast.Assign) and name not in names_read(each.value))
    targets = (part for each in assignments for target in each.targets for part in getattr(target, "elts", [target]))
    is_replaced = any(not isinstance(target, ast.Subscript) and last_name(target) == name for target in targets)
    return is_replaced or _changes(block, name, {"clear"}, False)


def _period(node: ast.stmt, name: str, length: int, lookup: Lookup) -> int | None:
    """`if step % N == 0: x.clear()`, where `x` has gained an entry at each step since."""
    if isinstance(node, ast.If) and _starts_anew(node.body, name):
        for part in ast.walk(node.test):
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mod):
                step, period = _number(part.left, lookup), _number(part.right, lookup)
                if step is not None and period and abs(step % period - length) <= 2 and length < period:
                    return period
    return None


def _has_empty_places(container: Any, name: str, statements: Statements) -> bool:
    """As `[None] * size` has, until it is full."""
    ran = statements.ran()
    is_extended = _changes([each.node for each in ran], name, ADDING_METHODS, False) or any(
        isinstance(each.node, ast.AugAssign) and each.assigns(name) for each in ran
    )
    is_written = any(each.assigns(name) and isinstance(each.targets()[0], ast.Subscript) for each in ran)
    return type(container) is list and container[-1] is None and is_written and not is_extended


def _declared_bound(container: Any, owner: Any, statements: Statements) -> Bound | None:
    if issubclass(type(container), deque) and (maxlen := deque.maxlen.__get__(container)):
        return Bound(maxlen, "its maxlen")
    for each in (container, owner):
        if type(each) is functools._lru_cache_wrapper and (maxsize := each.cache_info().maxsize):
            return Bound(maxsize, "its maxsize")
    # A limit that the user's own class declares counts only when its code uses it to wrap or to compare.
    enforced = {
        last_name(part)
        for statement in statements.ran()
        for node in statement.expressions()
        if isinstance(node, ast.Compare) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod))
        for part in ast.iter_child_nodes(node)
    }
    is_library = not is_user_module(module_of(type(owner)))
    for name, value in attributes(owner).items():
        is_limit = type(name) is str and type(value) is int and value > 0 and _LIMIT_ATTRIBUTE.search(name)
        if is_limit and (is_library or name in enforced):
            return Bound(value, f"its {name.rpartition('__')[2].lstrip('_')}")
    return None


def bound_of(
    container: Any, name: str | None, owner: Any, variables: dict[str, Any], statements: Statements
) -> Bound | None:
    """`owner` has the container as an attribute, and `variables` are those in the user's running frames."""
    length = measure(container) if (measure := measure_of(container)) else 0

    def bound_in(ran: list[Statement], called: str, instance: Any) -> Bound | None:
        own = attributes(instance)

        def lookup(identifier: str) -> object:
            return instance if identifier == "self" else own.get(identifier, variables.get(identifier))

        for statement in ran:
            node, limits = statement.node, list(_limits_in(statement, called, lookup, statements))
            if length:
                limits += (
                    _counted_limit(node, called, length, lookup, statements),
                    _period(node, called, length, lookup),
                )
            if limit := next((limit for limit in limits if limit and limit > 0), None):
                return Bound(limit, f"the limit at line {statement.place[1]}")
        return None

    methods = vars(type(container)) if is_user_module(module_of(type(container))) else {}
    in_methods = [each for each in statements.ran() if getattr(each.scope, "name", None) in methods]
    if bound := (name and bound_in(statements.ran(), name, owner)) or bound_in(in_methods, "self", container):
        return bound
    if name and length and _has_empty_places(container, name, statements):
        return Bound(length, "its fixed length")
    return _declared_bound(container, owner, statements)
