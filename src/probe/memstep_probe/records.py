"""This process's record file: one JSON object a line, written at once so that it survives a kill."""

import json
import os
from contextlib import suppress
from typing import Any

Record = dict[str, Any]

_MAX_HELD = 5000
_path: str | None = None
_held: list[bytes] | None = None
_noticed: set[str] = set()


def write_to(path: str, hold: bool) -> None:
    """With `hold`, nothing is written unless `release` is called."""
    global _path, _held
    _path, _held = path, [] if hold else None


def hold_only() -> None:
    """For a process with no file, whose records go back through `take_held`."""
    global _held
    if _path is None and _held is None:
        _held = []


def take_held() -> list[Record]:
    taken = [json.loads(line) for line in _held or ()]
    if _held:
        _held.clear()
    return taken


def stop_writing() -> None:
    global _path
    _path = None


def is_writing() -> bool:
    return _path is not None


def _append(data: bytes) -> None:
    # Opened each time, since programs close descriptors that they do not know. A full disk costs only the record.
    if _path is not None:
        with suppress(OSError), open(_path, "ab") as file:
            file.write(data)


def release() -> None:
    global _held
    held, _held = _held, None
    if held:
        _append(b"".join(held))


def write(record_type: str, /, **fields: Any) -> None:
    data = (json.dumps({"type": record_type, **fields}, separators=(",", ":")) + "\n").encode()
    if _held is None:
        _append(data)
    elif len(_held) < _MAX_HELD:
        _held.append(data)


def rank() -> Record:
    """The field to add to a record, when a launcher has given this process a rank."""
    value = os.environ.get("RANK", "")
    return {"rank": int(value)} if value.isdigit() else {}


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
    """The launcher speaks to the probe by making an empty file beside the records."""
    return _path is not None and os.path.exists(os.path.join(os.path.dirname(_path), word))
