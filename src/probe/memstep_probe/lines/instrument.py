"""Compiles a module with a site before each statement, leaving its results and its line events as they were."""

import ast
from types import CodeType
from typing import Any, TypeVar

from .sites import Kind, Site, new_site

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef

# These compile a function's bytecode themselves, and would reject a site.
_BYTECODE_COMPILERS = {"numba"}
_PLACEHOLDER = b"\0memstep site %d"
_NO_LINE = -1
_RETURNING = (Kind.LEAVE, Kind.RETURN)

# The child that each kind of node evaluates first.
_FIRST_EVALUATED = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.Return, ast.Expr, ast.Attribute, ast.Subscript), "value"),
    **dict.fromkeys((ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr), "value"),
    **dict.fromkeys((ast.If, ast.While, ast.IfExp, ast.Assert), "test"),
    **dict.fromkeys((ast.For, ast.AsyncFor), "iter"),
    **dict.fromkeys((ast.BinOp, ast.Compare), "left"),
    **dict.fromkeys((ast.With, ast.AsyncWith), "items"),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), "elts"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), "decorator_list"),
    ast.withitem: "context_expr",
    ast.Call: "func",
    ast.BoolOp: "values",
    ast.Dict: "values",
    ast.UnaryOp: "operand",
    ast.Raise: "exc",
}


def _first_line_to_run(node: Any) -> int:
    """A site put on this line adds no stop to a debugger's steps through a statement of several lines."""
    child = getattr(node, _FIRST_EVALUATED.get(type(node), ""), None)
    if isinstance(node, ast.List | ast.Tuple | ast.Set) and all(isinstance(item, ast.Constant) for item in node.elts):
        child = None  # Folded into one constant.
    if isinstance(child, list):
        child = child[0] if child else None
    return int(node.lineno) if child is None else _first_line_to_run(child)


def _on_line(node: Node, line: int) -> Node:
    column = _NO_LINE if line == _NO_LINE else 0
    vars(node).update(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)
    return node


def _makes_no_code(statement: ast.stmt) -> bool:
    """Also covers what must come first in its block: a docstring, or an import from __future__."""
    return (
        isinstance(statement, ast.Global | ast.Nonlocal)
        or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        or (isinstance(statement, ast.AnnAssign) and statement.value is None)
        or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__")
    )


