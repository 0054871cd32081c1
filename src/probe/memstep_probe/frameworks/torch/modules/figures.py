"""Works out what a step has shown of one device: a `ModuleMemory`, as src/model/modules.ts describes it."""

import os
from collections import Counter, defaultdict
from typing import NamedTuple

from ....runtime import records
from ....runtime.records import Record
from ....runtime.usercode import Place, absolute
from .census import Census, Claim
from .step import FIRST_TRAIL, Step
from .tree import Node

_SAVED = "savedForBackward"
_LEAST_SAVED_ELSEWHERE = 1 << 20  # A model on a GPU saves a few seeds on the CPU, and may offload much more.
_BETWEEN_LOOKS = "Memory was seen only before backward and after the update, so a higher point between is missed."
_OPAQUE = "Compiled code does not call its modules. What it saves goes to the module around it, and not to those in it."
_NO_UPDATE = "No optimizer had stepped, so gradients are among the temporaries, or other."
_TOO_DEEP = "The graph was too deep to follow to its start. What its oldest part saves is among the temporaries."


class _Peak(NamedTuple):
    level: int
    point: int | None
    """None where it is not on the trail."""
    claims: list[Claim]


def _place(place: Place | None) -> Record | None:
    if place is None or place[0].startswith("<"):
        return None
    return {"file": os.path.abspath(absolute(place[0])), "line": place[1]}


