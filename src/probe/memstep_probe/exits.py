"""What the probe does as its process ends. A forked worker ends without atexit, so it calls `run` itself."""

import atexit
from collections.abc import Callable

_actions: list[Callable[[], None]] = []


def register(action: Callable[[], None]) -> None:
    """As with atexit, the last to be registered runs first."""
    _actions.append(action)


def run() -> None:
    while _actions:
        _actions.pop()()


def forget() -> None:
    _actions.clear()


atexit.register(run)
