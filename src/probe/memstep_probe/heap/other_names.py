"""The names that an array has beside the shortest: second variables, and the containers and objects that hold it."""

import gc
from collections import defaultdict
from typing import Any

from .kinds import Use
from .namer import Namer
from .search import Graph, Heap

_MAX_NAMES = 8
# Every model's and optimizer's own tables hold these, which tells nothing.
_ROLES_IN_TABLES = ("parameters", "buffers", "optimizerState")


def other_names(heap: Heap, uses: dict[int, Use]) -> dict[int, list[str]]:
    """By address. A holder gives a storage one name, however many of its views it holds."""
    addresses = {id(array): address for address, use in uses.items() for array in (use.array, *use.aliases)}
    addresses.pop(id(None), None)
    names: defaultdict[int, list[str]] = defaultdict(list)

    def add(address: int, name: str) -> None:
        if name != uses[address].name and name not in names[address] and len(names[address]) < _MAX_NAMES:
            names[address].append(name)

    for root in heap.roots:
        if id(root.value) in addresses and root.library is None:
            add(addresses[id(root.value)], root.name)
    loose = {key for key, address in addresses.items() if uses[address].role not in _ROLES_IN_TABLES}
    namer = Namer(heap)
    for holder in heap.objects():
        values = gc.get_referents(holder)
        if loose.isdisjoint(map(id, values)) or type(holder) is Graph or id(holder) in addresses:
            continue
        held: dict[int, Any] = {addresses[id(value)]: value for value in reversed(values) if id(value) in loose}
        for address, value in held.items():
            is_named_so = value is uses[address].array and heap.parents.get(id(value)) is holder
            if not is_named_so and len(names[address]) < _MAX_NAMES:
                add(address, namer.name_within(holder, value))
    return {address: found for address, found in names.items() if found}
