"""Events with any number of listeners."""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec
from weakref import WeakSet

Arguments = ParamSpec("Arguments")
_events: "WeakSet[Event[Any]]" = WeakSet()


class Event(Generic[Arguments]):
    def __init__(self) -> None:
        self.listeners: tuple[Callable[Arguments, object], ...] = ()
        """In the order in which they came. A hot path may call them itself."""
        _events.add(self)

    def listen(self, listener: Callable[Arguments, object], wanted: bool = True) -> None:
        if not wanted:
            self.forget(listener)
        elif listener not in self.listeners:
            self.listeners += (listener,)

    def forget(self, listener: Callable[Arguments, object]) -> None:
        self.listeners = tuple(each for each in self.listeners if each != listener)

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        for listener in self.listeners:
            listener(*arguments, **options)


def forget_all_listeners() -> None:
    """For a forked child, whose listeners measure its parent."""
    for event in tuple(_events):
        event.listeners = ()
