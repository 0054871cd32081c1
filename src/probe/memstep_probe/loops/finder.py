"""Keeps one loop in focus, the best candidate for the training loop so far, and reports its iterations."""

from collections.abc import Callable
from types import FrameType
from typing import Protocol

from ..frames import stack
from ..lines import sites
from ..lines.loading import absolute
from ..lines.places import is_user
from ..lines.sites import Kind, Place, Site
from ..memory.devices import framework_loaded
from ..processes.rank import own_stack
from ..usercode import same_file
from .framework import FrameworkLoops, framework_call
from .loop import Loop, Work
from .training import Event, ModelCallWatcher, is_module_call, listen_for_training, source_trains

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


class LoopFinder:
    def __init__(self) -> None:
        self.focus: Loop | None = None
        self.on_backward: Callable[[], None] | None = None
        self._observer: Observer | None = None
        self._named: Place | None = None
        self._loops: dict[Place, Loop] = {}
        self._framework = FrameworkLoops()
        self._models = ModelCallWatcher(self._on_model_call)
        self._events_since_focus = 0
        self._events_this_pass = 0
        listen_for_training(self._on_training)

    def start(self, observer: Observer, named: Place | None = None) -> None:
        """`named` is the user's choice: the absolute path and line of a loop's header, or of a function's."""
        if named or self._named:
            self.focus = None
        self._observer, self._named = observer, named
        sites.listen(Kind.LOOP, self._on_start)
        sites.listen(Kind.PASS, self._on_pass)
        sites.listen(Kind.CALL, self._on_call)

    def stop(self) -> None:
        self._observer = None
        self._models.stop()
        for kind in (Kind.LOOP, Kind.PASS, Kind.CALL):
            sites.listen(kind, None)

    def is_observed_by(self, observer: Observer) -> bool:
        return self._observer is observer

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
            loop = self._loops[site.place] = Loop(site.place, site)
        return loop

    def _around(self, innermost: FrameType) -> list[Loop]:
        """The loops that a frame is in, across calls, outermost first."""
        around: dict[Loop, None] = {}
        for frame in filter(is_user, reversed(own_stack(innermost))):
            line = frame.f_lineno or 0
            for site in sites.sites_in(frame.f_code.co_filename, Kind.PASS):
                if site.line <= line <= site.last_line:
                    loop = self._loop(site)
                    loop.site = site
                    around[loop] = None
        return list(around)

    def _set_focus(self, loop: Loop, around: list[Loop], frame: FrameType) -> None:
        earlier, self.focus = self.focus, loop
        loop.outer = around[: around.index(loop)] if loop in around else around
        for each in (loop, *loop.outer):
            if each.site:
                each.site.unmute()
        self._events_since_focus, self._events_this_pass = 0, 1
        if self._observer:
            replaces = earlier is not None and (earlier in loop.outer or loop in earlier.outer)
            self._observer.focus_changed(loop, frame, replaces)

    def _is_named(self, site: Site) -> bool:
        return (
            self._named is not None and site.line == self._named[1] and same_file(absolute(site.file), self._named[0])
        )

    def _begin_iteration(self, loop: Loop, frame: FrameType) -> None:
        self._events_this_pass = 0
        if self._observer:
            self._observer.iteration(loop, frame)

    def _on_start(self, site: Site, frame: FrameType) -> None:
        loop = self._loop(site)
        loop.starts += 1
        loop.passes_since_start = 0
        if loop.starts > _PASSES_BEFORE_MUTING and not self._matters(loop):
            site.mute()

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
            site.mute()

    def _on_call(self, site: Site, frame: FrameType) -> None:
        if self.focus is None and self._is_named(site):
            self._set_focus(Loop(site.place, site, Work.TRAINING, starts=1), [], frame)
        focus = self.focus
        if focus and focus.site is site:
            # A `forward` also runs for validation, and may run twice in a step.
            if self._events_this_pass or self._named:
                focus.passes += 1
                self._begin_iteration(focus, frame)
        elif self._framework.listening:
            self._framework.called(site, frame)
        else:
            site.mute()

    def _on_training(self, event: Event, frame: FrameType) -> None:
        if self.on_backward and event is Event.BACKWARD:
            self.on_backward()
        if self._observer is None or self._named:
            return
        focus = self.focus
        self._events_since_focus += 1
        self._events_this_pass += 1
        settled = self._events_since_focus > _EVENTS_EXAMINED_IN_FULL and self._events_this_pass <= 4
        if focus and focus.framework_call is not None and (settled or framework_call(frame) == focus.framework_call):
            if focus.site is None and event is Event.BACKWARD:
                focus.passes += 1
                self._begin_iteration(focus, frame)
        elif not (settled and focus and focus.work is Work.TRAINING):
            self._consider_training(event, frame)

    def _consider_training(self, event: Event, frame: FrameType) -> None:
        self._models.stop()
        around = self._around(frame)
        focus = self.focus
        was_training = focus is not None and focus.work is Work.TRAINING
        for loop in around:
            loop.work = Work.TRAINING
            loop.backwards += event is Event.BACKWARD
            loop.steps += event is Event.STEP
        was_listening = self._framework.listening
        hidden = self._framework.hidden_loop(event, frame, around)
        if self._framework.listening and not was_listening:
            sites.listen(Kind.CALL, self._on_call)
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
                if is_sibling or is_outer_work or (event is Event.STEP and best not in focus.outer):
                    return
            if best is not focus:
                self._set_focus(best, around, frame)

    def _on_model_call(self, frame: FrameType) -> None:
        for loop in self._around(frame):
            loop.work = max(loop.work, Work.MODEL)

    def _consider_untrained(self, loop: Loop, frame: FrameType) -> None:
        """Until something trains, an inference loop or any loop over tensors is the best there is."""
        run = loop.passes_since_start
        if not framework_loaded():
            return
        if run == 2 and loop.starts <= 2 and loop.work is Work.PLAIN:
            self._models.start()
        if run not in _RUN_LENGTHS_TO_RECONSIDER or loop is self.focus or (loop.work is Work.PLAIN and source_trains()):
            return
        if any(is_module_call(each) for each in stack(frame)):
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
