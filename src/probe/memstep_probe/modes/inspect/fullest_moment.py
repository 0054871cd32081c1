"""What was alive at the fullest moment of one iteration, by role and line."""

import sys
from collections import Counter
from dataclasses import dataclass
from types import FrameType

from ...advice.hints import calls_backward
from ...heap.search import looking
from ...ledger.history import Stretch
from ...ledger.ledger import BEFORE_WATCHING, Block, Ledger, Origin, Stamp
from ...ledger.ledgers import Ledgers
from ...ledger.source import Source
from ...lines.sites import Site
from ...runtime.frames import stack
from ...runtime.records import Record
from ...runtime.usercode import Place, place_record
from .inspector import Key
from .inventory import can_take_inventory, take_inventory

_SHARE_WORTH_AN_INVENTORY = 0.01


@dataclass
class _Moment:
    level: int
    place: Place | None
    blocks: dict[int, Block]


def _alive_within_line(before: dict[int, Block], stretch: Stretch, count: int, stamp: Stamp) -> dict[int, Block]:
    """The blocks just after the line's first `count` allocations."""
    blocks, origin = dict(before), Origin(stamp)
    temporary = Origin(stamp._replace(serial=BEFORE_WATCHING))  # It must not take the role of a later block.
    for address, size in stretch.entries:
        if count and size:
            blocks[address] = Block(size, origin)
            count -= 1
        elif count:
            blocks.pop(address, None)
        elif not size and address in blocks and blocks[address].origin is origin:
            blocks[address] = Block(blocks[address].size, temporary)
    return blocks


class FullestMoment:
    """Follows from now until `finish`. Roles come from inventories around the backward pass, and at both ends."""

    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers = ledgers
        self._highest: dict[str, _Moment] = {}
        self._seen_within_lines: dict[str, bool] = {}
        self._roles: dict[Key, str] = {}
        self._blocks: dict[Source, dict[int, Block]] = {}
        self._allocations: dict[Source, int] = {}
        self._stretches: dict[Source, Stretch] = {}
        self._ended: Place | None = None
        ledgers.open(self)
        ledgers.devices.history.open(self, needs_levels=True)
        self._look(ledgers.follower.running, None)
        self._listen(True)

    def _listen(self, wanted: bool) -> None:
        self._ledgers.follower.line_ended.listen(self._line_ended, wanted)
        self._ledgers.follower.site_reached.listen(self._site_reached, wanted)
        self._ledgers.devices.history.stretch_ended.listen(self._stretches.__setitem__, wanted)

    def _site_reached(self, site: Site, frame: FrameType) -> None:
        self._look(self._ended, self._ledgers.follower.running)

    def _line_ended(self, place: Place | None) -> None:
        self._ended = place

    def _look(self, ended: Place | None, begins: Place | None) -> None:
        stamp = Stamp(ended, 0, self._ledgers.serial)
        ledgers = self._ledgers.update(ended)
        for ledger in ledgers:
            source, blocks = ledger.source, ledger.blocks()
            if source.has_history and source in self._blocks:
                self._look_within_line(source, stamp)
            if self._is_highest(source, level := source.allocated()):
                self._highest[source.name] = _Moment(level, ended, blocks)
            self._blocks[source], self._allocations[source] = blocks, source.allocations()
        if begins is None or any(place and calls_backward(place) for place in (ended, begins)):
            self._learn_roles(ledgers)

    def _is_highest(self, source: Source, level: int) -> bool:
        highest = self._highest.get(source.name)
        return level > (highest.level if highest else 0)

    def _look_within_line(self, source: Source, stamp: Stamp) -> None:
        stretch, count = self._stretches.pop(source, None), source.allocations() - self._allocations[source]
        levels = (stretch and count and stretch.levels()) or []
        self._seen_within_lines[source.name] = self._seen_within_lines.get(source.name, True) and len(levels) == count
        if stretch and levels and len(levels) == count and self._is_highest(source, level := max(levels)):
            blocks = _alive_within_line(self._blocks[source], stretch, levels.index(level) + 1, stamp)
            self._highest[source.name] = _Moment(level, stamp.place, blocks)

    def _learn_roles(self, ledgers: list[Ledger]) -> None:
        def lacks_much(ledger: Ledger) -> bool:
            new = (b.size for address, b in ledger.blocks().items() if (address, b.origin.serial) not in self._roles)
            return sum(new) > _SHARE_WORTH_AN_INVENTORY * ledger.source.allocated()

        if can_take_inventory() and any(map(lacks_much, ledgers)):
            with looking():
                found = take_inventory(ledgers, list(stack(sys._getframe(1))))
                for device in found.devices:
                    for address, block in device.ledger.blocks().items():
                        if self._roles.get(key := (address, block.origin.serial), "other") == "other":
                            self._roles[key] = device.role_of(address)

    def _record(self, device: str, highest: _Moment) -> Record:
        sizes, counts = Counter[tuple[str, Place | None]](), Counter[tuple[str, Place | None]]()
        for address, (size, origin) in highest.blocks.items():
            share = self._roles.get((address, origin.serial), "other"), origin.place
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
        self._ledgers.line_ended(running := self._ledgers.follower.running)
        self._look(running, None)
        return [self._record(device, highest) for device, highest in self._highest.items()]

    def close(self) -> None:
        self._listen(False)
        self._ledgers.devices.history.close(self)
        self._ledgers.close(self)
