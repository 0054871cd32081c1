"""Carries a CUDA device's counters forward from the allocator's reports, at a fifth of the cost of its statistics."""

from collections.abc import Callable

from ...ledger.source import Counters
from ...runtime import hooks
from .journal import Journal, load_cuda_library

_FIRST_READINGS_CHECKED = 200
_READINGS_BETWEEN_CHECKS = 32


class RunningCounters:
    """For one device. At the first disagreement with the statistics, only those are used."""

    def __init__(self, read: Callable[[], Counters]) -> None:
        """Raises OSError where there can be no journal."""
        self._read = read
        self._journal: Journal | None = Journal(load_cuda_library(), of_devices=True)
        self._latest = read()
        self._readings = 0
        hooks.TORCH_CUDA_JOURNAL.undone_by(self.stop)

    def stop(self) -> None:
        if self._journal:
            self._journal.stop()
        self._journal = None

    def read(self, peak_resets: int) -> Counters:
        """Its `reserved` may be out of date."""
        journal, counters = self._journal, self._latest
        entries = journal.take() if journal else None
        if entries:
            current, peak, allocated, freed, count, resets, reserved = counters
            for size in entries[1::2]:
                current += size
                if size < 0:
                    freed -= size
                else:
                    allocated, count = allocated + size, count + 1
                    if current > peak:
                        peak = current
            counters = tuple.__new__(Counters, (current, peak, allocated, freed, count, resets, reserved))
        self._readings += 1
        is_carried = entries is not None and peak_resets == counters.peak_resets
        if not is_carried or self._readings < _FIRST_READINGS_CHECKED or not self._readings % _READINGS_BETWEEN_CHECKS:
            carried, counters = counters, self._read()
            # A thread that allocates during the reading leaves the two out of step as well.
            if journal and (journal.take() or (is_carried and carried[:5] != counters[:5])):
                self.stop()
        self._latest = counters
        return counters
