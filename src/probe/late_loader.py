"""Imports the probe from an archive in memory, so that it reaches a process on any machine and leaves no file."""

import base64
import importlib.util
import io
import sys
import zipfile
from importlib.machinery import ModuleSpec
from types import ModuleType


class ArchiveImporter:
    def __init__(self, archive: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(archive))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for member in (f"{stem}/__init__.py", f"{stem}.py") if name.partition(".")[0] == "memstep_probe" else ():
            if member in self._archive.namelist():
                is_package = member.endswith("__init__.py")
                return importlib.util.spec_from_loader(name, self, origin=member, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        member = str(module.__spec__ and module.__spec__.origin)
        module.__file__ = f"<memstep>/{member}"
        exec(compile(self._archive.read(member), module.__file__, "exec"), vars(module))


def load(archive_in_base64: str) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036 - this runs on whatever Python the debugger has
        raise RuntimeError("Memstep needs Python 3.10 or later.")
    if "memstep_probe" not in sys.modules:
        sys.meta_path.append(ArchiveImporter(base64.b64decode(archive_in_base64)))
    importlib.import_module("memstep_probe.start")
