"""Names the holder of every block on a device."""

from collections import defaultdict, deque

from ..memory.ledger import Block
from .heap import Heap
from .names import steps_of, text_of
from .tree import build_tree

_MAX_SEPARATE_ENTRIES = 16


def group_by_holder(heap: Heap, blocks: dict[int, Block]) -> dict[str | None, list[Block]]:
    """Takes a heap that has been searched for `blocks`. A container's entries make one holder."""
    heap.owners = {address: owner for address, owner in heap.owners.items() if address in blocks}
    groups: defaultdict[str | None, list[Block]] = defaultdict(list)
    groups[None] = [block for address, block in blocks.items() if address not in heap.owners]
    for root in build_tree(heap, {address: (block.size, 0) for address, block in blocks.items()}):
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
                groups[text] += (blocks[address] for each in owned for address in each.addresses)
            if not is_many:
                pending += branch.children
    return {holder: held for holder, held in groups.items() if held}
