"""What the NVIDIA driver counts for each process on a device. Devices go by UUID, since its indexes are not CUDA's."""

import ctypes
import shutil
import subprocess
import sys

Usage = dict[int, int | None]
"""Bytes by process id. The driver gives none on Windows and WSL."""

_LIBRARY = "nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1"
_MAX_PROCESSES = 256
_NOT_AVAILABLE = (1 << 64) - 1


class _Process(ctypes.Structure):
    _fields_ = (("pid", ctypes.c_uint), ("used", ctypes.c_ulonglong), ("instances", ctypes.c_uint * 2))


def from_nvml(uuid: str, library: str = _LIBRARY) -> Usage | None:
    try:
        nvml = ctypes.CDLL(library)
        list_processes = nvml.nvmlDeviceGetComputeRunningProcesses_v3
        if nvml.nvmlInit_v2():
            return None
    except (OSError, AttributeError):
        return None
    try:
        device, count, processes = ctypes.c_void_p(), ctypes.c_uint(_MAX_PROCESSES), (_Process * _MAX_PROCESSES)()
        if nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(device)):
            return None
        if list_processes(device, ctypes.byref(count), processes):
            return None
        return {each.pid: None if each.used == _NOT_AVAILABLE else each.used for each in processes[: count.value]}
    finally:
        nvml.nvmlShutdown()  # It counts its users, so the program's own use goes on.


def from_nvidia_smi(uuid: str) -> Usage | None:
    program = shutil.which("nvidia-smi")
    if program is None:
        return None
    query = [program, "--query-compute-apps=gpu_uuid,pid,used_memory", "--format=csv,noheader,nounits"]
    try:
        output = subprocess.run(query, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    rows = [[cell.strip() for cell in line.split(",")] for line in output.stdout.splitlines()]
    return {
        int(row[1]): int(row[2]) << 20 if row[2].isdigit() else None
        for row in rows
        if len(row) == 3 and row[0] == uuid and row[1].isdigit()
    }


def usage_by_process(uuid: str) -> Usage | None:
    usage = from_nvml(uuid)
    return from_nvidia_smi(uuid) if usage is None else usage
