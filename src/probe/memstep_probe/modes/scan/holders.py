"""Turns blocks into holders, each with a name, a bound and a fix, and no reference to the program's objects."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median_low
from types import FrameType
from typing import Any

from ...advice.bounds import bound_of
from ...advice.fixes import Kept, fix_for
from ...advice.keeping import autocast_around, cycle_inside_autograd, keeping_statement, reset_ahead
from ...advice.statements import Statements
from ...heap.growing import GrowthWatcher
from ...heap.kinds import Step, families, family_of, is_array, is_scalar, visible_bytes
from ...heap.names import name_in, steps_of, text_of
from ...heap.search import Graph, Heap, Root, looking
from ...heap.tree import Branch, build_tree, growing_objects
from ...ledger.ledger import Block
from ...runtime.frames import variables
from ...runtime.objects import attributes, measure_of, module_of
from ...runtime.records import Record
from ...runtime.usercode import Place, is_user, is_user_module, place_record
from ...ticks.loop import Loop

Suspects = dict[int, tuple[str, Block]]
"""By address, with the device's name."""

_MAX_HOLDERS = 40
_NOT_A_LIBRARY = {"builtins", "collections", "types"}


@dataclass
class Holder:
    """`text` is None for the blocks that no Python object leads to."""

    shares: list[Record]
    allocated_at: Place | None
    rates: dict[str, float]
    text: str | None = None
    growing: str | None = None
    names: list[str] = field(default_factory=list)
    library: str | None = None
    bound: Record | None = None
    kept: Kept | None = None
    is_user_variable: bool = False
    is_on_a_tensor: bool = False

    def record(self, statements: Statements, watcher: GrowthWatcher, loop: Loop) -> Record:
        """Asked for anew at each report, since the holder may have been seen to grow in the meantime."""
        seen_at = watcher.grew_at.get(self.growing or "")
        statement = next((each for each in statements.ran() if each.place == seen_at), None)
        statement = statement or keeping_statement(self.names, self.allocated_at, statements)
        fix = fix_for(statement, self.kept) if statement and self.kept else None
        if fix is None and self.is_on_a_tensor and not (self.growing or "").endswith("_hooks"):
            fix = {"kind": "resetAttribute", "edit": None}
        if self.text is None and (cycle := cycle_inside_autograd(statements)):
            fix, statement = {"kind": cycle[0], "edit": None}, cycle[1]
        elif self.text is None and (block := autocast_around(loop.place)):
            fix, statement = {"kind": "autocast", "edit": None}, block
        carried = statements.is_carried(self.names[0]) if self.names else False
        if carried is None:  # A library's own state, replaced by the very line that calls it.
            carried = self.is_user_variable and statement is not None and statement.place == self.allocated_at
        outer = {each.place: each.site.last_line if each.site else 0 for each in loop.outer}
        return {
            "text": self.text,
            "growing": self.growing,
            "library": self.library,
            "through": self.kept and ("graph" if self.kept.has_graph else "view" if self.kept.is_small_view else None),
            "keptAt": place_record(seen_at or (statement.place if statement else None)),
            "resetAt": place_record(reset_ahead(self.names[:2], loop.place, outer, statements)),
            "carried": carried or self.growing in watcher.only_grew,
            "bound": self.bound,
            "fix": fix,
            "shares": self.shares,
            "rates": self.rates,
        }


def _shares(
    addresses: list[int], suspects: Suspects, old: range
) -> tuple[list[Record], Place | None, dict[str, float]]:
    """A record for each device and line, the line that has most, and each device's rate."""
    by_line: defaultdict[tuple[str, Place | None], list[Block]] = defaultdict(list)
    sizes: Counter[Place | None] = Counter()
    for device, block in map(suspects.__getitem__, addresses):
        by_line[device, block.origin.place].append(block)
        sizes[block.origin.place] += block.size
    shares = [
        {
            "device": device,
            "place": place_record(place),
            "oldBytes": sum(block.size for block in blocks if block.origin.iteration in old),
            "allBytes": sum(block.size for block in blocks),
            "iterations": len({block.origin.iteration for block in blocks}),
            "firstIteration": min(block.origin.iteration for block in blocks),
        }
        for (device, place), blocks in by_line.items()
    ]
    return shares, max(filter(None, sizes), key=sizes.__getitem__, default=None), _rates(by_line, old)


