"""Describes an error as a `Failure` of src/model/failure.ts. The description keeps nothing of the program alive."""

import builtins
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from traceback import walk_tb
from types import FrameType

from ..records import Record
from ..usercode import Place, UserCode, absolute, is_user

_MAX_MESSAGE = 2000
_MAX_RELATED = 4
_MAX_CALLERS = 4
_PRINTED_TRACEBACK = "Traceback (most recent call last):"
_PRINTED_FRAME = re.compile(r'^  File "(.+)", line (\d+), in .*\n(?:  (?!File ").*\n)*', re.MULTILINE)


def _at(place: Place | None) -> Record:
    return {"file": place and os.path.abspath(absolute(place[0])), "line": place and place[1]}


def _text(error: BaseException) -> str:
    with suppress(Exception):
        return str(error.msg if isinstance(error, SyntaxError) and error.msg else error)
    return ""


def _is_printed_traceback(error: BaseException | None) -> bool:
    """Pools of processes make the worker's traceback, as text, the cause of its error."""
    return type(error).__name__.endswith("RemoteTraceback")


def _linked(error: BaseException) -> Iterator[tuple[str, BaseException]]:
    """The errors that Python prints with this one, nearest first."""
    seen, waiting = {id(error)}, [error]
    for each in waiting:
        members = each.exceptions if isinstance(each, getattr(builtins, "BaseExceptionGroup", ())) else ()  # type: ignore[attr-defined]
        context = None if each.__suppress_context__ else each.__context__
        for relation, other in (*(("member", m) for m in members), ("cause", each.__cause__), ("context", context)):
            if other is not None and id(other) not in seen and not _is_printed_traceback(other):
                seen.add(id(other))
                waiting.append(other)
                yield relation, other


def own_places(steps: Iterable[tuple[FrameType, int | None]]) -> list[Place]:
    return [(frame.f_code.co_filename, line) for frame, line in steps if line and line > 0 and is_user(frame)]


def describe(kind: str, type_name: str, message: str, places: list[Place]) -> Record:
    """`places` come innermost first."""
    places = list(dict.fromkeys(places))
    message = message.strip()
    return {
        "kind": kind,
        "type": type_name,
        "message": message[:_MAX_MESSAGE] + "…" * (len(message) > _MAX_MESSAGE),
        **_at(places[0] if places else None),
        "callers": [_at(place) for place in places[1:][:_MAX_CALLERS]],
        "related": [],
    }


def _describe_alone(error: BaseException, user_code: UserCode) -> Record:
    name, message = type(error).__name__, _text(error)
    named: list[Place] = []
    """Lines for which this process has no frame."""
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and isinstance(error.lineno, int):
        named = [(error.filename, max(1, error.lineno))]
    elif error.__cause__ is not None and _is_printed_traceback(error.__cause__):
        named = _printed_places(_text(error.__cause__))
    elif _PRINTED_TRACEBACK in message and (frames := list(_PRINTED_FRAME.finditer(message))):
        # A DataLoader puts its worker's traceback in the message, between a heading and the worker's own message.
        named = _printed_places(message)
        heading = message[: message.index(_PRINTED_TRACEBACK)].removesuffix("Original ")
        message = message[frames[-1].end() :].removeprefix(f"{name}: ").strip() + "\n" + heading.strip()
    places = [place for place in named if place[0] in user_code and os.path.isfile(place[0])]
    places += own_places(walk_tb(error.__traceback__))[::-1]
    return describe("interrupt" if isinstance(error, KeyboardInterrupt) else "exception", name, message, places)


def _printed_places(text: str) -> list[Place]:
    last = text.rpartition(_PRINTED_TRACEBACK)[2]
    return [(file, int(line)) for file, line in _PRINTED_FRAME.findall(last)][::-1]


def describe_error(error: BaseException, user_code: UserCode) -> Record:
    failure = _describe_alone(error, user_code)
    for relation, other in islice(_linked(error), _MAX_RELATED):
        described = _describe_alone(other, user_code)
        failure["related"].append(
            {"relation": relation} | {key: described[key] for key in ("type", "message", "file", "line")}
        )
    return failure
