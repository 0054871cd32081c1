"""Names the holder of every block on a device."""

from collections import defaultdict, deque

from .names import steps_of, text_of
from .search import Heap
from .tree import build_tree

_MAX_SEPARATE_ENTRIES = 16


def group_by_holder(heap: Heap, sizes: dict[int, int]) -> dict[str | None, list[int]]:
    """Takes a heap that has been searched for these blocks, and returns addresses. A container is one holder."""
    heap.owners = {address: owner for address, owner in heap.owners.items() if address in sizes}
    groups: defaultdict[str | None, list[int]] = defaultdict(list)
    groups[None] = [address for address in sizes if address not in heap.owners]
    for root in build_tree(heap, {address: (size, 0) for address, size in sizes.items()}):
        pending = [root]
        for branch in pending:
            is_many = len(branch.children) > 1 and issubclass(type(branch.value), list | deque | set)
            is_many |= len(branch.children) > _MAX_SEPARATE_ENTRIES
            if is_many or branch.addresses:
                below = branch.typical_path()
                varying = {id(each.value) for each in below if len(each.children) > 1}
                owned = branch.descendants() if is_many else [branch]
                text, library = text_of(steps_of(heap.path_to(below[-1].value), varying)), root.value.library
                if library and not text.startswith(f"{library}."):
                    text = f"{text} (in {library})"
                groups[text] += (address for each in owned for address in each.addresses)
            if not is_many:
                pending += branch.children
    return {holder: held for holder, held in groups.items() if held}
