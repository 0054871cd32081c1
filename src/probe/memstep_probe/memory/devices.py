"""The allocators that the program is using."""

import os
import sys
from collections.abc import Callable, Iterator
from threading import Lock
from typing import Any

from .. import imports, records
from . import jax, mlx, mps, tensorflow, xla, xpu
from .allocator import Allocator
from .cpu import CpuAllocator
from .cuda import CudaAllocator

_SEARCHES: dict[str, Callable[[Any], Iterator[list[Allocator]]]] = {
    "torch.mps": mps.devices,
    "torch.xpu": xpu.devices,
    "torch_xla": xla.devices,
    jax.BRIDGE: jax.devices,
    "mlx.core": mlx.devices,
    "tensorflow.python.eager.context": tensorflow.devices,
}
"""Given its module, each yields the devices that the program has started since it was last asked. It starts none."""

_FRAMEWORKS = ("torch", "jax", "mlx.core", "tensorflow")


def framework_loaded() -> bool:
    return not sys.modules.keys().isdisjoint(_FRAMEWORKS)


class Devices:
    def __init__(self) -> None:
        self.cpu: CpuAllocator | None = None
        self.cuda: list[CudaAllocator] = []
        self.known: list[Allocator] = []
        self.unreadable: list[str] = []
        """Devices that the program has started, and whose counters failed."""
        self._unused: list[Allocator] = []
        self._cuda_listed = False
        self._not_imported = set(_SEARCHES)
        self._searches: dict[str, Iterator[list[Allocator]]] = {}
        self._looking = Lock()
        self._cuda_state: dict[str, Any] = {}
        self._stopped = False
        imports.when_torch_loads(self._count_cpu)
        imports.when_defined("torch.cuda", "is_initialized", self._watch_cuda, "CUDA memory is not measured")

    def _count_cpu(self, extension: Any) -> None:
        if self._stopped:
            return
        try:
            self.cpu = CpuAllocator(os.path.dirname(extension.__file__))
        except (OSError, AttributeError, ValueError, RuntimeError) as error:
            records.report_failure("CPU tensor memory cannot be counted with this build of PyTorch", error)
        else:
            self.known.append(self.cpu)

    def _watch_cuda(self, cuda: Any) -> None:
        self._cuda_state = vars(cuda)

    @staticmethod
    def when_cuda_starts(callback: Callable[[], None], without_it: str) -> None:
        """`_lazy_call` is how PyTorch itself defers work, such as seeding, until the program starts CUDA."""
        process = os.getpid()

        def unless_forked() -> None:
            if os.getpid() == process:
                callback()

        # Once its module is whole: on Python 3.15 its own calls import lazily while they hold its lock.
        imports.when_defined("torch", "cuda", lambda torch: torch.cuda._lazy_call(unless_forked), without_it)

    @property
    def cuda_started(self) -> bool:
        """Every other question about CUDA would start it, at hundreds of MiB a device."""
        state = self._cuda_state
        # The private flag saves a call at every line. Seen in PyTorch 1.11 to 2.16.
        if "_initialized" in state:
            return bool(state["_initialized"])
        return bool(state and state["is_initialized"]())

    def in_use(self) -> list[Allocator]:
        """A device joins the end of this list at its first allocation, and never leaves it."""
        is_due = self._unused or self._searches or (not self._cuda_listed and self.cuda_started)
        if (is_due or not sys.modules.keys().isdisjoint(self._not_imported)) and self._looking.acquire(blocking=False):
            try:
                self._search()
                self._admit_used()
            finally:
                self._looking.release()
        return self.known

    def _search(self) -> None:
        if not self._cuda_listed and self.cuda_started:
            self._cuda_listed, torch = True, sys.modules["torch"]
            self._unused += (CudaAllocator(torch, index) for index in range(torch.cuda.device_count()))
        for name in filter(imports.is_imported, sys.modules.keys() & self._not_imported):
            self._not_imported.remove(name)
            self._searches[name] = _SEARCHES[name](sys.modules[name])
        for name, search in tuple(self._searches.items()):
            try:
                self._unused += next(search)
            except StopIteration:
                del self._searches[name]
            except Exception as error:
                records.report_failure(f"The memory of {name} cannot be read", error)

    def _admit_used(self) -> None:
        for allocator in tuple(self._unused):
            try:
                is_used = allocator.in_use() if isinstance(allocator, CudaAllocator) else allocator.allocated()
            except Exception as error:
                self._unused.remove(allocator)
                self.unreadable.append(allocator.name)
                records.report_failure(f"The memory of {allocator.name} cannot be read", error)
                continue
            if is_used:
                self._unused.remove(allocator)
                self.known.append(allocator)
                if isinstance(allocator, CudaAllocator):
                    self.cuda.append(allocator)

    def allocated(self) -> dict[str, int]:
        return {allocator.name: allocator.allocated() for allocator in self.in_use()}

    def forked(self) -> None:
        """A child may not use the devices that its parent had started, and may have inherited libc10's lock held."""
        if self.cpu and self.cpu.is_locked():
            self.cpu.stop()
            self.cpu = None
        self.known, self._unused, self.cuda = [self.cpu] if self.cpu else [], [], []
        self._cuda_listed, self._looking = self.cuda_started, Lock()

    def stop(self) -> None:
        if self.cpu:
            self.cpu.stop()
        self._stopped = self._cuda_listed = True
        self.known, self._unused, self.cuda, self._searches, self._not_imported = [], [], [], {}, set()
