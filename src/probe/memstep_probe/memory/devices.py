"""The allocators that the program is using."""

import os
import sys
from collections.abc import Callable
from typing import Any

from .. import imports, records
from .cpu import CpuAllocator
from .cuda import CudaAllocator

Allocator = CpuAllocator | CudaAllocator


class Devices:
    def __init__(self) -> None:
        self.cpu: CpuAllocator | None = None
        self.cuda: list[CudaAllocator] = []
        self.known: list[Allocator] = []
        self._unused: list[CudaAllocator] | None = None
        self._cuda_state: dict[str, Any] = {}
        imports.when_defined("torch._C", "_TensorBase", self._count_cpu)
        imports.when_defined("torch.cuda", "_initialized", self._watch_cuda)

    def _count_cpu(self, extension: Any) -> None:
        try:
            self.cpu = CpuAllocator(os.path.dirname(extension.__file__))
        except (OSError, AttributeError, ValueError, RuntimeError) as error:
            records.report_failure("CPU tensor memory cannot be counted with this build of PyTorch", error)
        else:
            self.known.append(self.cpu)

    def _watch_cuda(self, cuda: Any) -> None:
        self._cuda_state = vars(cuda)

    @staticmethod
    def when_cuda_starts(callback: Callable[[], None]) -> None:
        """`_lazy_call` is how PyTorch itself defers work, such as seeding, until the program starts CUDA."""
        imports.when_defined("torch.cuda", "_lazy_call", lambda cuda: cuda._lazy_call(callback))

    @property
    def cuda_started(self) -> bool:
        """Every other question about CUDA would start it, at hundreds of MiB a device."""
        return bool(self._cuda_state.get("_initialized"))

    def in_use(self) -> list[Allocator]:
        """A device joins the end of this list at its first allocation, and never leaves it."""
        if self._unused is None and self.cuda_started:
            torch = sys.modules["torch"]
            self._unused = [CudaAllocator(torch, index) for index in range(torch._C._cuda_getDeviceCount())]
        if self._unused:
            for allocator in [allocator for allocator in self._unused if allocator.in_use()]:
                self._unused.remove(allocator)
                self.cuda.append(allocator)
                self.known.append(allocator)
        return self.known

    def allocated(self) -> dict[str, int]:
        return {allocator.name: allocator.allocated() for allocator in self.in_use()}

    def stop(self) -> None:
        """For a forked child, which may not use its parent's CUDA, and may have inherited libc10's lock held."""
        if self.cpu:
            self.cpu.stop()
        self.known, self._unused, self.cuda = [], [], []