def _rates(by_line: dict[tuple[str, Place | None], list[Block]], old: range) -> dict[str, float]:
    """Bytes per iteration, from the iterations in which the survivors were allocated."""
    births: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for (device, _), blocks in by_line.items():
        for size, origin in blocks:
            if origin.iteration in old:
                births[device][origin.iteration] += size
    return {device: _rate(sizes) for device, sizes in births.items() if len(sizes) > 2}


def _rate(sizes: Counter[int]) -> float:
    """As `rateOf` in src/analysis/scan/trend.ts: exact when nearly every iteration adds the same, and else the mean."""
    later = [sizes[iteration] for iteration in range(min(sizes) + 1, max(sizes) + 1)]
    median = median_low(later)
    is_steady = median > 0 and len(later) > 4 and later.count(median) >= 0.95 * len(later) - 1
    return median if is_steady else sum(later) / len(later)


def _is_attribute_of_a_tensor(owners: list[Step]) -> bool:
    """Takes the steps that lead to an object."""
    if len(owners) > 1 and is_array(owners[-2].value):
        return attributes(owners[-2].value).get("__dict__") is owners[-1].value
    return False


def _library_of(root: Root, steps: list[Step]) -> str | None:
    """The package of the last object on the way that is no plain container."""
    for step in reversed(steps):
        module = module_of(type(step.value))
        if type(step.value) is not Graph and not is_array(step.value) and module not in _NOT_A_LIBRARY:
            return None if is_user_module(module) else module.partition(".")[0].lstrip("_")
    return root.library


class _Explainer:
    def __init__(
        self, heap: Heap, suspects: Suspects, frames: list[FrameType], statements: Statements, watcher: GrowthWatcher
    ) -> None:
        self.heap, self.suspects, self.statements, self.watcher = heap, suspects, statements, watcher
        self.variables: dict[str, Any] = {}
        self.bounded: list[Any] = []
        for frame in reversed([frame for frame in frames if is_user(frame)]):
            self.variables |= frame.f_globals | variables(frame)

    def holder(self, branch: Branch, old: range) -> Holder:
        below = branch.typical_path()
        path = self.heap.path_to(below[-1].value)
        collecting = {id(each.value): each for each in below if each.collects}
        varying = {id(each.value) for each in below if each.collects or len(each.children) > 2}
        steps = steps_of(path, varying)
        top = len(steps) - len(below)
        # Of nested containers, the innermost that has entries of several iterations is the one that is added to.
        grower = max((index for index, step in enumerate(steps) if id(step.value) in collecting), default=top)
        if type(steps[grower].value) is Graph:
            grower = top
        names = [name for step in (*steps[grower::-1], *steps[grower + 1 :]) if (name := name_in(step.label))]
        names = [name for name in names if name != "grad_fn"]
        addresses = [address for each in branch.descendants() for address in each.addresses]
        holder = Holder(*_shares(addresses, self.suspects, old), text_of(steps), text_of(steps[: grower + 1]), names)
        holder.is_user_variable = path[0].library is None and not path[0].anonymous
        holder.is_on_a_tensor = _is_attribute_of_a_tensor(steps[:grower])
        # Any code may have added such an attribute.
        holder.library = None if holder.is_on_a_tensor else _library_of(path[0], steps[:grower])
        known = (bound for each in families if (bound := each.bound(steps, grower, self.suspects)))
        holder.bound = next(known, None) or self._bound(steps, collecting, below[-1])
        holder.kept = self._kept(steps, grower, names, below[-1])
        self.watcher.watch(holder.growing or "", steps[grower].value)
        return holder

    def _kept(self, steps: list[Step], grower: int, names: list[str], leaf: Branch) -> Kept | None:
        last = max((index for index, step in enumerate(steps) if is_array(step.value)), default=None)
        if last is None:
            return None
        tensor = steps[last].value
        has_graph = type(leaf.value) is Graph
        storage_bytes = leaf.size - sum(child.size for child in leaf.children)
        named = max(index for index, step in enumerate(steps[: grower + 1]) if index == 0 or name_in(step.label))
        entry = grower + 1 if grower < last else named if type(steps[named].value) is tuple else last
        return Kept(
            name=names[0] if names else None,
            keys=[step.label for step in steps[entry + 1 : last + 1]],
            has_graph=has_graph,
            is_scalar=is_scalar(tensor),
            is_small_view=not has_graph and 2 * visible_bytes(tensor) + 512 <= storage_bytes,
        )

    def _bound(self, steps: list[Step], collecting: dict[int, Branch], leaf: Branch) -> Record | None:
        for index, (_, value) in enumerate(steps):
            branch = collecting.get(id(value))
            is_grown_tensor = not collecting and value is leaf.value and is_array(value)
            if not branch and not is_grown_tensor:
                continue
            name = next(filter(None, (name_in(step.label) for step in steps[index::-1])), None)
            owner = next((step.value for step in steps[:index][::-1] if type(step.value) is not dict), None)
            bound = bound_of(value, name, owner, self.variables, self.statements)
            if bound is None:
                continue
            if branch:
                measure = measure_of(value)
                length = measure(value) if measure else len(branch.children)
                # A cache's keys and results are separate children.
                entry_bytes = median_low(child.size for child in branch.children) * max(
                    1, round(len(branch.children) / max(1, length))
                )
                length = min(length, len(branch.children)) if type(value) is list else length
            else:
                length = next(iter(family_of(value).shape(value) or ()), 1)
                entry_bytes = visible_bytes(value) // max(1, length)
            if length <= bound.entries * 2:
                self.bounded.append(value)
                return {"entries": bound.entries, "bytes": entry_bytes * bound.entries, "reason": bound.reason}
        return None


