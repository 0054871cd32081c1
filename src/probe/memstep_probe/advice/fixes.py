"""Chooses the fix for a holder, with an edit only where the source shows that it applies."""

import ast
import re
from dataclasses import dataclass

from ..runtime.records import Record
from ..runtime.usercode import place_record, source_line, sources
from .keeping import ADDING_METHODS
from .statements import Statement, last_name, names_along, names_read, statements_in

_TAKES_NUMBERS_TOO = {"len", "sum", "min", "max", "print", "float", "round", "abs"}


@dataclass
class Kept:
    """What the holder keeps."""

    name: str | None
    keys: list[str]
    """The labels from an entry of the holder down to the tensor."""
    has_graph: bool
    is_scalar: bool
    is_small_view: bool


def _stored_value(statement: Statement, name: str | None) -> ast.expr | None:
    node = statement.node
    if statement.targets() and not any(name in names_along(target) for target in statement.targets()):
        return None  # It replaces something around the holder, such as a whole table.
    if isinstance(node, ast.AugAssign):
        return node.value.elts[0] if isinstance(node.value, ast.List) and len(node.value.elts) == 1 else node.value
    if isinstance(node, ast.Assign) and len(statement.targets()) == 1:
        value = node.value
        if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add) and last_name(value.left) == name:
            value = value.right
        return None if name in names_read(value) else value
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call) and last_name(call.func) in ADDING_METHODS - {"extend", "update"} and call.args:
        return call.args[-1]
    return None


def _within_literal(value: ast.expr | None, keys: list[str]) -> ast.expr | None:
    """Follows `['loss']` into `{"loss": loss}`, and `[1]` into `(step, loss)`."""
    for key in keys:
        if isinstance(value, ast.Dict):
            pairs = zip(value.keys, value.values, strict=True)
            value = next((each for k, each in pairs if isinstance(k, ast.Constant) and f"[{k.value!r}]" == key), None)
        elif isinstance(value, ast.Tuple | ast.List) and key[1:-1].isdigit() and int(key[1:-1]) < len(value.elts):
            value = value.elts[int(key[1:-1])]
        else:
            return None
    return None if isinstance(value, ast.Starred | ast.Dict | ast.Tuple | ast.List) else value


def _uses(statement: Statement, name: str | None) -> tuple[bool, bool]:
    """Whether other code treats the holder's contents as tensors, and whether it differentiates them."""
    as_tensors = differentiated = False
    for other in statements_in(statement.place[0]):
        if other is statement or name not in set().union(*map(names_read, other.expressions())):
            continue
        as_tensors |= isinstance(other.node, ast.For) or any(
            isinstance(n, ast.comprehension) for n in other.expressions()
        )
        for call in other.calls():
            function = last_name(call.func)
            if name in names_read(call) and function not in _TAKES_NUMBERS_TOO | ADDING_METHODS | {"clear"}:
                as_tensors = True
                differentiated |= function in ("backward", "grad")
    return as_tensors, differentiated


def _edit(place: tuple[str, int], before: str, after: str) -> Record:
    return {**(place_record(place) or {}), "before": before, "after": after}


def _append_call(file: str, value: ast.expr, method: str) -> Record | None:
    if value.end_lineno != value.lineno:
        return None
    before = source_line((file, value.lineno))
    line = before.encode()  # Columns count bytes.
    text = line[value.col_offset : value.end_col_offset].decode()
    if method == "item":
        text = text.removesuffix(".detach()")
    if not isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
        text = f"({text})"
    after = f"{line[: value.col_offset].decode()}{text}.{method}(){line[value.end_col_offset :].decode()}"
    return _edit((file, value.lineno), before, after)


def _without_gradients(statement: Statement) -> Record | None:
    before = source_line(statement.place)
    indent = before[: len(before) - len(before.lstrip())]
    is_alone = statement.node.end_lineno == statement.node.lineno and statement.node.col_offset == len(indent)
    if not is_alone or not re.search(r"^import torch(\.\w+)*\s*(#.*)?$", sources[statement.place[0]], re.MULTILINE):
        return None
    deeper = "\t" if "\t" in indent else "    "
    return _edit(statement.place, before, f"{indent}with torch.no_grad():\n{indent}{deeper}{before.lstrip()}")


def _fix_carried_state(statement: Statement, kept: Kept) -> Record:
    """A recurrent state must stay differentiable within a step; running statistics never need to be."""
    if any(isinstance(target, ast.Name) for target in statement.targets()):
        arguments = (argument for call in statement.calls() for argument in call.args)
        state = next((each for each in arguments if isinstance(each, ast.Name) and each.id == kept.name), None)
        in_inner_loop = _loop_depth(statement) > min(map(_loop_depth, _backward_statements(statement)), default=0)
        applies = state and not kept.keys and not in_inner_loop
        return {
            "kind": "detachState",
            "edit": _append_call(statement.place[0], state, "detach") if state and applies else None,
        }
    is_one_update = len(statement.targets()) <= 1 and not any(
        last_name(call.func) in ("forward", "self") for call in statement.calls()
    )
    feeds_loss = _is_read_with_gradients(statement, kept.name)
    return {"kind": "noGrad", "edit": _without_gradients(statement) if is_one_update and not feeds_loss else None}


def _backward_statements(near: Statement) -> list[Statement]:
    return [each for each in statements_in(near.place[0]) if any(last_name(c.func) == "backward" for c in each.calls())]


def _loop_depth(statement: Statement) -> int:
    loops = (each.node for each in statements_in(statement.place[0]) if isinstance(each.node, ast.For | ast.While))
    return sum(loop.lineno < statement.place[1] <= (loop.end_lineno or 0) for loop in loops)


def _is_read_with_gradients(statement: Statement, name: str | None) -> bool:
    """Whether the rest of its function may pass the value on to the loss."""
    later = (
        each
        for each in statements_in(statement.place[0])
        if each.scope is statement.scope and each.place > statement.place
    )
    texts = (ast.unparse(value) for each in later if (value := getattr(each.node, "value", None)))
    return any(re.search(rf"\b{name}\b(?!\.(detach\(|data\b|item\())", text) for text in texts)


def fix_for(statement: Statement, kept: Kept) -> Record | None:
    file = statement.place[0]
    stored = _stored_value(statement, kept.name)
    value = _within_literal(stored, kept.keys)
    as_tensors, differentiated = _uses(statement, kept.name)
    if kept.has_graph and stored is None and (statement.targets() or isinstance(statement.node, ast.Expr)):
        updates_in_place = any((last_name(call.func) or "").endswith("_") for call in statement.calls())
        if statement.assigns(kept.name or "") or updates_in_place:
            return _fix_carried_state(statement, kept)
    if kept.is_scalar and not as_tensors:
        kind = "item"
    elif kept.has_graph:
        kind = "detach"
    elif kept.is_small_view:
        kind = "clone"
    else:
        return {"kind": "item", "edit": None} if kept.is_scalar else None
    return {"kind": kind, "edit": _append_call(file, value, kind) if value and not differentiated else None}
