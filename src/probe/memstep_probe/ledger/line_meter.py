"""Charges each change of memory to the statement that was running, and to the statements that called it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from operator import add, sub
from types import CodeType, FrameType
from typing import Any

from ..lines.places import place_of
from ..lines.sites import Moment, Site
from ..runtime.budgets import STEPS_FOR_A_READING, effort
from ..runtime.events import Event
from ..runtime.frames import CAN_BE_SUSPENDED, stack
from ..runtime.usercode import Place, followed_frames, is_library, is_user, user_frames
from . import threads
from .devices import Devices
from .line_peaks import LinePeaks
from .line_totals import Line, Total
from .source import Counters, peak_between


@dataclass(slots=True, eq=False)
class Execution:
    """One run of a statement, or what is left of one after `yield` or `await`."""

    line: Line
    frame_id: int
    code: CodeType
    is_new: bool
    counters: list[Any]
    own: list[int]
    called: list[int]
    spoiled: bool = False
    caused_a_stop: bool = False
    lent: list[int] | None = None
    """The part of `called` that is a library's lines' own. A line of the user's counts it as its own."""

    @property
    def in_library(self) -> bool:
        return is_library(self.line.place[0])

    def lend_to(self, caller: "Execution") -> None:
        caller.lent = caller.lent or []
        _add(caller.lent, self.own)
        _add(caller.lent, self.lent or [])


@dataclass(slots=True, eq=False)
class _Thread:
    is_native: bool
    executions: list[Execution] = field(default_factory=list)
    was_blocked: bool = False

    def may_have_allocated(self, ident: int, is_current: bool, only_waits: Callable[[Place], bool]) -> bool:
        """Since the last event. A thread that was blocked then and is now has done nothing."""
        was_blocked, self.was_blocked = self.was_blocked, not is_current and threads.is_blocked(ident)
        if not self.executions or (was_blocked and self.was_blocked):
            return False
        return not only_waits(self.executions[-1].line.place)


def _add(into: list[int], changes: list[int]) -> None:
    if not into:
        into += changes
    elif len(into) == len(changes):
        into[:] = map(add, into, changes)
    else:
        into[:] = map(sum, zip_longest(into, changes, fillvalue=0))


