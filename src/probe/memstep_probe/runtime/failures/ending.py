"""Notes how this process fails. src/session/endings.ts reads the notes of all processes, and picks the cause."""

import functools
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any

from .. import exits, hooks, process, records, usercode
from ..guard import drop_own_entries, entry_point, guarded
from ..records import Record
from ..traits import loaded_frameworks
from ..usercode import Place, UserCode
from .errors import describe, describe_error, own_places
from .faults import write_faults_to

_LOST = "How the program ended is not known"


def _exit_code(status: object) -> int:
    return 0 if status is None else status & 0xFF if isinstance(status, int) else 1


def _uncaught_error() -> BaseException | None:
    """pytest and consoles also leave errors there, which they have caught, and which so never reached the top."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, BaseException):
        return None
    return error if error.__traceback__ is None or error.__traceback__.tb_frame.f_back is None else None


class _ObservedExit:
    """Passes for `sys.exit`. A function would not: as an attribute of a class it becomes a method."""

    def __init__(self, observe: Callable[[object, FrameType | None], None]) -> None:
        self._plain, self._observe = sys.exit, observe
        functools.update_wrapper(self, sys.exit)
        entry_point(_ObservedExit.__call__.__code__)

    def __call__(self, /, *arguments: Any, **options: Any) -> None:
        try:
            self._observe(arguments[0] if arguments else None, sys._getframe().f_back)
            self._plain(*arguments, **options)
        except BaseException as error:
            drop_own_entries(error)
            raise

    def __reduce__(self) -> str:
        return "exit"

    def __repr__(self) -> str:
        return repr(self._plain)


class Ending:
    def __init__(self) -> None:
        self._path: str | None = None
        self._note: Record | None = None
        hooks.FAILING_EXITS.replace(sys, "exit", _ObservedExit(guarded(_LOST, self._exit_called)))

    def watch(self, folder: str | None, user_code: UserCode) -> None:
        """For each process. Without a launcher's folder, the failure goes into the recording's last entry."""
        self._user_code, self._note = user_code, None
        exits.error_ends_process.listen(guarded(_LOST, self._ended_by))
        exits.hard_exit_called.listen(guarded(_LOST, self._hard_exit_called))
        exits.register(_LOST, self._at_exit)
        if folder is not None:
            self._path = os.path.join(folder, "endings", str(os.getpid()))
            with suppress(OSError):
                os.mkdir(os.path.dirname(self._path))
            self._append({"rank": process.launcher_rank() if process.worker_index is None else process.worker_index})
            for file in usercode.sources:
                self._note_own_file(file)
            usercode.own_file_loaded.listen(self._note_own_file)
            write_faults_to(self._path)

    def _append(self, note: Record) -> None:
        if self._path:
            with suppress(OSError), open(self._path, "a") as file:
                file.write(json.dumps(note) + "\n")

    def _note_own_file(self, file: str) -> None:
        as_faulthandler_prints = file.encode("ascii", "backslashreplace").decode()
        self._append({"ownFile": [as_faulthandler_prints, usercode.absolute(file)]})

    def _keep(self, failure: Record, **facts: object) -> None:
        rank = process.current_rank()
        self._note = {"failure": failure | ({} if rank is None else {"rank": rank}), "time": time.time(), **facts}

    def _keep_exit(self, status: object, handled: BaseException | None, places: list[Place], **facts: object) -> None:
        """Hydra and many scripts print an error themselves, and exit while they handle it. A message says more."""
        if _exit_code(status) == 0:
            self._note = None
        elif handled is not None and not isinstance(handled, SystemExit) and not isinstance(status, str):
            self._keep(describe_error(handled, self._user_code), **facts)
        else:
            message = str(status) if isinstance(status, str | BaseException) else ""
            self._keep(describe("exit", "SystemExit", message, places), **facts)

    def _exit_called(self, status: object, caller: FrameType | None) -> None:
        """The program may yet catch it, so it counts only if the exit code agrees."""
        if caller and threading.get_ident() == threading.main_thread().ident:
            self._keep_exit(status, sys.exc_info()[1], own_places(walk_stack(caller)), ifExitCode=_exit_code(status))

    def _hard_exit_called(self, status: object) -> None:
        if _exit_code(status):
            self._keep_exit(status, sys.exc_info()[1], own_places(walk_stack(sys._getframe())))

    def _ended_by(self, error: BaseException) -> None:
        if isinstance(error, SystemExit):
            self._keep_exit(error.code, error.__context__, own_places(walk_tb(error.__traceback__))[::-1])
        else:
            killed = next(filter(None, (each.killed_worker(error) for each in loaded_frameworks())), None)
            self._keep(describe_error(error, self._user_code), killedWorker=killed)
        if self._note:
            self._append(self._note)  # A debugger holds the process here.

    def _at_exit(self) -> None:
        if (error := _uncaught_error()) is not None:
            self._ended_by(error)
        elif self._note:
            self._append(self._note)
        elif self._path:
            with suppress(OSError):
                os.remove(self._path)  # A program may start thousands of Pythons.

    def write_end(self) -> None:
        """With no launcher, nobody sees the exit code."""
        failure = self._note["failure"] if self._note and "ifExitCode" not in self._note else None
        if failure and process.launcher_rank() is not None:
            records.release()
        records.write("end", **({"failure": failure} if failure else {}))
