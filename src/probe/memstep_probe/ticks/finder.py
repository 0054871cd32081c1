"""Keeps one loop in focus, the best candidate for the training loop so far, and reports its iterations."""

from collections.abc import Callable
from types import FrameType
from typing import Protocol

from ..lines.outline import outline_of
from ..lines.sites import Ear, Moment, Site
from ..runtime.budgets import STEPS_FOR_AN_ITERATION, progress
from ..runtime.frames import stack
from ..runtime.process import own_stack
from ..runtime.traits import loaded_frameworks
from ..runtime.usercode import Place, absolute, is_user, same_file
from .hidden import HiddenLoops, framework_call
from .loop import Loop, Work
from .training import ModelCallWatcher, Training, is_model_call, trained

_SHORT_RUN = 10  # A loop over critics, optimizers or attack steps, inside the real one.
_EVENTS_EXAMINED_IN_FULL = 100
_RUN_LENGTHS_TO_RECONSIDER = (3, 6, 16)
_PASSES_BEFORE_MUTING = 1000


class Observer(Protocol):
    def focus_changed(self, loop: Loop, frame: FrameType, replaces: bool) -> None:
        """`replaces` says that the earlier focus was a wrong guess at this same piece of work."""

    def iteration(self, loop: Loop, frame: FrameType) -> None:
        """Called at the same point of each pass: before the body, or before the user's step function."""


def _training_loop(around: list[Loop]) -> Loop:
    """The innermost loop, unless it is only a part of each training step."""
    loop = around[-1]
    for outer in reversed(around[:-1]):
        updates_outside = loop.steps == 0 and (outer.steps > 0 or outer.backwards > loop.backwards)
        if not (updates_outside or (loop.longest_run <= _SHORT_RUN and outer.backwards > loop.backwards)):
            break
        loop = outer
    return loop


def _start_of(loop: Loop) -> Site:
    return outline_of(loop.place[0]).site(Moment.LOOP, loop.place[1])


