"""Joins lines, iterations and the timeline, and writes them out twice a second."""

import _thread
import signal
import time
from collections.abc import Callable
from types import FrameType

from .. import exits, records
from ..lines.places import is_user, place_record
from ..lines.sites import Place
from ..loops.finder import LoopFinder
from ..loops.loop import Loop, Work
from ..loops.training import in_data_loader_worker
from ..memory.collected import CollectedBytes
from ..memory.devices import Devices
from ..memory.history import History
from ..memory.origins import Origins
from ..platform_record import Platform
from ..records import Record
from ..sizes import size_text
from .line_meter import Execution, LineMeter
from .peaks import PeakWindows
from .sampling import Sampler
from .timeline import Timeline

_WRITE_SECONDS = 0.4
_MAX_DETAIL_STEPS = 500
_DETAIL_SPACING = 1.15


def _start_unlisted_thread(work: Callable[[], None]) -> None:
    """Unknown to `threading`, so that the program's list of threads is its own."""
    _thread.start_new_thread(work, ())


class Recorder:
    def __init__(
        self,
        devices: Devices,
        history: History,
        origins: Origins,
        finder: LoopFinder,
        every_line: bool,
        start_thread: Callable[[Callable[[], None]], None] = _start_unlisted_thread,
    ) -> None:
        self.origins = origins
        self._devices = devices
        self._finder = finder
        self.peaks = PeakWindows(devices, history)
        self.meter = LineMeter(devices, self.peaks)
        self.sampler = Sampler(self.meter, self.peaks, origins, every_line)
        self._timeline = Timeline(devices)
        self._collected = CollectedBytes(devices, from_generation=1)  # The youngest is collected too often to read.
        self._platform = Platform(devices)
        self._passes = 0
        self._written_iteration = 0
        self._detail: list[tuple[Place, list[int]]] | None = None
        self._detail_start: tuple[int, list[int]] = (0, [])
        self._detail_iteration = 0
        self._ended = False
        self.on_iteration: Callable[[FrameType], None] | None = None
        self.on_floors: Callable[[int, dict[str, int]], None] | None = None
        self.on_line: Callable[[Execution, list[int]], None] | None = None
        self.meter.on_finish = self._line_finished
        self.start()
        exits.register(self._end)
        start_thread(self._write_regularly)

    def start(self) -> None:
        self._finder.start(self)
        self.sampler.listen()

    def suspend(self) -> None:
        """For a scan, which needs the same sites. The timeline goes on."""
        self.sampler.stop()
        self._finder.stop()

    def hold(self, frame: FrameType, cause: Record | None, is_step: bool) -> None:
        """The debugger has stopped the program."""
        with self.sampler.lock:
            self.sampler.held = True
            if self.sampler.measuring:
                self.meter.catch_up()
                if cause is None and is_user(frame):
                    self.meter.finish_line_before(frame)
            else:
                self.meter.skip(charge_callers=True)
            self.peaks.close()
            self.origins.interrupt()
        self.write(read_now=True)
        if not is_step:
            self.mark("stop", str((cause or {}).get("description", "The debugger stopped the program")))

    def release(self, closely: bool) -> None:
        """`closely`, as for a step, follows every line, and leaves the allocator's history to the caller."""
        self.meter.skip(charge_callers=False)
        self.peaks.allowed = not closely
        self.origins.insists = closely
        if self._finder.is_observed_by(self) and (closely or self.sampler.measuring):
            self.sampler.resume()
        self.sampler.held = False

    def focus_changed(self, loop: Loop, frame: FrameType, replaces: bool) -> None:
        self._passes = loop.passes if self._timeline.iteration else 1
        records.write("loop", loop=place_record(loop.place))
        if loop.work >= Work.MODEL and not in_data_loader_worker():
            records.release()

    def iteration(self, loop: Loop, frame: FrameType) -> None:
        if self.sampler.held:
            return
        completed = self._timeline.iteration + max(0, loop.passes - self._passes)
        self._passes = loop.passes
        with self.sampler.lock:
            if self.meter.highest:
                self._timeline.saw(self.meter.highest)
                self.meter.highest = []
            floor_rose = self._timeline.iteration_ended(completed)
            if self.on_floors:
                self.on_floors(completed, self._timeline.levels())
            if self._detail is not None:
                self._write_detail(self._detail)
            self.sampler.iteration_began(completed, floor_rose, self._timeline.is_nearly_full())
            is_due = self.sampler.measuring and completed >= self._detail_iteration * _DETAIL_SPACING
            self._detail = [] if is_due else None
            if is_due:
                self._detail_start = self.sampler.gaps, list(self._devices.allocated().values())
        if self.on_iteration:
            self.on_iteration(frame)

    def _line_finished(self, execution: Execution, deltas: list[int]) -> None:
        if self._detail is not None and len(self._detail) < _MAX_DETAIL_STEPS:
            self._detail.append((execution.line.place, self.meter.levels))
        if self.on_line:
            self.on_line(execution, deltas)

    def _write_detail(self, steps: list[tuple[Place, list[int]]]) -> None:
        gaps, start = self._detail_start
        if gaps != self.sampler.gaps and len(steps) < _MAX_DETAIL_STEPS:
            return
        self._detail_iteration = self._timeline.iteration
        for index, (allocator, start_bytes) in enumerate(zip(self._devices.known, start, strict=False)):
            if any(levels[index] != start_bytes for _, levels in steps):
                lines = [{**(place_record(place) or {}), "allocatedBytes": levels[index]} for place, levels in steps]
                detail = {"iteration": self._detail_iteration, "device": allocator.name, "startBytes": start_bytes}
                records.write("iterationDetail", detail={**detail, **records.rank(), "steps": lines})

    def mark(self, kind: str, label: str) -> None:
        when = {"iteration": self._timeline.iteration, "seconds": self._timeline.seconds}
        records.write("mark", mark={"kind": kind, "label": label, **when})

    def write(self, read_now: bool) -> None:
        with self.sampler.lock:
            self._timeline.saw(self.meter.highest)
            self.meter.highest = []
            timelines = self._timeline.take(read_now)
            names, rank = [allocator.name for allocator in self._devices.known], records.rank()
            changed = self.meter.changed | self.peaks.changed
            self.meter.changed, self.peaks.changed = set(), set()
            lines = [
                record for line in sorted(changed, key=lambda line: line.place) for record in line.records(names, rank)
            ]
        self._platform.write_news()
        for timeline in timelines:
            records.write("timeline", timeline=timeline | rank)
        if lines:
            records.write("lineTotals", lines=lines)
        for device, freed in self._collected.take().items():
            self.mark("collection", f"The garbage collector freed {size_text(freed)} on {device}")

    def _write_regularly(self) -> None:
        if hasattr(signal, "pthread_sigmask"):
            # A signal delivered here would not wake the program's own thread from a wait.
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while not self._ended:
                time.sleep(_WRITE_SECONDS)
                if self.sampler.held:
                    continue
                is_between_iterations = self._timeline.iteration == self._written_iteration
                self._written_iteration = self._timeline.iteration
                self.write(read_now=is_between_iterations)
                if is_between_iterations and self._finder.is_observed_by(self):
                    self.sampler.nudge()
        except Exception as error:
            records.report_failure("The recording is no longer written as the program runs", error)

    def _end(self) -> None:
        self._ended = True
        if not records.is_writing():
            return  # A forked child, which may have inherited the lock held.
        try:
            with self.sampler.lock:
                self.on_line = None
                if not self.sampler.measuring:
                    self.meter.skip(charge_callers=True)
                self.meter.finish_all()
                self.peaks.close()
                self.sampler.held = True
            self.write(read_now=True)
        except Exception as error:
            records.report_failure("The end of the recording is lost", error)