def _lacks_holders(heap: Heap, suspects: Suspects, old: range) -> bool:
    """A tenth may go unfound: an autograd node can hide what it saved."""
    wanted = [address for address, (_, block) in suspects.items() if block.origin.iteration in old] or list(suspects)
    by_line = Counter(suspects[address][1].origin.place for address in wanted)
    missing = Counter(suspects[address][1].origin.place for address in wanted if address not in heap.owners)
    return any(count * 10 > by_line[place] for place, count in missing.items())


def find_holders(
    suspects: Suspects,
    frames: list[FrameType],
    old: range,
    statements: Statements,
    all_objects: Callable[[], list[object]],
    watcher: GrowthWatcher,
) -> list[Holder]:
    """`old` are the iterations, past the warm-up, whose blocks have had time to be freed."""

    def search(avoiding: list[Any]) -> Heap:
        heap = Heap(suspects, frames, lambda name: bool(statements.is_carried(name)), puts_off_large=True)
        heap.avoid(avoiding)
        heap.search_user_variables()
        if _lacks_holders(heap, suspects, old):
            heap.search_large_containers()
        for address in suspects if heap.cut_graphs else ():  # What lies deeper in a graph than a search may go.
            heap.owners.setdefault(address, heap.cut_graphs[0])
        return heap

    def explain(heap: Heap) -> tuple[list[Holder], list[Any]]:
        roots = build_tree(heap, {address: (b.size, b.origin.iteration) for address, (_, b) in suspects.items()})
        branches = [each for root in roots for each in growing_objects(root) if each.span or not root.value.anonymous]
        branches.sort(key=lambda branch: (-bool(branch.span), -branch.size))
        explainer = _Explainer(heap, suspects, frames, statements, watcher)
        holders = [explainer.holder(branch, old) for branch in branches[:_MAX_HOLDERS]]
        held = {address for branch in branches for each in branch.descendants() for address in each.addresses}
        unheld = [address for address in suspects if address not in held]
        return [*holders, Holder(*_shares(unheld, suspects, old))] if unheld else holders, explainer.bounded

    with looking():
        heap = search(avoiding=[])
        if _lacks_holders(heap, suspects, old):
            heap.search_libraries()
        if _lacks_holders(heap, suspects, old):
            heap.search_objects(all_objects())
        holders, bounded = explain(heap)
        # A bounded window onto an unbounded list must not pass for the holder.
        if bounded and not _lacks_holders(without := search(avoiding=bounded), suspects, old):
            holders, _ = explain(without)
        return holders
