"""The commands that come through `evaluate`."""

import base64
import json
import zlib
from collections.abc import Callable
from types import FrameType
from typing import Any

from .partners import Inspection

_LONGEST_PLAIN_ANSWER = 100_000
_LONGEST_ANSWER = 16_000_000  # debugpy's adapter stops reading at a message of 16 MiB.

Commands = dict[str, Callable[[Any], Any]]


def inspection_commands(inspection: Inspection, frames: Callable[[], list[FrameType]]) -> Commands:
    return {
        "inventory": lambda _: inspection.take(frames()),
        "holders": lambda tensor_id: inspection.holders(tensor_id, frames()),
        "mark": lambda _: inspection.mark(),
    }


def answer(commands: Commands, json_in_hex: str) -> str:
    """Hex keeps a path from being read as code on its way through `evaluate`."""
    ((name, argument),) = json.loads(bytes.fromhex(json_in_hex)).items()
    text = json.dumps(commands[name](argument), separators=(",", ":"))
    if len(text) > _LONGEST_PLAIN_ANSWER:
        text = json.dumps({"deflated": base64.b64encode(zlib.compress(text.encode(), 1)).decode()})
    if len(text) > _LONGEST_ANSWER:
        raise ValueError("There are too many tensors to list. A scan still names the holder of most of them.")
    return text
