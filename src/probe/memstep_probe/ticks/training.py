"""The signs by which a loop shows that it trains, or runs a model. Frameworks report them."""

import sys
from collections.abc import Callable
from enum import Enum
from types import FrameType

from ..runtime import hooks
from ..runtime.events import Event
from ..runtime.frames import is_probe
from ..runtime.guard import entry_point, guarded
from ..runtime.traits import known_frameworks, loaded_frameworks

_MAX_CALLS_PROFILED = 20_000
UNSEEN_TRAINING = "The training loop may be mistaken for another, unless you name it"


class Training(Enum):
    BACKWARD = 1
    STEP = 2


trained: Event[Training, FrameType] = Event()


def _report(sign: Training, frame: FrameType | None = None) -> None:
    if trained.listeners:
        frame = frame or sys._getframe(2)
        while frame.f_back and is_probe(frame):
            frame = frame.f_back
        trained(sign, frame)


report_training = guarded("Memstep may have lost the training loop", _report)


def is_model_call(frame: FrameType) -> bool:
    return any(each.is_model_call(frame) for each in known_frameworks)


class ModelCallWatcher:
    """A profile function that removes itself at the first call of a model, or soon without one."""

    def __init__(self, on_model_call: Callable[[FrameType], None]) -> None:
        self._on_model_call = guarded(UNSEEN_TRAINING, on_model_call)
        self._calls_left = 0
        entry_point(ModelCallWatcher._profile.__code__)
        hooks.MODEL_CALLS.undone_by(self.stop)

    def start(self) -> None:
        if sys.getprofile() is None and any(each.shows_model_calls for each in loaded_frameworks()):
            self._calls_left = _MAX_CALLS_PROFILED
            sys.setprofile(self._profile)

    def stop(self) -> None:
        if sys.getprofile() == self._profile:
            sys.setprofile(None)

    def _profile(self, frame: FrameType, event: str, arg: object) -> None:
        self._calls_left -= 1
        if event == "call" and is_model_call(frame):
            self.stop()
            self._on_model_call(frame)
        elif self._calls_left < 0:
            self.stop()
