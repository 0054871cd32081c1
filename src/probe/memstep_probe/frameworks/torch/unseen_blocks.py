"""Keeps a list of CUDA's blocks while the program records the history, to which every snapshot would add an entry."""

from ...runtime import hooks
from ...runtime.budgets import effort
from .journal import Journal, load_cuda_library

_ADDRESS_BITS, _INDEX_SHIFT = 48, 56


class UnseenBlocks:
    def __init__(self, listed: dict[int, dict[int, int]]) -> None:
        """Takes each device's blocks as they are now, by its index. Raises OSError where this cannot be done."""
        self._journal = Journal(load_cuda_library(), of_devices=True)
        self._blocks = listed
        self._is_whole = True
        hooks.TORCH_CUDA_JOURNAL.undone_by(self.stop)

    def catch_up(self) -> None:
        changes = self._journal.changes()
        self._is_whole &= changes is not None
        for key, size in (changes or {}).items():
            blocks, address = self._blocks.setdefault(key >> _INDEX_SHIFT, {}), key & (1 << _ADDRESS_BITS) - 1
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

    def stop(self) -> None:
        self._journal.stop()
