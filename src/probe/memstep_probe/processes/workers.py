"""Measures the processes that multiprocessing starts, however it starts them, and silences all other children."""

import os
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from .. import exits, imports, records
from ..frames import module_name, stack
from ..lines import sites
from ..loops.training import listen_for_training
from ..memory.devices import Devices
from . import rank

_FORKING_MODULES = {"multiprocessing.popen_fork", "multiprocessing.forkserver"}


class _EndOfPoolTask(SystemExit, Exception):
    """A pool hands only an `Exception` to its parent, and waits for ever for a worker that has exited."""


def exit_error(frame: FrameType) -> SystemExit:
    """What ends the program from `frame`. It runs `finally` blocks and atexit."""
    in_pool = rank.worker_index is not None and any(
        module_name(each) == "multiprocessing.pool" for each in stack(frame)
    )
    return _EndOfPoolTask(0) if in_pool else SystemExit(0)


def _index_of(process: Any) -> int:
    if getattr(process._target, "__module__", None) == "torch.multiprocessing.spawn":
        return int(process._args[1])
    return int(process._identity[-1]) - 1


def _fatal_error(error: BaseException) -> BaseException | None:
    """torch.multiprocessing exits while it handles the error of the user's function."""
    return error.__context__ if isinstance(error, SystemExit) else error


class Workers:
    """Private API of multiprocessing, seen in Python 3.10 to 3.13."""

    def __init__(self, devices: Devices, measure: Callable[[], None] | None) -> None:
        """`measure` starts the probe anew in a forked worker. Without it, none is measured."""
        self._devices = devices
        self._measure = measure
        self._was_forked = False
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forked)
        if measure:
            imports.when_defined("multiprocessing.process", "_children", self._wrap_bootstrap)

    @staticmethod
    def _silence() -> None:
        records.stop_writing()
        sites.silence()
        listen_for_training(None)
        exits.forget()

    def _forked(self) -> None:
        self._was_forked = True
        self._silence()
        if self._measure and module_name(sys._getframe(1)) in _FORKING_MODULES:
            self._devices.forked()
        else:
            self._devices.stop()
            self._measure = None

    def _wrap_bootstrap(self, module: Any) -> None:
        plain_bootstrap = module.BaseProcess._bootstrap

        def bootstrap(process: Any, *args: Any, **options: Any) -> Any:
            try:
                self._worker_starts(process)
            except Exception as error:
                records.report_failure("A worker process is not measured", error)
            return plain_bootstrap(process, *args, **options)

        module.BaseProcess._bootstrap = bootstrap

    def _worker_starts(self, process: Any) -> None:
        if getattr(process._target, "__module__", None) == "torch.utils.data._utils.worker":
            self._silence()
            self._devices.stop()
        elif self._measure:
            rank.worker_index = _index_of(process)
            if self._was_forked:
                self._measure()
            process.run = partial(_run_worker, process.run)


def _run_worker(run: Callable[[], None]) -> None:
    """multiprocessing catches a worker's error, so the probe shows it to itself where Python would have left it."""
    try:
        run()
    except BaseException as error:
        sys.last_value = _fatal_error(error)
        # A bare `raise` adds no entry, so the traceback has none of Memstep's.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise
    finally:
        exits.run()
        vars(sys).pop("last_value", None)
