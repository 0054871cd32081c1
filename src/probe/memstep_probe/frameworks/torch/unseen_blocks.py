"""Keeps a list of CUDA's blocks while the program records the history, to which every snapshot would add an entry."""

from ...runtime.budgets import effort
from .journal import ADDRESS_BITS, INDEX_SHIFT, Journal


class UnseenBlocks:
    def __init__(self, journal: Journal, listed: dict[int, dict[int, int]]) -> None:
        """Takes each device's blocks as they are now, by its index."""
        self._journal = journal
        self._blocks = listed
        self._is_whole = True
        journal.changes()

    def catch_up(self) -> None:
        changes = self._journal.changes()
        self._is_whole &= changes is not None
        for key, size in (changes or {}).items():
            blocks, address = self._blocks.setdefault(key >> INDEX_SHIFT, {}), key & (1 << ADDRESS_BITS) - 1
            if size > 0:
                blocks[address] = size
            else:
                blocks.pop(address, None)

    def of(self, index: int) -> dict[int, int] | None:
        """None once the journal has overflowed."""
        self.catch_up()
        blocks = self._blocks.get(index, {})
        effort.steps += len(blocks) // 10
        return dict(blocks) if self._is_whole else None
