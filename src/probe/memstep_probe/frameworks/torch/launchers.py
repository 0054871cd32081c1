"""What torchrun and `torch.multiprocessing.spawn` know of a rank that a signal has killed."""

import signal
from typing import Any


def killed_worker(error: Any) -> dict[str, int] | None:
    kind = type(error).__module__, type(error).__name__
    if kind == ("torch.multiprocessing.spawn", "ProcessExitedException") and error.exit_code < 0:
        return {"pid": error.error_pid, "rank": error.error_index, "signal": -error.exit_code}
    if kind == ("torch.distributed.elastic.multiprocessing.errors", "ChildFailedError"):
        # They are in the order in which torchrun saw them. It ends the rest with SIGTERM, and 30 s later SIGKILL.
        first = next(iter(error.failures.values()))
        for rank, each in error.failures.items():
            is_torchruns_doing = each.exitcode == -signal.SIGTERM or each.timestamp > first.timestamp + 1
            if each.exitcode < 0 and (each is first or not is_torchruns_doing):
                return {"pid": each.pid, "rank": rank, "signal": -each.exitcode}
    return None
