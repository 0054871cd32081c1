"""Reads the source of the frames on a stack, to tell whether an error that is on its way may be caught."""

import ast
import builtins
import linecache
from collections.abc import Iterator
from types import FrameType

from ..runtime.frames import TOOL_MODULES, module_name, stack
from ..runtime.usercode import parse_quietly, sources

_RUNNERS = (*TOOL_MODULES, "runpy")
_SWALLOWING_MANAGERS = ("suppress", "raises", "assertRaises")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def _covers(body: list[ast.stmt], line: int) -> bool:
    return body[0].lineno <= line <= (body[-1].end_lineno or line)


def _around(tree: ast.AST, line: int) -> list[ast.AST]:
    """The statements around a line, within its own function."""
    around: list[ast.AST] = []
    for node in ast.walk(tree):
        body = getattr(node, "body", None)
        if isinstance(body, list) and body and _covers(body, line):
            around = [] if isinstance(node, _SCOPES) else [*around, node]
    return around


def _named_types(handler: ast.ExceptHandler) -> Iterator[str]:
    for each in handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]:
        yield ast.unparse(each).rpartition(".")[2] if each else "BaseException"


def _may_match(name: str, error_type: type, frame: FrameType) -> bool:
    named = frame.f_globals.get(name, getattr(builtins, name, None))
    if isinstance(named, type | tuple):
        return issubclass(error_type, named)
    return not name[:1].isupper() or any(kind.__name__ == name for kind in error_type.__mro__)


def _always_raises(handler: ast.ExceptHandler) -> bool:
    leaves = any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in ast.walk(handler))
    return isinstance(handler.body[-1], ast.Raise) and not leaves


def _catches(node: ast.AST, error_type: type, frame: FrameType) -> bool:
    if isinstance(node, ast.With):
        return any(name in ast.unparse(item.context_expr) for item in node.items for name in _SWALLOWING_MANAGERS)
    for handler in getattr(node, "handlers", ()):
        if any(_may_match(name, error_type, frame) for name in _named_types(handler)):
            return not _always_raises(handler)
    return False


def may_be_caught(error_type: type, frame: FrameType) -> bool:
    for each in stack(frame):
        file = each.f_code.co_filename
        if module_name(each).startswith(_RUNNERS) and file not in sources:
            return False
        try:
            tree = parse_quietly(sources.get(file) or "".join(linecache.getlines(file)))
        except (SyntaxError, ValueError):
            return True
        if any(_catches(node, error_type, each) for node in _around(tree, each.f_lineno or 0)):
            return True
    return False