class LineMeter:
    def __init__(self, devices: Devices, peaks: LinePeaks, only_waits: Callable[[Place], bool]) -> None:
        self._only_waits = only_waits
        self._devices = devices
        self._peaks = peaks
        self._threads: dict[int, _Thread] = {}
        self._counters: list[Any] = []
        self.lines: dict[Place, Line] = {}
        self.changed: set[Line] = set()
        self.levels: list[int] = []
        """Each device's allocated bytes at the latest event."""
        self.highest: list[int] = []
        self.line_finished: Event[Execution, list[int]] = Event()
        self._has_counters = False

    def _read(self) -> list[int] | None:
        """Returns the change since the last reading, if there is one. Plain loops are quickest for so few devices."""
        counters: list[Any] = []
        levels = []
        for source in self._devices.in_use():
            if read := source.line_counters():
                self._has_counters = True
                counters.append(read)
                levels.append(read[0])
            else:
                counters.append(None)
                levels.append(source.allocated())
        earlier, self._counters = self.levels, counters
        if levels == earlier:
            return None
        self.levels, highest = levels, self.highest
        if len(highest) < len(levels) or len(earlier) < len(levels):
            earlier = [*earlier, *[0] * (len(levels) - len(earlier))]
            highest += [0] * (len(levels) - len(highest))
        for index, level in enumerate(levels):
            if level > highest[index]:
                highest[index] = level
        return list(map(sub, levels, earlier))

    def _thread(self) -> _Thread:
        ident = threading.get_ident()
        thread = self._threads.get(ident)
        if thread is None:
            self._threads = {key: each for key, each in self._threads.items() if each.executions}
            thread = self._threads[ident] = _Thread(threads.is_native(ident))
        return thread

    def _charge(self, thread: _Thread, changes: list[int] | None) -> None:
        """When two threads can have made a change, it spoils their executions, which are then left unmeasured."""
        suspects = [thread] if thread.executions else []
        if len(self._threads) > 1:
            active = [
                each
                for key, each in self._threads.items()
                if each.may_have_allocated(key, each is thread, self._only_waits)
            ]
            suspects = active or suspects
        if not changes or not suspects:
            return
        # A native thread works for the thread that waits for it.
        native = [each for each in suspects if each.is_native]
        if len(suspects) - bool(native) > 1:
            for execution in (execution for each in suspects for execution in each.executions):
                execution.spoiled = True
        for each in suspects:
            running = each.executions[-1]
            _add(running.called if native and not each.is_native else running.own, changes)

    def running(self) -> Execution | None:
        executions = self._thread().executions
        return executions[-1] if executions else None

    def event(self, site: Site, frame: FrameType) -> None:
        code = frame.f_code
        if code.co_name == "<lambda>":
            return
        effort.steps += STEPS_FOR_A_READING
        thread, changes = self._thread(), self._read()
        executions = thread.executions
        if len(self._threads) > 1:
            self._charge(thread, changes)
        elif changes and executions:
            _add(executions[-1].own, changes)
        if executions and (executions[-1].frame_id != id(frame) or executions[-1].code is not code):
            self._finish_frames_that_left(executions, frame)
        is_running = bool(executions) and executions[-1].frame_id == id(frame)
        if site.moment is Moment.ENTER:
            if not is_running:
                self._resume(executions, frame)
            return
        if is_running:
            self._finish(executions)
        if self._has_counters:
            self._peaks.keep_open()
        if site.moment is Moment.LINE:
            self._begin(executions, site.place, frame, is_new=True)

    def _begin(self, executions: list[Execution], place: Place, frame: FrameType, is_new: bool) -> None:
        line = self.lines.get(place) or self.lines.setdefault(place, Line(place))
        executions.append(Execution(line, id(frame), frame.f_code, is_new, self._counters, [], []))

    def _resume(self, executions: list[Execution], frame: FrameType) -> None:
        """A coroutine goes on together with those that await it."""
        known = {execution.frame_id for execution in executions}
        resumed: list[FrameType] = []
        for each in user_frames(frame) if is_user(frame) else followed_frames(frame):
            if id(each) in known or (resumed and not each.f_code.co_flags & CAN_BE_SUSPENDED):
                break
            resumed.append(each)
        for each in reversed(resumed):
            self._begin(executions, place_of(each), each, is_new=False)

    def _finish_frames_that_left(self, executions: list[Execution], frame: FrameType) -> None:
        """An exception or an `await` leaves a frame with no event."""
        while executions:
            top = executions[-1]
            for each in stack(frame):
                if id(each) == top.frame_id and each.f_code is top.code:
                    return
            self._finish(executions)

    def _finish(self, executions: list[Execution]) -> None:
        execution = executions.pop()
        line, own, deltas = execution.line, execution.own, execution.called
        if own:
            _add(deltas, own)
        if executions and deltas:
            _add(executions[-1].called, deltas)
        if executions and (own or execution.lent) and execution.in_library:
            execution.lend_to(executions[-1])
        elif execution.lent and not execution.in_library:
            _add(own, execution.lent)
        self.changed.add(line)
        if execution.spoiled:
            line.sampled = True
            return
        line.hits += execution.is_new
        totals = line.totals
        while len(totals) < len(self.levels):
            totals.append(Total())
        for index, delta in enumerate(deltas):
            if delta:
                total = totals[index]
                total.net += delta
                if abs(delta) > abs(total.largest):
                    total.largest = delta
        for index, delta in enumerate(own):
            totals[index].own += delta
        if self._has_counters:
            self._note_peaks(execution)
        for listener in self.line_finished.listeners:
            listener(execution, deltas)

    def _note_peaks(self, execution: Execution) -> None:
        for index, after in enumerate(self._counters):
            if after:
                before = execution.counters[index] if index < len(execution.counters) else Counters()
                total, peak = execution.line.totals[index], peak_between(before, after)
                if peak is None:
                    self._peaks.ask(index, execution.line, before, after)
                else:
                    total.add_peak(peak - before.current)

    def finish_line_before(self, frame: FrameType) -> None:
        """A debugger stops before the next statement's site has reported."""
        running = self.running()
        if running and running.frame_id == id(frame) and running.line.place != place_of(frame):
            self._finish(self._thread().executions)

    def note_stop(self, frame: FrameType) -> None:
        for execution in self._thread().executions:
            execution.caused_a_stop |= execution.frame_id != id(frame)

    def skip(self, charge_callers: bool) -> None:
        """Passes over what has changed since the last event: in unmeasured lines, or at the debugger's hands."""
        changes, running = self._read(), self.running()
        if changes and running and charge_callers:
            _add(running.called, changes)

    def catch_up(self) -> None:
        if changes := self._read():
            self._charge(self._thread(), changes)

    def note_unmeasured(self, site: Site) -> None:
        line = self.lines.get(site.place)
        if line and not line.sampled:
            line.sampled = True
            self.changed.add(line)

    def abandon(self, is_unheard: Callable[[CodeType], bool]) -> None:
        """Drops the executions whose end will not be heard."""
        self.catch_up()
        for thread in self._threads.values():
            executions = thread.executions
            for index in reversed(range(len(executions))):
                execution = executions[index]
                if is_unheard(execution.code):
                    execution.line.sampled = True
                    if index:
                        _add(executions[index - 1].called, execution.own)
                        _add(executions[index - 1].called, execution.called)
                        if execution.in_library:
                            execution.lend_to(executions[index - 1])
                    del executions[index]

    def finish_all(self) -> None:
        """For a program that ends by an exception."""
        self.catch_up()
        executions = self._thread().executions
        while executions:
            self._finish(executions)
