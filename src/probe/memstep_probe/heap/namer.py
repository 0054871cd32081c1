"""Names many objects of one heap, without searching a large container once for each of its entries."""

from collections import deque
from typing import Any

from .names import key_label, steps_of, text_of
from .search import Heap, Root

_LEAST_ENTRIES_TO_INDEX = 16


class Namer:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self._indexes: dict[int, tuple[str, dict[int, str]] | None] = {}

    def name(self, value: Any) -> str:
        below = [value]
        while True:
            parent = self._heap.parents[id(below[-1])]
            if type(parent) is Root:
                start = parent.name
                break
            index = self._index(parent)
            if index and id(below[-1]) in index[1]:
                start = index[0] + index[1][id(below[-1])]
                break
            below.append(parent)
        return start if len(below) == 1 else text_of(steps_of([Root(start, None), *reversed(below)]))

    def name_within(self, holder: Any, value: Any) -> str:
        """By way of `holder`, which need not be the shortest."""
        index = self._index(holder)
        if index and id(value) in index[1]:
            return index[0] + index[1][id(value)]
        return text_of(steps_of([*self._heap.path_to(holder), value]))

    def _index(self, holder: Any) -> tuple[str, dict[int, str]] | None:
        """The container's name, and each entry's label."""
        if type(holder) not in (list, tuple, deque, dict) or len(holder) < _LEAST_ENTRIES_TO_INDEX:
            return None
        if id(holder) not in self._indexes:
            name = self.name(holder)
            entries = list(holder.items() if type(holder) is dict else enumerate(holder))
            labels = {id(entry): key_label(key) for key, entry in reversed(entries)}
            # Those entries are written as attributes.
            self._indexes[id(holder)] = None if name.endswith(("__dict__", "._modules")) else (name, labels)
        return self._indexes[id(holder)]