class DeviceFigures:
    def __init__(self, step: Step, index: int, has_compiled: bool) -> None:
        self._step, self._trail, self._scale = step, step.trails[index], FIRST_TRAIL + index
        self._censuses = [each[index] for each in step.censuses]
        self._levels = self._trail.levels()
        self._is_opaque = has_compiled or step.tree.has_scripts or not (step.calls and step.knows_ages)
        for census in self._censuses:
            self._set_inputs_apart(census)
        self.peak = self._find_peak()
        self.rise = self.peak.level - self._levels[0]

    def _is_on_trail(self, point: int) -> bool:
        return self._trail.source.gauge is not None and point <= len(self._trail)

    def _set_inputs_apart(self, census: Census) -> None:
        """What is saved, but was there before the forward pass, costs that pass nothing."""
        saved = [address for address, claims in census.claims.items() if claims[0].role == _SAVED]
        if saved and self._step.begins_with_a_call and self._is_on_trail(census.point):
            for address in set(saved) - self._trail.changed_between(0, census.point):
                census.claims[address] = [Claim("inputs", None, census.claims[address][0].size)]

    def _find_peak(self) -> _Peak:
        level, fullest = max(self._levels), max(self._censuses, key=lambda census: census.level)
        if not self._trail.is_whole and fullest.level >= level:
            own = (claims for address, claims in fullest.claims.items() if address not in fullest.foreign)
            return _Peak(fullest.level, None, [claim for claims in own for claim in claims])
        point, alive = self._levels.index(level), dict[int, list[Claim]]()
        for census in self._censuses:
            if self._is_on_trail(census.point):
                lasting = census.claims.keys() - census.foreign - self._trail.changed_between(point, census.point)
                if self._backward_ended_between(census.point, point):  # What is left of the graph are outputs.
                    lasting = {address for address in lasting if census.claims[address][0].role != _SAVED}
                alive = {address: census.claims[address] for address in lasting} | alive
        running_at = self._step.running_at(self._scale)
        temporaries = [
            Claim("temporaries", running_at(made), size)
            for address, (made, size) in self._trail.made_and_alive(point).items()
            if address not in alive
        ]
        return _Peak(level, point, [claim for claims in alive.values() for claim in claims] + temporaries)

    def _backward_ended_between(self, first: int, last: int) -> bool:
        scale = self._scale
        return any(first <= start[scale] and end and end[0][scale] < last for start, *end in self._step.backwards)

    def _phase(self) -> str | None:
        step, point, scale = self._step, self.peak.point, self._scale
        if point is None:
            return None
        if any(marks[0][scale] < point <= marks[-1][scale] for marks in step.backwards):
            return "backward"
        if step.backwards and point > step.backwards[0][0][scale]:
            later = [marks[0][scale] for marks in step.backwards if point <= marks[0][scale]]
            if any(point <= update[scale] <= min(later, default=update[scale]) for update in step.updates):
                return "update"
            return "forward" if later else None
        is_in_a_call = any(call.marks[0][scale] < point <= call.marks[-1][scale] for call in step.calls)
        return "forward" if step.backwards or is_in_a_call else None

    def _rises(self) -> dict[Node, int]:
        rises: dict[Node, int] = {}
        for call in self._step.calls:
            node, start = self._step.tree.by_id.get(call.module), call.marks[0][self._scale]
            end = call.marks[1][self._scale] if len(call.marks) > 1 else len(self._trail)
            if node and self._is_on_trail(max(start, end)):
                rises[node] = max(rises.get(node, 0), max(self._levels[start : end + 1]) - self._levels[start])
        return rises

    def _missing(self) -> list[str]:
        step = self._step
        ends = [*step.updates, *(marks[-1] for marks in step.backwards)]
        is_seen = self._trail.is_whole or (ends and all(self._is_on_trail(mark[self._scale]) for mark in ends))
        reasons = {
            _BETWEEN_LOOKS: not is_seen,
            _OPAQUE: self._is_opaque and step.backwards and step.tree.by_id,
            _NO_UPDATE: step.backwards and not step.knows_gradients,
            _TOO_DEEP: not step.graph_is_whole,
        }
        return [reason for reason, holds in reasons.items() if holds]

    def record(self) -> Record | None:
        """None for a device on which the models have nothing."""
        step, tree = self._step, self._step.tree
        parameters: dict[Node | None, int] = {}
        for census in self._censuses:  # The last is after FSDP has sharded them again, and lazy ones have been made.
            parameters |= census.by_node("parameters")
        saved = max((census.by_node(_SAVED) for census in self._censuses), key=Counter.total)
        if not parameters and saved.total() < _LEAST_SAVED_ELSEWHERE:
            return None
        totals: defaultdict[Node | None, Counter[str]] = defaultdict(Counter)
        figures = (
            *self.peak.claims,
            *(Claim("parameterBytes", *each) for each in parameters.items()),
            *(Claim("savedBytes", *each) for each in saved.items()),
            *(Claim("ran", tree.by_id.get(module), 1) for module in step.called_at),
        )
        for name, node, size in figures:
            for each in (None, *(node.lineage() if node else ())):
                totals[each][name] += size
        whole = totals.pop(None)
        whole["other"] = max(0, self.peak.level - sum(claim.size for claim in self.peak.claims))
        # A model on another device has no rows here, though it ran.
        used = {node for node, own in totals.items() if node and not node.parent and own.total() > own["ran"]}
        order = {node: node.lineage() for node in tree.by_id.values() if node in totals and node.lineage()[0] in used}
        nodes = sorted(order, key=lambda node: len(order[node]))
        return {
            "device": self._trail.source.name,
            **records.rank(),
            "trains": bool(step.backwards),
            "peakBytes": self.peak.level,
            "phase": self._phase(),
            "savedBytes": whole["savedBytes"],
            "atPeak": _at_peak(whole),
            "modules": self._modules(nodes, totals),
            "missing": self._missing(),
        }

    def _modules(self, nodes: list[Node], totals: dict[Node | None, Counter[str]]) -> list[Record]:
        step, rises = self._step, self._rises()
        names, indexes = step.tree.names(nodes), {node: index for index, node in enumerate(nodes)}
        called_at = {step.tree.by_id.get(module): place for module, place in reversed(step.called_at.items())}
        return [
            {
                "name": names[node],
                "type": node.type,
                "parent": node.parent and indexes[node.parent],
                "place": _place(node.place or called_at.get(node)),
                "parameterBytes": (own := totals[node])["parameterBytes"],
                "savedBytes": own["savedBytes"] or (None if self._is_opaque and not own["ran"] else 0),
                "peakBytes": rises.get(node),
                "atPeak": _at_peak(own),
            }
            for node in nodes
        ]


def _at_peak(totals: Counter[str]) -> dict[str, int]:
    return {name: size for name, size in totals.items() if size and name not in ("parameterBytes", "savedBytes", "ran")}
