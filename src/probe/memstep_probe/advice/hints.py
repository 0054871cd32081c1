"""What the text of a line, or of the whole program, suggests that it does."""

import re
from functools import lru_cache

from ..runtime.traits import loaded_frameworks
from ..runtime.usercode import Place, source_line, sources

_TRAINING_CALL = re.compile(r"\.backward\(|\.fit\(|[Tt]rainer\w*\.train\(|Trainer\(|autograd\.grad\(")
_GRADIENT_CALL = re.compile(r"(\b|_)grad\(")
_WAITING_CALLS = {"sleep", "wait", "join", "start", "acquire", "release", "input", "is_set", "is_alive", "result"}


@lru_cache(maxsize=8)
def _any_source_has(pattern: re.Pattern[str], files: int) -> bool:
    """`files` is their number, so that a new one is read."""
    return any(map(pattern.search, tuple(sources.values())))


def source_trains() -> bool:
    """Whether the user's code could still start training, which makes the loops before that preparation."""
    return _any_source_has(_TRAINING_CALL, len(sources))


def training_may_follow() -> bool:
    awaits_gradient = any(each.may_yet_differentiate() for each in loaded_frameworks())
    return source_trains() or (awaits_gradient and _any_source_has(_GRADIENT_CALL, len(sources)))


def calls_backward(place: Place) -> bool:
    return "backward(" in source_line(place)


@lru_cache(maxsize=1024)
def only_waits(place: Place) -> bool:
    calls = re.findall(r"(\w+)\(", source_line(place))
    return bool(calls) and _WAITING_CALLS.issuperset(calls)
