"""Gathers what one step does: from a model's call, through backward and the update, to the next such call."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import get_ident
from types import FrameType, MethodType
from typing import Any
from weakref import WeakValueDictionary, ref

from ....heap.search import looking
from ....ledger.source import Source
from ....ledger.trail import Trail
from ....runtime.frames import release_locals
from ....runtime.guard import calling_when_dropped
from ....runtime.usercode import Place
from .census import Census, CensusTaker
from .nearby import Named, find_nearby
from .saved import saved_since
from .tree import ModuleTree, Node, calling_place, common_ancestor

Mark = tuple[int, ...]
"""A moment: its order, the number of autograd's next node, and then the point on each trail."""
ORDER, AGE, FIRST_TRAIL = range(3)

_CALLS_BETWEEN_READINGS = 16


@dataclass(slots=True, eq=False)
class Call:
    module: int
    caller: "Call | None"
    marks: list[Mark]
    """Its start, and its end once it has one."""
    ending: object
    is_in_a_function: bool
    """Inside a custom autograd function, such as a reentrant checkpoint, whose node was made just before."""


class Acquaintances:
    """The models and optimizers that have been at hand before, while they live."""

    def __init__(self) -> None:
        self.modules: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self.optimizers: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self.has_updated = False
        """Before that, a gradient has no Python object, and reading it would make one that lasts."""


class Step:
    def __init__(self, sources: list[Source], known: Acquaintances, begins_with_a_call: bool) -> None:
        self.thread = get_ident()
        self.begins_with_a_call = begins_with_a_call
        self.trails = [Trail(source) for source in sources]
        self.tree = ModuleTree()
        self.calls: list[Call] = []
        self.recomputations: list[Call] = []
        """The calls that a checkpoint makes again in backward."""
        self.called_at: dict[int, Place | None] = {}
        self.censuses: list[list[Census]] = []
        """At each look, one for each trail."""
        self.backwards: list[list[Mark]] = []
        """As a call's marks."""
        self.updates: list[Mark] = []
        self.keeps_graph = False
        self.graph_is_whole = True
        self._known = known
        self._running: Call | None = None
        self._has_forward_gradients = getattr(sys.modules["torch"]._C, "_is_fwd_grad_enabled", lambda: True)
        # All in C. What a weak reference's callback raises is lost, so a signal's handler must not run in one.
        next_age = getattr(sys.modules["torch"]._C._autograd, "_get_sequence_nr", None)
        self.knows_ages = next_age is not None
        self._clock = zip(count(), iter(next_age or int, None), *(each.points() for each in self.trails), strict=False)
        self._oldest = next(self._clock)[AGE] if begins_with_a_call else 0

    @property
    def running(self) -> Call | None:
        while self._running and len(self._running.marks) > 1:
            self._running = self._running.caller
        return self._running

    @property
    def knows_gradients(self) -> bool:
        return self._known.has_updated

    @property
    def is_in_backward(self) -> bool:
        return bool(self.backwards) and len(self.backwards[-1]) == 1

    def _enter(self, method: MethodType) -> Call:
        marks = [next(self._clock)]
        ending = ref(method, partial(next, map(marks.append, self._clock)))
        self._running = Call(id(method.__self__), self.running, marks, ending, not self._has_forward_gradients())
        return self._running

    def call_began(self, method: MethodType, frame: FrameType) -> None:
        call = self._enter(method)
        self.calls.append(call)
        if call.module not in self.called_at:
            self.called_at[call.module] = calling_place(frame)
        if not len(self.calls) % _CALLS_BETWEEN_READINGS:
            self._catch_up()

    def recomputation_began(self, method: MethodType) -> None:
        self.recomputations.append(self._enter(method))

    def backward_began(self, frame: FrameType) -> None:
        """Takes the frame of `backward` or `grad`, whose variables are dropped as it returns."""
        marks = [next(self._clock)]
        self.backwards.append(marks)
        frame.f_locals["memstep's mark"] = calling_when_dropped(next, map(marks.append, self._clock))
        release_locals(frame)

    def updated(self) -> None:
        self.updates.append(next(self._clock))

    def _catch_up(self) -> None:
        for trail in self.trails:
            trail.catch_up()

    def node_of(self, call: Call | None) -> Node | None:
        """A module that is made for one call, and has no parent, counts as its caller."""
        while call and call.module not in self.tree.by_id:
            call = call.caller
        return self.tree.by_id[call.module] if call else None

    def running_at(self, scale: int) -> Callable[[int], Node | None]:
        """Tells the innermost module that ran at a value of one part of a mark."""
        # Each thread numbers its own nodes, and backward may have a thread to itself.
        calls = self.calls if scale == AGE else self.calls + self.recomputations
        changes = [
            (mark, owner) for call in calls for mark, owner in zip(call.marks, (call, call.caller), strict=False)
        ]
        changes.sort(key=lambda change: change[0][ORDER])
        values, owners = [mark[scale] for mark, _ in changes], [None, *(owner for _, owner in changes)]
        return lambda value: self.node_of(owners[bisect_right(values, value)])

    def look(self, frames: list[FrameType], at_graph: bool = False) -> None:
        with looking():
            self._catch_up()
            points = next(self._clock)[FIRST_TRAIL:]
            censuses = [Census(point, trail.level()) for point, trail in zip(points, self.trails, strict=True)]
            by_device = {trail.source.name: each for trail, each in zip(self.trails, censuses, strict=True)}
            taker = CensusTaker(by_device, self.knows_gradients)
            nearby, known = find_nearby(frames), self._known
            known.modules.update((id(module), module) for _, module in nearby.modules)
            known.optimizers.update((id(each), each) for each in nearby.optimizers)
            earlier: list[Named] = [(None, module) for module in known.modules.values()]
            taker.claim_modules(self.tree.add(nearby.modules + earlier))
            for optimizer in list(known.optimizers.values()):
                taker.claim_optimizer(optimizer)
            if at_graph:
                self._claim_saved(taker, nearby.tensors)
            for trail, census in zip(self.trails, censuses, strict=True):
                census.check_against(trail.source)
            self.censuses.append(censuses)

    def _claim_saved(self, taker: CensusTaker, ends: list[Any]) -> None:
        found, is_whole = saved_since(ends, self._oldest)
        self.graph_is_whole &= is_whole
        running_at = self.running_at(AGE) if self.knows_ages else lambda age: None
        called_by: defaultdict[int, list[Node | None]] = defaultdict(list)
        for call in self.calls:
            if call.is_in_a_function:
                called_by[call.marks[0][AGE] - 1].append(self.node_of(call))
        for saved in found:
            node = common_ancestor(map(running_at, saved.ages))
            # One node may stand for a whole module: the one that it calls, or whose parameters it takes.
            parts = [taker.owners[id(each)] for each in saved.parameters if id(each) in taker.owners]
            inner = common_ancestor(parts or called_by.get(saved.ages[0], ())) if saved.is_custom else None
            if inner and (node is None or node in inner.lineage()):
                node = inner
            for tensor in saved.tensors:
                taker.claim(tensor, "savedForBackward", node, is_whole=True)
