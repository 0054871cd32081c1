"""Measures what Python's garbage collector frees."""

from ..runtime.budgets import COSTLY_READINGS, Budget
from ..runtime.garbage import collection, hear_collections
from .devices import Devices
from .source import Source


class CollectedBytes:
    def __init__(self, devices: Devices, from_generation: int = 0) -> None:
        self._from_generation = from_generation
        self._devices = devices
        self._before: dict[Source, int] = {}
        self._budget = Budget(COSTLY_READINGS)  # A compiler sets off thousands of small collections.
        self.totals: dict[str, int] = {}
        hear_collections()
        collection.listen(self._on_collection)

    def _on_collection(self, is_starting: bool, generation: int) -> None:
        if generation < self._from_generation:
            return
        started = self._budget.clock()
        if is_starting:
            reads_all = generation == 2 or self._budget.allows()
            # Not `in_use()`: a collection can interrupt the search for new devices, or a device's own start.
            known = self._devices.known
            self._before = {each: each.allocated() for each in known if reads_all or not each.is_costly_to_read}
        else:
            for source, before in self._before.items():
                if (freed := before - source.allocated()) > 0:
                    self.totals[source.name] = self.totals.get(source.name, 0) + freed
        self._budget.spend_since(started)

    def take(self) -> dict[str, int]:
        totals, self.totals = self.totals, {}
        return totals

    def stop(self) -> None:
        collection.forget(self._on_collection)
