"""Shows arrays in the Variables view without allocating."""

import threading
from collections.abc import Callable
from typing import Any

from ...heap.kinds import families, family_of
from ...runtime import hooks, imports


class _ArrayChildren:
    """pydevd's resolver interface."""

    def can_provide(self, kind: type, name: str) -> bool:
        return any(each.shows_attributes_of(kind) for each in families)

    def get_contents_debug_adapter_protocol(self, array: Any, fmt: object = None) -> list[tuple[str, Any, str | None]]:
        return [(name, value, f".{name}") for name, value in family_of(array).attributes_shown(array).items()]


def show_arrays_briefly(variable_details: Any) -> None:
    """Takes pydevd's module that describes values. Only the console and Copy Value still print an array's data."""
    handler = variable_details._TYPE_RESOLVE_HANDLER
    handler._initialize()
    hooks.DEBUGGER_VIEWS.replace(handler, "_resolve_providers", [_ArrayChildren(), *handler._resolve_providers])
    describing = threading.local()

    def describe(plain: Callable[..., Any], *arguments: Any, context: str | None = None, **options: Any) -> Any:
        describing.active = context not in ("repl", "clipboard")
        try:
            return plain(*arguments, context=context, **options)
        finally:
            describing.active = False

    def wrap(suspended_frames: Any) -> None:
        hooks.DEBUGGER_VIEWS.wrap(suspended_frames, "get_variable_details", describe)

    for family in families:
        family.print_briefly(lambda: getattr(describing, "active", False))
    imports.when_defined("_pydevd_bundle.pydevd_suspended_frames", "get_variable_details", wrap)
