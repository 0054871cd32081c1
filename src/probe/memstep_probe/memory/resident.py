"""The process's own memory, as the operating system counts it."""

import mmap
import sys


def resident_bytes() -> int | None:
    """On macOS the highest so far, which still shows a rise. None on Windows."""
    if sys.platform == "linux":
        with open("/proc/self/statm", "rb") as statm:
            return int(statm.read().split()[1]) * mmap.PAGESIZE
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None
