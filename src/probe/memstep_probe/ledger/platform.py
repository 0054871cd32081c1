"""The versions and devices of a recording. It names no host and no user."""

import os
import sys

from ..runtime import records
from ..runtime.traits import known_frameworks
from .devices import Devices


def _attribute(path: str) -> str | None:
    module, _, name = path.rpartition(".")
    names = getattr(sys.modules.get(module), "__dict__", {})
    # Asking a lazy module would run its code. Some keep their plain values in `_objects`.
    value = names.get(name) or names.get("_objects", {}).get(name)
    return str(value) if value else None


def _versions() -> dict[str, str]:
    system = f"{os.uname().sysname} {os.uname().machine}" if hasattr(os, "uname") else "Windows"
    loaded = {label: _attribute(path) for each in known_frameworks for path, label in each.labels.items()}
    return {"Python": sys.version.split()[0], "System": system} | {key: each for key, each in loaded.items() if each}


class Platform:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._written: object = None

    def write_news(self) -> None:
        versions, known = _versions(), list(self._devices.known)
        if (versions, known) != self._written:
            self._written = versions, known
            devices = [
                {"device": each.name, **records.rank(), "name": each.product_name(), "capacityBytes": each.capacity()}
                for each in known
            ]
            records.write("platform", platform={"versions": versions, "devices": devices})
