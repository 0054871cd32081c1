"""For a device with no gauge: peaks of lines that the counters do not give, from the allocator's history."""

from ..runtime.budgets import LINE_PEAKS, Budget
from .devices import Devices
from .history import Stretch
from .line_totals import Line
from .source import Counters, Source

_MAX_EXECUTIONS = 2000


class LinePeaks:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self.budget = Budget(LINE_PEAKS)
        self._is_open = False
        self._is_spent = False
        """Asked again only after the next `close`, and not at every line."""
        self._executions: list[tuple[int, Line, Counters, Counters]] = []
        self.changed: set[Line] = set()
        self.is_allowed = True

    def ask(self, device: int, line: Line, before: Counters, after: Counters) -> None:
        """`line` gets its peak when the stretch ends."""
        if self._is_open:
            self._executions.append((device, line, before, after))

    def keep_open(self) -> None:
        if len(self._executions) > _MAX_EXECUTIONS:
            self.close()
        if not (self._is_open or self._is_spent) and self.is_allowed:
            self._is_spent = not self.budget.allows()
            if self._is_spent:
                return
            with self.budget.spending():
                self._devices.history.open(self, needs_levels=True)
                self._devices.history.stretch_ended.listen(self._stretch_ended)
                self._is_open = True

    def _stretch_ended(self, source: Source, stretch: Stretch) -> None:
        own = [each for each in self._executions if self._devices.known[each[0]] is source]
        self._executions = [each for each in self._executions if self._devices.known[each[0]] is not source]
        first = stretch.before.allocations
        for device, line, before, after in own if own and (levels := stretch.levels()) else ():
            if levels and before.allocations >= first:
                during = levels[before.allocations - first : after.allocations - first]
                line.totals[device].add_peak(max(before.current, *during, after.current) - before.current)
                self.changed.add(line)

    def close(self) -> None:
        self._is_spent = False
        if self._is_open:
            with self.budget.spending():
                history, self._is_open = self._devices.history, False
                if self._executions:
                    history.cut()
                self._executions.clear()
                history.stretch_ended.forget(self._stretch_ended)
                history.close(self)
