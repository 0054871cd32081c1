"""Names the recording of a process that is not its program's first, where no Memstep joins them."""

import os
from contextlib import suppress

from .rank import current_rank


def child_recording(out: str, run_started: float) -> str:
    """Replaces an earlier run's file of that rank, but not one of this run, as after a restart by the launcher."""
    stem, extension = os.path.splitext(out)
    rank = current_rank()
    if rank is not None:
        stem += f".rank{rank}"
        with suppress(OSError):
            if os.path.getmtime(stem + extension) < run_started:
                os.remove(stem + extension)
        if not os.path.exists(stem + extension):
            return stem + extension
    return f"{stem}.{os.getpid()}{extension}"
