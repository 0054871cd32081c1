"""The versions and devices of a recording. It names no host and no user."""

import os
import sys

from . import records
from .memory.capacity import capacity_of, properties_of
from .memory.cuda import CudaAllocator
from .memory.devices import Devices

_FRAMEWORKS = {
    "torch": "PyTorch",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "mlx.core": "MLX",
    "torch_xla": "torch_xla",
    "lightning": "Lightning",
    "transformers": "Transformers",
}


def _attribute(module: str, name: str) -> str | None:
    names = getattr(sys.modules.get(module), "__dict__", {})
    # Asking a lazy module would run its code. That of Transformers keeps its plain values in `_objects`.
    value = names.get(name) or names.get("_objects", {}).get(name)
    return str(value) if value else None


def _versions() -> dict[str, str]:
    system = f"{os.uname().sysname} {os.uname().machine}" if hasattr(os, "uname") else "Windows"
    versions = {"Python": sys.version.split()[0], "System": system}
    loaded = {label: _attribute(module, "__version__") for module, label in _FRAMEWORKS.items()}
    loaded |= {"CUDA": _attribute("torch.version", "cuda"), "ROCm": _attribute("torch.version", "hip")}
    return versions | {label: version for label, version in loaded.items() if version}


class Platform:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._written: object = None

    def write_news(self) -> None:
        versions, allocators = _versions(), list(self._devices.known)
        if (versions, allocators) == self._written:
            return
        self._written = versions, allocators
        devices = [
            {
                "device": each.name,
                **records.rank(),
                "name": properties_of(each).name if isinstance(each, CudaAllocator) else None,
                "capacityBytes": capacity_of(each),
            }
            for each in allocators
        ]
        records.write("platform", platform={"versions": versions, "devices": devices})