class LoopFinder:
    def __init__(self, may_train_later: Callable[[], bool]) -> None:
        self.focus: Loop | None = None
        self._may_train_later = may_train_later
        self._starts, self._passes = Ear(self._on_start, Moment.LOOP), Ear(self._on_pass, Moment.PASS)
        self._calls = Ear(self._on_call, Moment.CALL)
        self._observer: Observer | None = None
        self._named: Place | None = None
        self._loops: dict[Place, Loop] = {}
        self._hidden = HiddenLoops()
        self._models = ModelCallWatcher(self._on_model_call)
        self._events_since_focus = 0
        self._events_this_pass = 0
        trained.listen(self._on_training)

    def start(self, observer: Observer, named: Place | None = None) -> None:
        """`named` is the user's choice: the absolute path and line of a loop's header, or of a function's."""
        if named or self._named:
            self.focus = None
        self._observer, self._named = observer, named
        for ear in (self._starts, self._passes, self._calls):
            ear.open()

    def stop(self) -> None:
        self._observer = None
        self._models.stop()
        for ear in (self._starts, self._passes, self._calls):
            ear.close()

    def is_observed_by(self, observer: object) -> bool:
        return self._observer is observer

    @property
    def pass_has_worked(self) -> bool:
        """Not so for a training loop's pass that has only found that it is time to `break`."""
        focus = self.focus
        ticks_at_backward = focus is not None and focus.site is None
        return focus is not None and (focus.work < Work.TRAINING or ticks_at_backward or self._events_this_pass > 0)

    def focus_around(self, frame: FrameType) -> bool:
        """Whether `frame` is in a loop. One that is not in focus yet, for want of evidence, takes it now."""
        around = self._around(frame)
        if self.focus and (self.focus.outermost in around or self.focus.framework_call is not None):
            return True
        if around:
            self._set_focus(around[-1], around, frame)
        return bool(around)

    def _loop(self, site: Site) -> Loop:
        loop = self._loops.get(site.place)
        if loop is None:
            loop = self._loops[site.place] = Loop(site.place, outline_of(site.place[0]).site(Moment.PASS, site.line))
        return loop

    def _around(self, innermost: FrameType) -> list[Loop]:
        """The loops that a frame is in, across calls, outermost first."""
        around: dict[Loop, None] = {}
        for frame in filter(is_user, reversed(own_stack(innermost))):
            line = frame.f_lineno or 0
            for site in outline_of(frame.f_code.co_filename).loops:
                if site.line <= line <= site.last_line:
                    loop = self._loop(site)
                    loop.site = site
                    around[loop] = None
        return list(around)

    def _set_focus(self, loop: Loop, around: list[Loop], frame: FrameType) -> None:
        earlier, self.focus = self.focus, loop
        loop.outer = around[: around.index(loop)] if loop in around else around
        for each in (loop, *loop.outer):
            if each.site and each.site.moment is Moment.CALL:
                self._calls.unmute(each.site)
            elif each.site:
                self._passes.unmute(each.site)
                self._starts.unmute(_start_of(each))
        self._events_since_focus, self._events_this_pass = 0, 1
        if self._observer:
            replaces = earlier is not None and (earlier in loop.outer or loop in earlier.outer)
            self._observer.focus_changed(loop, frame, replaces)

    def _is_named(self, site: Site) -> bool:
        return (
            self._named is not None
            and site.line == self._named[1]
            and same_file(absolute(site.place[0]), self._named[0])
        )

    def _begin_iteration(self, loop: Loop, frame: FrameType) -> None:
        self._events_this_pass = 0
        progress.steps += STEPS_FOR_AN_ITERATION
        if self._observer:
            self._observer.iteration(loop, frame)

    def _on_start(self, site: Site, frame: FrameType) -> None:
        loop = self._loop(site)
        loop.starts += 1
        loop.passes_since_start = 0
        if loop.starts > _PASSES_BEFORE_MUTING and not self._matters(loop):
            self._starts.muted.add(site)

    def _matters(self, loop: Loop) -> bool:
        focus = self.focus
        return loop is focus or loop.work is Work.TRAINING or (focus is not None and loop in focus.outer)

    def _on_pass(self, site: Site, frame: FrameType) -> None:
        loop = self._loop(site)
        loop.passes += 1
        loop.passes_since_start += 1
        if loop.passes_since_start > loop.longest_run:
            loop.longest_run = loop.passes_since_start
        if loop is not self.focus and self._is_named(site):
            loop.work = Work.TRAINING
            self._set_focus(loop, self._around(frame), frame)
        elif not self._named and (self.focus is None or self.focus.work < Work.TRAINING):
            self._consider_untrained(loop, frame)
        if loop is self.focus:
            self._begin_iteration(loop, frame)
        elif loop.passes > _PASSES_BEFORE_MUTING and not self._matters(loop):
            self._passes.muted.add(site)
            self._starts.muted.add(_start_of(loop))

    def _on_call(self, site: Site, frame: FrameType) -> None:
        if self.focus is None and self._is_named(site):
            self._set_focus(Loop(site.place, site, Work.TRAINING, starts=1), [], frame)
        focus = self.focus
        if focus and focus.site is site:
            # A `forward` also runs for validation, and may run twice in a step.
            if self._events_this_pass or self._named:
                focus.passes += 1
                self._begin_iteration(focus, frame)
        elif self._hidden.listening:
            self._hidden.called(site, frame)
        else:
            self._calls.muted.add(site)

    def _on_training(self, event: Training, frame: FrameType) -> None:
        if self._observer is None or self._named:
            return
        focus = self.focus
        self._events_since_focus += 1
        self._events_this_pass += 1
        settled = self._events_since_focus > _EVENTS_EXAMINED_IN_FULL and self._events_this_pass <= 4
        if focus and focus.framework_call is not None and (settled or framework_call(frame) == focus.framework_call):
            if focus.site is None and event is Training.BACKWARD:
                focus.passes += 1
                self._begin_iteration(focus, frame)
        elif not (settled and focus and focus.work is Work.TRAINING):
            self._consider_training(event, frame)

    def _consider_training(self, event: Training, frame: FrameType) -> None:
        self._models.stop()
        around = self._around(frame)
        focus = self.focus
        was_training = focus is not None and focus.work is Work.TRAINING
        for loop in around:
            loop.work = Work.TRAINING
            loop.backwards += event is Training.BACKWARD
            loop.steps += event is Training.STEP
        was_listening = self._hidden.listening
        hidden = self._hidden.hidden_loop(event, frame, around)
        if self._hidden.listening and not was_listening:
            self._calls.open()
        if hidden:
            self._set_focus(hidden, around, frame)
        elif around:
            best = _training_loop(around)
            if focus and was_training and focus.framework_call is None:
                # Phases that take turns within an epoch are one piece of work; so is what a short inner loop does.
                is_sibling = focus not in around and focus.outermost is around[0] and best not in focus.outer
                is_outer_work = (
                    focus not in around and best in focus.outer and _training_loop([*focus.outer, focus]) is focus
                )
                if is_sibling or is_outer_work or (event is Training.STEP and best not in focus.outer):
                    return
            if best is not focus:
                self._set_focus(best, around, frame)

    def _on_model_call(self, frame: FrameType) -> None:
        for loop in self._around(frame):
            loop.work = max(loop.work, Work.MODEL)

    def _consider_untrained(self, loop: Loop, frame: FrameType) -> None:
        """Until something trains, an inference loop or any loop over tensors is the best there is."""
        run = loop.passes_since_start
        if not loaded_frameworks():
            return
        if run == 2 and loop.starts <= 2 and loop.work is Work.PLAIN:
            self._models.start()
        if (
            run not in _RUN_LENGTHS_TO_RECONSIDER
            or loop is self.focus
            or (loop.work is Work.PLAIN and self._may_train_later())
        ):
            return
        if any(is_model_call(each) for each in stack(frame)):
            return
        around, focus = self._around(frame), self.focus
        is_long = run >= (6 if loop.work is Work.MODEL else 16)
        if loop not in around or not (is_long or around[0] is loop):
            return
        if focus is None or loop.work > focus.work:
            better = True
        elif focus in around:
            better = loop.work is Work.MODEL
        else:
            better = loop.work == focus.work and focus.outermost is not around[0]
        if better:
            self._set_focus(loop, around, frame)
