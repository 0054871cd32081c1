"""Finds in the source the line that puts memory into its holder, and the one that may empty it."""

import ast

from ..runtime.usercode import Place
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


def autocast_around(loop: Place) -> Statement | None:
    """Autocast keeps its copy of each leaf that needs a gradient, until its outermost block ends."""
    file, line = loop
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


def reset_ahead(names: list[str], loop: Place, outer: dict[Place, int], statements: Statements) -> Place | None:
    """A statement that has not run in the scan, and that looks set to empty the holder when an epoch ends.

    `outer` has the last line of each loop around `loop`.
    """
    ran = set(statements.ran())
    for file in {*statements.files(), *(place[0] for place in outer)}:
        everything = statements_in(file)
        loop_scope = next((each.scope for each in everything if each.place == loop), None)
        for statement in everything:
            if statement in ran or not any(_empties(statement, name) for name in names):
                continue
            line, scope_name = statement.place[1], getattr(statement.scope, "name", "")
            in_epoch = any(place[0] == file and place[1] < line <= last for place, last in outer.items())
            in_epoch_function = statement.scope is loop_scope and bool(scope_name) and bool(outer)
            is_clearing_call = not statement.targets() and bool(scope_name)
            if in_epoch or in_epoch_function or is_clearing_call or "epoch" in scope_name:
                return statement.place
    return None
