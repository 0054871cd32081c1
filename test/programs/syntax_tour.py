"""Every kind of statement, for comparing instrumented code with plain code."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import enum
import functools

log = []


@functools.lru_cache(
    maxsize=2,
)
def branch(n: (lambda: 0)):
    """A docstring."""
    global log
    if n < 0:
        return
    elif n == 0:
        return "zero" if log else "first"
    else:
        total = (
            n
            + 1
        )
    if n: log.append(n); log.append(-n)
    return dict(
        total=total,
    )


def only_docstring():
    """Nothing else."""


def loops():
    for a in range(4):
        if a == 1:
            continue
        if a == 3:
            break
        if a == 2:
            log.append(a)
    else:
        log.append("unreached")
    for b in []:
        pass
    else:
        log.append("else")
    count = 0
    while count < 2 or not log:
        count += 1
    while True:
        count -= 1
        if not count:
            break
    for c in "ab": log.append(c)
    pairs = [
        (a, count),
        (count, a),
    ]
    log.append([x for x, _ in pairs])


def generator():
    received = yield 1
    log.append(received)
    yield
    result = yield from map(lambda value: str(value), range(2))
    return result


async def numbers():
    for n in range(2):
        yield n


async def coroutine():
    async for n in numbers():
        await asyncio.sleep(0)
        log.append(n)
    return await asyncio.sleep(0, "slept")


def errors():
    try:
        with contextlib.suppress(KeyError):
            raise KeyError
        assert not log, "message"
    except AssertionError as error:
        log.append(str(error))
        return "handled"
    finally:
        log.append("finally")


def matching(value):
    match value:
        case [first, *_]:
            return first
        case _:
            pass


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass
class Point:
    """Documented."""

    x: int
    y: int = 2


log.append([branch(n) for n in (-1, 0, 2)])
loops()
log.append((list(generator()), asyncio.run(coroutine()), errors(), matching([1]), matching(2), only_docstring()))
log.append((__doc__, branch.__doc__, only_docstring.__doc__, Point.__doc__))
log.append(branch.__wrapped__.__annotations__)
log.append((list(Colour.__members__), repr(Point(1))))
