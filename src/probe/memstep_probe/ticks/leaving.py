"""Hears the loop in focus end, without following lines."""

from collections.abc import Callable
from types import CodeType, FrameType

from ..lines.outline import outline_of
from ..lines.sites import Ear, Moment, Site
from ..runtime.process import own_stack
from .loop import Loop


class LoopExit:
    """The loop has ended once its function reaches a statement outside it, or returns."""

    def __init__(self, on_exit: Callable[[], None]) -> None:
        self._on_exit = on_exit
        self._ear = Ear(self._hear, Moment.LINE, Moment.RETURN)
        self._code: CodeType | None = None
        self._lines = range(0)
        self.is_inside = False

    def watch(self, loop: Loop, frame: FrameType) -> None:
        """A framework's loop is the statement that calls the framework."""
        file, line = loop.framework_call[-1] if loop.framework_call else loop.place
        self._lines = range(line, outline_of(file).site(Moment.LINE, line).last_line + 1)
        for each in own_stack(frame):
            if each.f_code.co_filename == file and outline_of(file).statement_at(each.f_lineno or 0)[1] in self._lines:
                self._code, self.is_inside = each.f_code, True
                self._ear.open()
                return
        self.stop()

    def stop(self) -> None:
        self._code, self.is_inside = None, False
        self._ear.close()

    def _hear(self, site: Site, frame: FrameType) -> None:
        is_outside = frame.f_code is self._code and (site.moment is Moment.RETURN or site.line not in self._lines)
        if is_outside and self.is_inside:
            self.is_inside = False
            self._on_exit()
        else:
            self._ear.muted.add(site)
