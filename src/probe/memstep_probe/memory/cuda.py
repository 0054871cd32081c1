"""One device of PyTorch's CUDA (or ROCm) caching allocator."""

from typing import Any


def live_blocks(segments: list[dict[str, Any]]) -> dict[int, int]:
    return {
        block["address"]: block["size"]
        for segment in segments
        for block in segment["blocks"]
        if block["state"] == "active_allocated"
    }


class CudaAllocator:
    def __init__(self, torch: Any, index: int) -> None:
        self.name = f"cuda:{index}"
        self.index = index
        self._torch = torch
        # A seventh of the cost of torch.cuda.memory_stats, which flattens this. Seen in PyTorch 2.13 and 2.14.
        self._read = getattr(torch._C, "_cuda_memoryStats", None) or torch.cuda.memory_stats_as_nested_dict

    def statistics(self) -> dict[str, Any]:
        statistics: dict[str, Any] = self._read(self.index)
        return statistics

    def allocated(self) -> int:
        return int(self._read(self.index)["allocated_bytes"]["all"]["current"])

    def reserved(self) -> int:
        return int(self._read(self.index)["reserved_bytes"]["all"]["current"])

    def in_use(self) -> bool:
        """Reads both counters, so that statistics of another shape fail here and not at every line."""
        statistics = self._read(self.index)
        return bool(statistics["allocated_bytes"]["all"]["peak"] + statistics["reserved_bytes"]["all"]["peak"])

    def segments(self) -> list[dict[str, Any]]:
        """Raises RuntimeError for an allocator that cannot list them."""
        try:
            segments = self._torch.cuda.memory_snapshot(include_traces=False)
        except TypeError:  # An older PyTorch always includes them.
            segments = self._torch.cuda.memory_snapshot()
        if not all("address" in block for segment in segments for block in segment["blocks"][:1]):
            raise RuntimeError("this PyTorch does not give their addresses")
        return [segment for segment in segments if segment["device"] == self.index]

    def blocks(self) -> dict[int, int]:
        return live_blocks(self.segments())

    def free_and_total(self) -> tuple[int, int]:
        """The driver's figures for the whole device. Asking makes a context, so ask only about a device in use."""
        free, total = self._torch.cuda.mem_get_info(self.index)
        return free, total
