"""The paths to the blocks that were found, as one tree, and the objects in it that grow."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..runtime.objects import attributes
from .kinds import is_model
from .search import Graph, Heap, Root

_MOST_OF_THE_SPAN = 0.75
_MAX_SEPARATE_SIBLINGS = 2


@dataclass(eq=False, slots=True)
class Branch:
    value: Any
    children: list["Branch"] = field(default_factory=list)
    addresses: list[int] = field(default_factory=list)
    """Of the blocks that this very object owns."""
    first: int = 1 << 62
    """The earliest iteration in which a block beneath was allocated."""
    last: int = -1
    size: int = 0

    @property
    def span(self) -> int:
        return self.last - self.first

    @property
    def collects(self) -> bool:
        """Whether its entries come from different iterations."""
        return len({child.first for child in self.children}) > 1

    def descendants(self) -> Iterator["Branch"]:
        pending = [self]
        for branch in pending:
            pending += branch.children
            yield branch

    def typical_path(self) -> list["Branch"]:
        """Down to a block or a graph, by way of the largest child."""
        path = [self]
        while type(path[-1].value) is not Graph and 2 * sum(child.size for child in path[-1].children) > path[-1].size:
            path.append(max(path[-1].children, key=lambda child: child.size))
        return path


def build_tree(heap: Heap, blocks: dict[int, tuple[int, int]]) -> list[Branch]:
    """`blocks` has each one's size and iteration. Returns a branch for each `Root` that leads to one."""
    branches: dict[int, Branch] = {}
    roots = []
    for address, owner in heap.owners.items():
        child = None
        value = owner
        while id(value) not in branches:
            branch = branches[id(value)] = Branch(value, [child] if child else [])
            if type(value) is Root:
                roots.append(branch)
                break
            child, value = branch, heap.parents[id(value)]
        else:
            branches[id(value)].children += [child] if child else []
        branches[id(owner)].addresses.append(address)
    for root in roots:
        for branch in reversed(list(root.descendants())):
            parts = [(size, born, born) for size, born in map(blocks.__getitem__, branch.addresses)]
            parts += [(child.size, child.first, child.last) for child in branch.children]
            sizes, firsts, lasts = zip(*parts, strict=True)
            branch.size, branch.first, branch.last = sum(sizes), min(firsts), max(lasts)
    return roots


def _is_linked_list(branch: Branch) -> bool:
    """Whether the path that covers most of its span comes to the same type again and again."""
    kind = type(branch.value)
    if kind in (dict, list) or is_model(branch.value):
        return False
    repeats, current = 0, branch
    for _ in range(9):
        if not current.children:
            break
        current = max(current.children, key=lambda child: child.span)
        repeats += type(current.value) is kind
    return repeats >= 3


def growing_objects(root: Branch) -> Iterator[Branch]:
    """Splits a tree into holders: the deepest objects that each have blocks from all over their parent's span."""
    pending = [(root, child) for child in root.children]
    for parent, branch in pending:
        if _is_holder(branch, parent):
            yield branch
            continue
        pending += ((branch, child) for child in branch.children)
        if branch.addresses:
            yield Branch(branch.value, [], branch.addresses, branch.first, branch.first, branch.size)


def _is_holder(branch: Branch, parent: Branch) -> bool:
    if not branch.children or type(branch.value) is Graph or _is_linked_list(branch):
        return True
    # An instance's attributes are separate holders; a table's many entries are one.
    is_table = issubclass(type(branch.value), dict | list | tuple | deque | set)
    if (
        is_table
        and len(branch.children) > _MAX_SEPARATE_SIBLINGS
        and attributes(parent.value).get("__dict__") is not branch.value
    ):
        growing = sum(child.span > 0 for child in branch.children)
        if growing > _MAX_SEPARATE_SIBLINGS or growing == 0:
            return True
    spanned = any(child.span >= branch.span * _MOST_OF_THE_SPAN for child in branch.children)
    return not spanned
