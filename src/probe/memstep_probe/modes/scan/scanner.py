"""Runs a scan inside the program: follows the loop in focus, reports evidence, and ends between iterations."""

import sys
import time
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

from ...advice.hints import training_may_follow
from ...ledger.ledgers import Ledgers
from ...ledger.platform import Platform
from ...runtime import exits, process, records
from ...runtime.events import Event
from ...runtime.frames import frames_of, stack
from ...runtime.process import current_rank, rank_in_group
from ...runtime.traits import loaded_frameworks, out_of_memory_in
from ...ticks.finder import LoopFinder
from ...ticks.loop import Loop, Work
from .collector import Collector, hide_freezing
from .ending import raise_exit, wait_to_be_killed
from .lockstep import Lockstep
from .pace import StartUp
from .watch import Watch

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 1.0
# A loop that runs a model in a script that can train may be extracting features, which is start-up.
_PREPARATION_ALLOWANCE = 5


class Scanner:
    def __init__(
        self,
        options: dict[str, Any],
        finder: LoopFinder,
        ledgers: Ledgers,
        resident_bytes: Callable[[], int | None],
        stop: Callable[[FrameType], None] | None,
    ) -> None:
        """With `stop`, the program is not ended once the scan has seen enough."""
        self.floors_read: Event[int, dict[str, int]] = Event()
        self.program_ending: Event[[]] = Event()
        self._options = options
        self._finder = finder
        self._ledgers = ledgers
        self._resident_bytes = resident_bytes
        self._ends_program = not (stop or options.get("keepRunning"))
        ending = wait_to_be_killed if options.get("end") == "kill" else raise_exit
        self._when_done = ending if self._ends_program else stop
        self._platform = Platform(ledgers.devices)
        self._start_up: StartUp | None = None
        self._collector: Collector | None = None
        self._watch: Watch | None = None
        self._watches = 0
        self._work = Work.PLAIN
        self._looping_since = self._processor_seconds_before = 0.0
        self._polled_at = self._reported_at = 0.0
        self._done = False
        self._rank: int | None = None
        self._lockstep: Lockstep | None = None
        named = options.get("loop")
        finder.start(self, named and (named["file"], named["line"]))
        ledgers.devices.history.is_listed_regardless = True
        hide_freezing()
        exits.register("The scan's last evidence is lost", self._at_exit)

    def follow_start_up(self) -> None:
        self._start_up = StartUp(self._ledgers)

    def focus_changed(self, loop: Loop, frame: FrameType, replaces: bool) -> None:
        frameworks, is_idle_worker = loaded_frameworks(), process.worker_index is not None and loop.work is Work.PLAIN
        if self._done or not frameworks or (is_idle_worker and any(each.shows_model_calls for each in frameworks)):
            return
        self._ledgers.open(self)  # So that no block loses its line between two watches.
        if self._start_up:
            self._start_up.end()
        self._close_watch("replaced" if replaces else "loopEnded")
        records.release()
        self._collector = self._collector or Collector()
        self._watches += 1
        self._rank = current_rank()
        skip = self._options.get("skip", 0)
        self._watch = Watch(loop, frame, self._ledgers, self._collector, skip, self._resident_bytes)
        self._ledgers.close(self)
        if self._work < Work.TRAINING:
            self._start_clocks()

    def _start_clocks(self) -> None:
        self._looping_since, self._processor_seconds_before = perf_counter(), time.process_time()

    def iteration(self, loop: Loop, frame: FrameType) -> None:
        if self._watch is None and not self._done:
            self.focus_changed(loop, frame, replaces=False)  # A named loop may start before its framework is imported.
        if self._watch:
            self._watch_iteration(self._watch, frame)
        if self._ends_program and self._lockstep is None and rank_in_group() is not None:
            self._lockstep = Lockstep(records.folder() or "")
        # Again at each pass, for a program that catches everything.
        if self._done and self._when_done and self._may_stop_before(loop):
            self._when_done(frame)
        elif self._lockstep:
            self._lockstep.begin(loop.passes)

    def _may_stop_before(self, loop: Loop) -> bool:
        if self._lockstep:
            return self._lockstep.all_stop_before(loop.passes)
        # A process that trains may be waiting for what this one makes, and will end it.
        return process.worker_index is None or not self._may_be_preparing(loop)

    def _watch_iteration(self, watch: Watch, frame: FrameType) -> None:
        news = watch.iteration(frame)
        self.floors_read(watch.completed, watch.levels)
        now = perf_counter()
        # The first iteration compiles and tunes, which is start-up.
        if watch.loop.work > self._work or (self._watches == 1 and watch.completed <= 1):
            self._work = max(self._work, watch.loop.work)
            self._start_clocks()
        ending = self._reason_to_end(watch, now)
        if ending:
            watch.look_now(list(stack(frame)), dying=False)
            self.finish(ending)
        elif news or now - self._reported_at > _REPORT_SECONDS:
            self._report(watch, None)

    def _reason_to_end(self, watch: Watch, now: float) -> str | None:
        if now - self._polled_at > _POLL_SECONDS:
            self._polled_at = now
            if records.was_told("stop"):
                return "told"
        preparing = self._may_be_preparing(watch.loop)
        limit = self._options.get("iterations")
        if limit is not None and not preparing and watch.completed - watch.settled_at >= limit:
            return "iterations"
        seconds = self._options.get("maxSeconds")
        if seconds is not None and now - self._looping_since > seconds * (_PREPARATION_ALLOWANCE if preparing else 1):
            return "time"
        return None

    @staticmethod
    def _may_be_preparing(loop: Loop) -> bool:
        return loop.work < Work.TRAINING and training_may_follow()

    def _report(self, watch: Watch, ending: str | None) -> None:
        self._platform.write_news()
        records.write(
            "evidence",
            watch=self._watches,
            ending=ending,
            preparing=self._may_be_preparing(watch.loop),
            seconds=time.process_time() - self._processor_seconds_before,
            rank=self._rank,
            **watch.evidence(),
        )
        self._reported_at = perf_counter()

    def _close_watch(self, ending: str) -> None:
        watch, self._watch = self._watch, None
        if watch:
            self._report(watch, ending)
            watch.close()

    def finish(self, ending: str) -> None:
        self._done = True
        self._close_watch(ending)
        if self._collector:
            self._collector.close()
            self._collector = None
        if not self._ends_program:
            self._finder.stop()

    def _at_exit(self) -> None:
        """The traceback of an uncaught error still holds its frames, and with them the memory."""
        if self._lockstep:
            self._lockstep.leave()
        if self._done:
            return
        error = out_of_memory_in(getattr(sys, "last_value", None))
        if error and self._watch:
            self._watch.look_now(frames_of(error.__traceback__), dying=True)
        self.program_ending()
        self.finish("programEnded")
