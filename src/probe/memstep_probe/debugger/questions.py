"""The commands that come through `evaluate`."""

import json
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..inventory.inspector import Inspector

Commands = dict[str, Callable[[Any], Any]]


def inspector_commands(inspector: Inspector, frames: Callable[[], list[FrameType]]) -> Commands:
    return {
        "inventory": lambda _: inspector.take(frames()),
        "holders": lambda tensor_id: inspector.holders(tensor_id, frames()),
        "mark": lambda _: inspector.mark(),
    }


def answer(commands: Commands, json_in_hex: str) -> str:
    """Hex keeps a path from being read as code on its way through `evaluate`."""
    ((name, argument),) = json.loads(bytes.fromhex(json_in_hex)).items()
    return json.dumps(commands[name](argument), separators=(",", ":"))
