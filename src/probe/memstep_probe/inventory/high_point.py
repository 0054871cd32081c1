"""What was alive at the high point of one iteration, by role and line."""

import sys
from collections import Counter
from dataclasses import dataclass

from ..frames import stack
from ..holders.heap import looking
from ..lines.places import place_record, source_line
from ..lines.sites import Place
from ..memory.cuda import CudaAllocator
from ..memory.history import History, Snapshot
from ..memory.ledger import BEFORE_WATCHING, Block, Ledger, Origin
from ..memory.origins import Origins
from ..memory.peak import Counters, levels_from_history
from ..records import Record
from .inspector import Key
from .survey import can_survey, survey

_SHARE_WORTH_A_SURVEY = 0.01


@dataclass
class _HighPoint:
    level: int
    place: Place | None
    blocks: dict[int, Block]


def _alive_within_line(before: dict[int, Block], events: list[Record], count: int, origin: Origin) -> dict[int, Block]:
    """The blocks just after the line's first `count` allocations."""
    blocks = dict(before)
    for event in events:
        action, address = event["action"], event.get("addr", 0)
        if count and action == "alloc":
            blocks[address] = Block(event["size"], origin)
            count -= 1
        elif count and action == "free_requested":
            blocks.pop(address, None)
        elif action == "free_requested" and address in blocks and blocks[address].origin is origin:
            # A temporary, which must not take the role of a later block at its address.
            blocks[address] = Block(blocks[address].size, Origin(origin.place, BEFORE_WATCHING))
    return blocks


class HighPoints:
    """Follows from now until `finish`. Roles come from surveys around the backward pass, and at both ends."""

    def __init__(self, origins: Origins, history: History) -> None:
        self._origins = origins
        self._history = history
        self._highest: dict[str, _HighPoint] = {}
        self._seen_within_lines: dict[str, bool] = {}
        self._roles: dict[Key, str] = {}
        self._start: Snapshot | None = None
        self._counters: dict[Ledger, Counters] = {}
        self._line_ended(origins.running, None)
        origins.on_line_end = self._line_ended

    def _line_ended(self, ended: Place | None, begins: Place | None) -> None:
        for ledger, before in self._counters.items():
            self._look_within_line(ledger, before, ended)
        ledgers = self._origins.update()
        for ledger in ledgers:
            if self._is_highest(ledger, level := ledger.allocator.allocated()):
                self._highest[ledger.allocator.name] = _HighPoint(level, ended, dict(ledger.blocks))
        if begins is None or any(place and "backward(" in source_line(place) for place in (ended, begins)):
            self._learn_roles(ledgers)
        counters = {
            each: Counters.read(each.allocator) for each in ledgers if isinstance(each.allocator, CudaAllocator)
        }
        if counters != self._counters:
            self._counters, self._start = counters, self._history.snapshot()

    def _is_highest(self, ledger: Ledger, level: int) -> bool:
        highest = self._highest.get(ledger.allocator.name)
        return level > (highest.level if highest else 0)

    def _look_within_line(self, ledger: Ledger, before: Counters, place: Place | None) -> None:
        allocator = ledger.allocator
        assert isinstance(allocator, CudaAllocator)
        after = Counters.read(allocator)
        self._seen_within_lines.setdefault(allocator.name, True)
        if not self._is_highest(ledger, before.current + after.ever_allocated - before.ever_allocated):
            return
        start, end = self._start, self._history.snapshot()
        if start:
            start["device_traces"][allocator.index].clear()  # The history has restarted since.
        levels = start and end and levels_from_history(allocator.index, start, end, before, after)
        if levels is None or end is None:
            self._seen_within_lines[allocator.name] = False
        elif levels and self._is_highest(ledger, level := max(levels)):
            origin, events = Origin(place, self._origins.next_line_number), end["device_traces"][allocator.index]
            blocks = _alive_within_line(ledger.blocks, events, levels.index(level) + 1, origin)
            self._highest[allocator.name] = _HighPoint(level, place, blocks)

    def _learn_roles(self, ledgers: list[Ledger]) -> None:
        def lacks_much(ledger: Ledger) -> bool:
            new = (b.size for address, b in ledger.blocks.items() if (address, b.origin.iteration) not in self._roles)
            return sum(new) > _SHARE_WORTH_A_SURVEY * ledger.allocator.allocated()

        if can_survey() and any(map(lacks_much, ledgers)):
            with looking():
                found = survey(ledgers, list(stack(sys._getframe(1))))
                for device in found.devices:
                    for address, block in device.ledger.blocks.items():
                        if self._roles.get(key := (address, block.origin.iteration), "other") == "other":
                            self._roles[key] = device.role_of(address)

    def _record(self, device: str, highest: _HighPoint) -> Record:
        sizes, counts = Counter[tuple[str, Place | None]](), Counter[tuple[str, Place | None]]()
        for address, (size, origin) in highest.blocks.items():
            share = self._roles.get((address, origin.iteration), "other"), origin.place
            sizes[share] += size
            counts[share] += 1
        sizes["other", None] += highest.level - sizes.total()  # The history has sizes before their rounding.
        return {
            "device": device,
            "peakBytes": highest.level,
            "place": place_record(highest.place),
            "withinLines": self._seen_within_lines.get(device, False),
            "shares": [
                {"role": role, "allocatedAt": place_record(place), "bytes": size, "count": counts[role, place]}
                for (role, place), size in sizes.most_common()
                if size
            ],
        }

    def finish(self) -> list[Record]:
        self._line_ended(self._origins.running, None)
        return [self._record(device, highest) for device, highest in self._highest.items()]

    def close(self) -> None:
        self._origins.on_line_end = None
