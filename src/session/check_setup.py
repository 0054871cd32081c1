"""A small program that `memstep doctor` records: it describes its Python, and allocates a known size on each kind
of device. Each fact is printed as soon as it is known, since importing a broken framework can end the process."""

import importlib
import importlib.metadata
import json
import os
import platform
import sys
from contextlib import suppress
from typing import Any

LIBRARIES = ("lightning", "pytorch-lightning", "transformers", "accelerate", "jax", "mlx", "tensorflow", "torch-xla")


def tell(**facts: object) -> None:
    print(f"\nmemstep-facts {json.dumps(facts)}", flush=True)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def check_debugger(folder: str) -> None:
    sys.path.insert(0, folder)
    try:
        importlib.import_module("debugpy.adapter.clients")
        tell(debugger=importlib.import_module("debugpy").__version__)
    except Exception as error:
        tell(debuggerError=describe(error))
    finally:
        sys.path.remove(folder)


def accelerators(torch: Any) -> list[dict[str, object]]:
    found: list[dict[str, object]] = []
    for kind in ("cuda", "xpu"):
        backend: Any = getattr(torch, kind, None)
        for index in range(backend.device_count() if backend and backend.is_available() else 0):
            about = backend.get_device_properties(index)
            found.append({"device": f"{kind}:{index}", "name": about.name, "capacityBytes": about.total_memory})
    if torch.backends.mps.is_available():
        found.append({"device": "mps", "name": "Apple GPU", "capacityBytes": None})
    return found


def check_torch(size: int) -> None:
    torch = importlib.import_module("torch")
    toolkit = f"ROCm {torch.version.hip}" if torch.version.hip else torch.version.cuda and f"CUDA {torch.version.cuda}"
    tell(torch=torch.__version__, toolkit=toolkit, hidesDevices=os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"))
    kept = [torch.empty(size, dtype=torch.uint8)]
    devices = accelerators(torch)
    tell(devices=devices)
    if devices:
        torch.empty(1, device=devices[0]["device"])  # Starts the device.
        kept.append(torch.empty(size, dtype=torch.uint8, device=devices[0]["device"]))
    if torch.cuda.is_initialized():
        tell(allocator=torch.cuda.get_allocator_backend())


def main() -> None:
    libraries = []
    for name in LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):
            libraries.append(f"{name} {importlib.metadata.version(name)}")
    tell(python=platform.python_version(), libraries=libraries)
    check_debugger(sys.argv[1])
    try:
        check_torch(int(sys.argv[2]))
    except Exception as error:
        tell(torchError=describe(error))


if __name__ == "__main__":
    main()
