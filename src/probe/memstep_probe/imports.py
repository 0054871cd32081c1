"""Runs callbacks as the program imports its libraries. The probe never imports them itself."""

import sys
from collections.abc import Callable
from typing import Any

from . import records


class _Observer:
    """A finder that finds nothing: each import is a chance to see what the imports before it have defined."""

    def __init__(self) -> None:
        self.waiting: list[tuple[str, str, Callable[[Any], None]]] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        for wait in tuple(self.waiting):
            module_name, attribute, callback = wait
            module = sys.modules.get(module_name)
            if module is not None and attribute in vars(module):
                try:
                    self.waiting.remove(wait)
                except ValueError:
                    continue  # A nested import, or another thread, got there first.
                try:
                    callback(module)
                except Exception as error:
                    records.report_failure(f"Memstep could not attach to {module_name}", error)


_observer = _Observer()


def when_defined(module: str, attribute: str, callback: Callable[[Any], None]) -> None:
    """Calls `callback(module)` at the first import after the module has gained `attribute`."""
    if _observer not in sys.meta_path:
        sys.meta_path.insert(0, _observer)
    _observer.waiting.append((module, attribute, callback))
    _observer.find_spec(module)
