"""Reads the source for the variables through which data enters a model."""

import ast
import re
from collections.abc import Container, Iterator
from functools import lru_cache

from ..runtime.usercode import parse_quietly

_TAKES_A_BATCH = re.compile(r"forward|\w+_step|compute_loss")
_LOSS = re.compile(r"loss|cross_entropy|criterion", re.IGNORECASE)


def _names(*nodes: ast.AST) -> Iterator[str]:
    return (each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))


@lru_cache(maxsize=32)
def _uses(source: str) -> list[tuple[str | None, list[str]]]:
    """Variables, with the name that they are passed to; or with None, when they are inputs whatever is called."""
    uses: list[tuple[str | None, list[str]]] = []
    for node in ast.walk(parse_quietly(source)):
        if isinstance(node, ast.For) and re.search(r"load|batch|data", ast.unparse(node.iter), re.IGNORECASE):
            uses.append((None, list(_names(node.target))))
        elif isinstance(node, ast.FunctionDef) and _TAKES_A_BATCH.fullmatch(node.name):
            uses.append((None, [argument.arg for argument in node.args.args[1:]]))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            callee = node.func.id if isinstance(node.func, ast.Name) else node.func.attr
            uses.append((None if _LOSS.search(callee) else callee, list(_names(*node.args, *node.keywords))))
    return uses


def input_variables(source: str, models: Container[str]) -> set[str]:
    return {name for callee, names in _uses(source) if callee is None or callee in models for name in names}
