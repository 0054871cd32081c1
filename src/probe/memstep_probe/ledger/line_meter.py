"""Charges each change of memory to the statement that was running, and to the statements that called it."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType, FrameType

from ..lines.places import place_of
from ..lines.sites import Moment, Site
from ..runtime.budgets import STEPS_FOR_A_READING, effort
from ..runtime.events import Event
from ..runtime.frames import CAN_BE_SUSPENDED
from ..runtime.garbage import set_callbacks_aside
from ..runtime.traits import gradients_are_off, is_recomputing
from ..runtime.usercode import Place, followed_frames, is_user, user_frames
from . import threads
from .devices import Devices
from .execution import Execution
from .gauge import made_and_alive
from .line_peaks import LinePeaks
from .line_readings import LineReadings, Movement
from .line_totals import Deltas, Line, Phase, Total
from .source import Counters, peak_between

_PHASES = (Phase.OUTSIDE, Phase.IN_LOOP), (Phase.OUTSIDE_WITHOUT_GRADIENTS, Phase.IN_LOOP_WITHOUT_GRADIENTS)
_EXECUTIONS_SEARCHED_FOR_REPLACEMENT = 6
_MOST_SUSPENDED = 1000
_DEEP_RECURSION = 100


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


class LineMeter:
    def __init__(self, devices: Devices, peaks: LinePeaks, only_waits: Callable[[Place], bool]) -> None:
        self._only_waits = only_waits
        self._devices = devices
        self._peaks = peaks
        self._threads: dict[int, _Thread] = {}
        self._suspended: dict[tuple[int, Line], tuple[Execution, list[Deltas]]] = {}
        """By frame and line: an execution that may yet go on, and where it is counted."""
        self.readings = LineReadings(devices)
        self.lines: dict[Place, Line] = {}
        self.changed: set[Line] = set()
        self.line_finished: Event[Execution] = Event()
        self.is_in_loop = False

    def _thread(self) -> _Thread:
        ident = threading.get_ident()
        thread = self._threads.get(ident)
        if thread is None:
            self._threads = {key: each for key, each in self._threads.items() if each.executions}
            thread = self._threads[ident] = _Thread(threads.is_native(ident))
        return thread

    def _charge(self, thread: _Thread, movement: Movement | None) -> None:
        """When two threads can have made a change, it spoils their executions, which are then left unmeasured."""
        suspects = [thread] if thread.executions else []
        if len(self._threads) > 1:
            active = [
                each
                for key, each in self._threads.items()
                if each.may_have_allocated(key, each is thread, self._only_waits)
            ]
            suspects = active or suspects
        if not movement or not suspects:
            return
        # A native thread works for the thread that waits for it.
        native = [each for each in suspects if each.is_native]
        if len(suspects) - bool(native) > 1:
            for execution in (execution for each in suspects for execution in each.executions):
                execution.spoiled |= any(movement[0])
                execution.rises_are_spoiled = True
        for each in suspects:
            each.executions[-1].add(*movement, is_own=each.is_native or not native)

    def running(self) -> Execution | None:
        executions = self._thread().executions
        return executions[-1] if executions else None

    def event(self, site: Site, frame: FrameType) -> None:
        code = frame.f_code
        if code.co_name == "<lambda>":
            return
        effort.steps += STEPS_FOR_A_READING
        thread = self._thread()
        executions, repeats = thread.executions, is_recomputing()
        # What a checkpoint runs again is a part of the line that calls backward.
        if repeats and not (executions and executions[-1].frame_id == id(frame)):
            return
        movement = self.readings.read()
        if len(self._threads) > 1:
            self._charge(thread, movement)
        elif movement and executions:
            executions[-1].add(movement[0], movement[1], True)
        if executions and (executions[-1].frame_id != id(frame) or executions[-1].code is not code):
            self._finish_frames_that_left(executions, frame, has_moved=movement is not None)
        is_running = bool(executions) and executions[-1].frame_id == id(frame)
        if is_running:
            if site.moment is Moment.ENTER and executions[-1].line.place == site.place:
                return
            self._finish(executions)
        if repeats:
            return
        if site.moment is Moment.ENTER:
            self._resume(executions, frame)
            return
        if self.readings.counters:
            self._peaks.keep_open()
        if site.moment is Moment.LINE:
            self._begin(executions, site.place, frame, is_new=True, has_block=site.goes_on)

    def _begin(
        self, executions: list[Execution], place: Place, frame: FrameType, is_new: bool, has_block: bool = False
    ) -> None:
        line = self.lines.get(place) or self.lines.setdefault(place, Line(place))
        phase, positions = _PHASES[gradients_are_off()][self.is_in_loop], None
        if is_new and line.begun[phase] < _EXECUTIONS_SEARCHED_FOR_REPLACEMENT:
            line.begun[phase] += 1
            positions = [each.gauge.position() if each.gauge else None for each in self._devices.known]
        if len(executions) == _DEEP_RECURSION:
            set_callbacks_aside()
        counters, code = self.readings.counters, frame.f_code
        may_go_on = has_block or code.co_flags & CAN_BE_SUSPENDED != 0
        executions.append(Execution(line, id(frame), code, is_new, phase, counters, positions, [], [], [], may_go_on))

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

    def _finish_frames_that_left(self, executions: list[Execution], frame: FrameType, has_moved: bool) -> None:
        """An exception or an `await` leaves a frame with no event."""
        staying = len(executions)
        while staying and not executions[staying - 1].is_on_the_stack_of(frame):
            staying -= 1
        if staying == len(executions):
            return
        # Outside a handler, a library has caught the exception and gone on. Where the line ended is then unknown.
        is_late = has_moved and staying > 0 and sys.exc_info()[1] is None
        for execution in reversed(executions[staying:]):
            if is_late and not execution.code.co_flags & CAN_BE_SUSPENDED:
                executions.pop()
                executions[-1].take_over(execution)
                execution.line.sampled = True
                self.changed.add(execution.line)
            else:
                self._finish(executions)

    def _finish(self, executions: list[Execution]) -> None:
        execution = executions.pop()
        line, execution.has_ended = execution.line, True
        execution.adopt_what_libraries_did()
        if executions:
            executions[-1].include(execution)
        self.changed.add(line)
        if execution.spoiled:
            line.sampled = True
            return
        devices = len(self.readings.levels)
        while len(line.totals) < devices:
            line.totals.append(Total(began_unused=line.hits > 0))
        line.hits += execution.is_new
        if len(execution.deltas) < devices:
            execution.widen(devices)
        for total, delta, own in zip(line.totals, execution.deltas, execution.own, strict=False):
            if delta or own:
                total.net += delta
                total.own += own
                if abs(delta) > abs(total.largest):
                    total.largest = delta
        if execution.is_new:
            self._count(execution, [total.deltas_for(execution.phase) for total in line.totals])
        else:
            self._count_again(execution)
        if self.readings.counters:
            self._note_peaks(execution)
        for listener in self.line_finished.listeners:
            listener(execution)

    def _count(self, execution: Execution, among: list[Deltas]) -> None:
        known, positions = self._devices.known, execution.positions
        for index, deltas in enumerate(among):
            gauge, delta, rise = known[index].gauge, execution.deltas[index], execution.rises[index]
            if gauge is None or execution.rises_are_spoiled:
                deltas.add(delta, None)
                continue
            deltas.add(delta, rise)
            execution.line.totals[index].add_peak(rise)
            if positions and not delta and index < len(positions) and (position := positions[index]) is not None:
                deltas.replaced = made_and_alive(gauge, position)
        if execution.may_go_on:
            if len(self._suspended) > _MOST_SUSPENDED:
                self._suspended.clear()
            self._suspended[execution.frame_id, execution.line] = execution, among

    def _count_again(self, rest: Execution) -> None:
        """The parts before and after `yield`, `await` or a block are one execution."""
        whole, among = self._suspended.pop((rest.frame_id, rest.line), (None, []))
        if whole:
            whole.may_go_on = rest.may_go_on
            for deltas, delta in zip(among, whole.deltas, strict=False):
                deltas.withdraw(delta)
            whole.include(rest)
            whole.positions = None
            self._count(whole, among + [total.deltas_for(whole.phase) for total in whole.line.totals[len(among) :]])

    def _note_peaks(self, execution: Execution) -> None:
        for index, after in enumerate(self.readings.counters):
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
        movement, executions = self.readings.read(), self._thread().executions
        if movement and executions and charge_callers:
            executions[-1].add(*movement, is_own=False)
        elif movement:
            for execution in executions:
                execution.positions = None

    def catch_up(self) -> None:
        if movement := self.readings.read():
            self._charge(self._thread(), movement)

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
                        executions[index - 1].include(execution)
                    del executions[index]

    def finish_all(self) -> None:
        """For a program that ends by an exception."""
        self.catch_up()
        executions = self._thread().executions
        while executions:
            self._finish(executions)
