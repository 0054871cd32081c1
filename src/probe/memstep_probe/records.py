"""This process's record file: one JSON object a line, written at once so that it survives a kill."""

import json
import os
from contextlib import suppress
from typing import Any

Record = dict[str, Any]

_folder: str | None = None
_noticed: set[str] = set()


def write_into(folder: str | None) -> None:
    global _folder
    _folder = folder


def own_path(suffix: str) -> str | None:
    return _folder and os.path.join(_folder, f"{os.getpid()}.{suffix}")


def write(kind: str, **fields: Any) -> None:
    path = own_path("jsonl")
    if path is None:
        return
    data = (json.dumps({"type": kind, **fields}, separators=(",", ":")) + "\n").encode()
    # Opened each time, since programs close descriptors that they do not know. A full disk costs only the record.
    with suppress(OSError), open(path, "ab") as file:
        file.write(data)


def notice(message: str) -> None:
    """Tells the user, once, of something that cannot be measured."""
    if message not in _noticed:
        _noticed.add(message)
        write("notice", message=message)


def report_failure(what: str, error: BaseException) -> None:
    if os.environ.get("MEMSTEP_TRACEBACKS"):
        import traceback

        traceback.print_exception(error)
    notice(f"{what}: {type(error).__name__}: {error}")


def was_told(word: str) -> bool:
    """The launcher speaks to the probe by making an empty file."""
    return _folder is not None and os.path.exists(os.path.join(_folder, word))
