"""Hears of backward passes, optimizer steps and model calls, without adding a frame to any of them."""

import re
import sys
from collections.abc import Callable
from enum import Enum
from types import FrameType
from typing import Any

from .. import imports, records
from ..frames import module_name, stack
from ..lines.dynamo import never_compile
from ..lines.loading import sources

_TRAINING_CALL = re.compile(r"\.backward\(|\.fit\(|[Tt]rainer\w*\.train\(|autograd\.grad\(")
_JAX_GRADIENT = re.compile(r"(\b|_)grad\(")
_MAX_CALLS_PROFILED = 20_000
_UNSEEN_TRAINING = "The training loop may be mistaken for another, unless you name it"


class Event(Enum):
    BACKWARD = 1
    STEP = 2


Listener = Callable[[Event, FrameType], None]
_listener: Listener | None = None
_attached = False
_jax_differentiated = False


def source_trains() -> bool:
    """Whether the user's code could still start training, which makes the loops before that preparation."""
    return any(_TRAINING_CALL.search(text) for text in tuple(sources.values()))


def training_may_follow() -> bool:
    """JAX differentiates once, as it compiles, and perhaps before the loop. So any of its loops may be the one."""
    awaits_jax = "jax" in sys.modules and not _jax_differentiated
    return source_trains() or (awaits_jax and any(map(_JAX_GRADIENT.search, tuple(sources.values()))))


def gradients_are_off() -> bool:
    return "torch" in sys.modules and not sys.modules["torch"].is_grad_enabled()


def in_data_loader_worker() -> bool:
    return getattr(sys.modules.get("torch.utils.data._utils.worker"), "_worker_info", None) is not None


def is_module_call(frame: FrameType) -> bool:
    return frame.f_code.co_name == "_call_impl" and module_name(frame) == "torch.nn.modules.module"


def _tell(event: Event, frame: FrameType | None = None) -> None:
    try:
        if _listener:
            _listener(event, frame or sys._getframe(2))
    except SystemExit:
        raise  # The end of a scan, which in a pool's worker is an Exception too.
    except Exception as error:
        records.report_failure("Memstep may have lost the training loop", error)


def _wrap_backward(autograd: Any) -> None:
    # Both backward() and grad() call this helper, and it has returned before the pass starts.
    plain_make_grads = autograd._make_grads

    def make_grads(*args: Any, **options: Any) -> Any:
        _tell(Event.BACKWARD)
        return plain_make_grads(*args, **options)

    never_compile(make_grads.__code__)
    autograd._make_grads = make_grads


def _wrap_step(optimizers: Any) -> None:
    torch = sys.modules["torch"]

    def optimizer_step_code(optimizer: object) -> None:
        is_public = hasattr(torch, "compiler") and hasattr(torch.compiler, "is_compiling")  # From PyTorch 2.3.
        if not (torch.compiler if is_public else torch._utils).is_compiling():
            _tell(Event.STEP)

    # An empty method that PyTorch calls after each step, for profilers to see.
    if not hasattr(optimizers.Optimizer, "_optimizer_step_code"):
        imports.report_missing("Optimizer._optimizer_step_code", _UNSEEN_TRAINING)
    optimizers.Optimizer._optimizer_step_code = optimizer_step_code


def _wrap_jax_gradient(api: Any) -> None:
    # grad() and value_and_grad() call this helper between their two passes.
    plain_check = api._check_scalar

    def check_scalar(value: object) -> None:
        global _jax_differentiated
        _jax_differentiated = True
        # A loop in a function that is being compiled runs only this once, so the call into JAX stands for it.
        inside = [each for each in stack(sys._getframe(1)) if module_name(each).startswith("jax.")]
        _tell(Event.BACKWARD, inside[-1])
        plain_check(value)

    api._check_scalar = check_scalar


def listen_for_training(listener: Listener | None) -> None:
    """Sets the one listener. Private API, seen in PyTorch 2.13 and 2.14, and JAX 0.10.

    Without it, loops are ranked only by whether they run a model.
    """
    global _listener, _attached
    _listener = listener
    if listener and not _attached:
        _attached = True
        never_compile(_tell.__code__)
        imports.when_defined("torch.autograd", "_make_grads", _wrap_backward, _UNSEEN_TRAINING)
        imports.when_defined("torch.optim.optimizer", "Optimizer", _wrap_step)
        imports.when_defined("jax._src.api", "_check_scalar", _wrap_jax_gradient, _UNSEEN_TRAINING)


class ModelCallWatcher:
    """A profile function that removes itself at the first call of a `torch.nn.Module`, or soon without one."""

    def __init__(self, on_model_call: Callable[[FrameType], None]) -> None:
        self._on_model_call = on_model_call
        self._calls_left = 0
        never_compile(ModelCallWatcher._profile.__code__)

    def start(self) -> None:
        if sys.getprofile() is None:
            self._calls_left = _MAX_CALLS_PROFILED
            sys.setprofile(self._profile)

    def stop(self) -> None:
        if sys.getprofile() == self._profile:
            sys.setprofile(None)

    def _profile(self, frame: FrameType, event: str, arg: object) -> None:
        self._calls_left -= 1
        if event == "call" and is_module_call(frame):
            self.stop()
            self._on_model_call(frame)
        elif self._calls_left < 0:
            self.stop()