def _uses_bytecode_compiler(tree: ast.Module) -> bool:
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add((node.module or "").partition(".")[0])
    return not _BYTECODE_COMPILERS.isdisjoint(imported)


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, file: str, skip_functions: bool) -> None:
        self.file = file
        self.skip_functions = skip_functions
        self.sites: dict[bytes, Site] = {}
        self.placeholders: dict[tuple[Kind, int], bytes] = {}
        self.statement_line = 0
        self.loop_lines: list[int] = []

    def read(self, kind: Kind, line: int, at_line: int) -> ast.expr:
        placeholder = self.placeholders.get((kind, line))
        if placeholder is None:
            placeholder = self.placeholders[kind, line] = _PLACEHOLDER % len(self.sites)
            self.sites[placeholder] = new_site(kind, self.file, line)
        return _on_line(ast.Attribute(_on_line(ast.Constant(placeholder), at_line), "hex", ast.Load()), at_line)

    def report(self, kind: Kind, line: int, at_line: int) -> ast.stmt:
        return _on_line(ast.Expr(self.read(kind, line, at_line)), at_line)

    def pick(self, values: list[ast.expr], index: int, at_line: int) -> ast.expr:
        """`(a, b)[index]`: evaluates sites beside an expression without storing its value anywhere."""
        together = _on_line(ast.Tuple(values, ast.Load()), at_line)
        return _on_line(ast.Subscript(together, _on_line(ast.Constant(index), at_line), ast.Load()), at_line)

    def then(self, value: ast.expr, at_line: int, *kinds: Kind) -> ast.expr:
        return self.pick([value, *(self.read(kind, self.statement_line, at_line) for kind in kinds)], 0, at_line)

    def block(self, statements: list[ast.stmt], *opening: tuple[Kind, int]) -> list[ast.stmt]:
        """The block with its sites; those in `opening` go before its first statement that runs."""
        result = []
        outer_line, reported_line = self.statement_line, None
        for statement in statements:
            if _makes_no_code(statement):
                result.append(statement)
                continue
            line = self.statement_line = statement.lineno
            at_line = _first_line_to_run(statement)
            result += [self.report(kind, site_line, at_line) for kind, site_line in opening]
            opening = ()
            if line not in (reported_line, outer_line):  # `if a: b; c` is one execution of its line.
                result.append(self.report(Kind.LINE, line, at_line))
            reported_line = line
            if isinstance(statement, ast.For | ast.AsyncFor | ast.While):
                result.append(self.report(Kind.LOOP, line, at_line))
            elif isinstance(statement, ast.Continue) and self.loop_lines:
                result.append(self.report(Kind.LINE, self.loop_lines[-1], at_line))
            elif isinstance(statement, ast.Return) and statement.value is None:
                result += [self.report(kind, line, at_line) for kind in _RETURNING]
            result.append(self.visit(statement))
        self.statement_line = outer_line
        return result

    def frame_body(self, statements: list[ast.stmt], line: int, *opening: tuple[Kind, int]) -> list[ast.stmt]:
        if all(map(_makes_no_code, statements)):
            return statements
        outer = self.statement_line, self.loop_lines
        self.statement_line, self.loop_lines = 0, []
        body = self.block(statements, *opening)
        self.statement_line, self.loop_lines = outer
        return [*body, *(self.report(kind, line, _NO_LINE) for kind in _RETURNING)]

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns"):
                continue  # With postponed evaluation these become strings.
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self.block(value))
            elif isinstance(value, list):
                value[:] = [self.visit(item) if isinstance(item, ast.AST) else item for item in value]
            elif isinstance(value, ast.AST):
                setattr(node, field, self.visit(value))
        return node

    def visit_Module(self, node: ast.Module) -> ast.AST:
        node.body = self.frame_body(node.body, 0)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = self.frame_body(node.body, node.lineno)
        return node

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        if not self.skip_functions:
            node.body = self.frame_body(node.body, node.lineno, (Kind.CALL, node.lineno))
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if not self.skip_functions and isinstance(node.body, ast.Call):
            at_line = _first_line_to_run(node.body)
            enter, leave = (self.read(kind, self.statement_line, at_line) for kind in (Kind.ENTER, Kind.LEAVE))
            node.body = self.pick([enter, node.body, leave], 1, node.body.lineno)
        return node

    def visit_For(self, node: ast.For | ast.AsyncFor | ast.While) -> ast.AST:
        self.loop_lines.append(node.lineno)
        body = self.block(node.body, (Kind.PASS, node.lineno))
        self.loop_lines.pop()
        if placeholder := self.placeholders.get((Kind.PASS, node.lineno)):
            self.sites[placeholder].last_line = node.body[-1].end_lineno or node.lineno
        node.body = [*body, self.report(Kind.LINE, node.lineno, _NO_LINE)]
        node.orelse = self.block(node.orelse)
        return node

    visit_AsyncFor = visit_While = visit_For

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value is not None:
            node.value = self.then(self.visit(node.value), node.lineno, *_RETURNING)
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.AST:
        value = self.visit(node.value) if node.value else _on_line(ast.Constant(None), node.lineno)
        node.value = self.then(value, node.lineno, Kind.LEAVE)
        return self.then(node, node.lineno, Kind.ENTER)

    def visit_Await(self, node: ast.Await | ast.YieldFrom) -> ast.AST:
        self.generic_visit(node)
        return self.then(node, node.lineno, Kind.ENTER)

    visit_YieldFrom = visit_Await


def _with_sites(code: CodeType, sites: dict[bytes, Site]) -> CodeType:
    def replace(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _with_sites(constant, sites)
        return sites.get(constant, constant) if type(constant) is bytes else constant

    return code.replace(co_consts=tuple(map(replace, code.co_consts)))


def compile_with_sites(source: str, file: str) -> CodeType:
    tree = ast.parse(source, file)
    instrumenter = _Instrumenter(file, _uses_bytecode_compiler(tree))
    return _with_sites(compile(instrumenter.visit(tree), file, "exec", dont_inherit=True), instrumenter.sites)
