"""How memory between iterations has moved, in constant space. It tells a leak from a step that never fitted."""

from dataclasses import dataclass, field

_RISES_IN_A_LONG_RUN = 8


@dataclass
class _Floor:
    first: int
    latest: int = 0
    highest: int = 0
    new_highs: int = 0
    iterations: int = 0
    last_high_at: int = 0


@dataclass
class Floors:
    iterations: int = 0
    _floors: dict[str, _Floor] = field(default_factory=dict)

    def iteration_ended(self, completed: int, levels: dict[str, int]) -> None:
        self.iterations = completed
        if completed < 1:
            return  # The optimizer has no state yet.
        for device, level in levels.items():
            floor = self._floors.get(device) or self._floors.setdefault(device, _Floor(level, highest=level))
            floor.latest = level
            floor.iterations += 1
            if level > floor.highest:
                floor.highest, floor.last_high_at = level, floor.iterations
                floor.new_highs += 1

    def growth(self, device: str) -> tuple[int, int] | None:
        """Bytes and iterations, if the floor has risen again and again, and lately. A warm-up does neither."""
        floor = self._floors.get(device)
        if floor is None:
            return None
        steps = floor.iterations - 1
        rose_often = floor.new_highs >= max(2, min(_RISES_IN_A_LONG_RUN, steps // 2))
        rose_lately = floor.last_high_at > 0.75 * floor.iterations
        return (
            (floor.latest - floor.first, steps) if rose_often and rose_lately and floor.latest > floor.first else None
        )
