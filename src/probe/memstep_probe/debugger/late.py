"""A probe in a process that started without one: another debugger's program, or a notebook's kernel."""

import json
import linecache
import sys
from functools import cache
from types import FrameType

from .. import records
from ..budget import Budget
from ..frames import TOOL_MODULES, module_name, stack
from ..inventory.inspector import Inspector
from ..inventory.survey import can_survey, cpu_storages
from ..lines.loading import sources
from ..memory.devices import Devices
from ..memory.history import History
from ..memory.origins import Origins
from ..platform_record import Platform
from ..usercode import UserCode
from .latency import send_at_once
from .questions import answer, inspector_commands


class _UncountedCpu:
    """For a kernel that is only asked questions: counting would slow it for good."""

    name = "cpu"

    def allocated(self) -> int:
        return 0

    def reserved(self) -> None:
        return None

    def blocks(self) -> dict[int, int]:
        raise NotImplementedError


class LateProbe:
    def __init__(self, counts_cpu: bool) -> None:
        records.hold_only()
        self._user_code = UserCode()
        self._devices = devices = Devices()
        self._relative = ["cpu"] if devices.cpu else []
        if devices.cpu and not counts_cpu:
            devices.cpu.stop()
            devices.known[devices.known.index(devices.cpu)] = _UncountedCpu()
        elif devices.cpu and can_survey():
            for address, size in cpu_storages(self._user_frames()).items():
                devices.cpu.adopt(address, size)
        history = History(devices)
        history.leave_to_program()
        origins = Origins(devices, history, Budget(0, 0), Budget(0, 0))
        origins.pause()
        self._inspector = Inspector(origins)
        self._platform = Platform(devices)

    def _user_frames(self) -> list[FrameType]:
        found = []
        for frame in (each for top in sys._current_frames().values() for each in stack(top)):
            file, module = frame.f_code.co_filename, module_name(frame)
            if file not in sources and not module.startswith(TOOL_MODULES) and file in self._user_code:
                sources[file] = "".join(linecache.getlines(file))
            if file in sources:
                found.append(frame)
        return found

    def sample(self) -> str:
        if pydevd := sys.modules.get("pydevd"):
            send_at_once(pydevd.get_global_debugger())
        for frame in self._user_frames():
            # Reading them again drops the debugger's copies of deleted variables. Its return values go too.
            frame.f_locals.get("__pydevd_ret_val_dict", {}).clear()
        self._inspector.reach_stop()
        self._platform.write_news()
        # A device that an earlier sample did not list held nothing then.
        levels = [
            {
                "device": each.name,
                "allocatedBytes": each.allocated(),
                "reservedBytes": each.reserved(),
                "beganEmpty": True,
            }
            for each in self._devices.in_use()
        ]
        return json.dumps({"devices": levels, "relativeDevices": self._relative, "entries": records.take_held()})

    def command(self, json_in_hex: str) -> str:
        return answer(inspector_commands(self._inspector, self._user_frames), json_in_hex)


@cache
def sampling() -> LateProbe:
    return LateProbe(counts_cpu=True)


@cache
def _looking_only() -> LateProbe:
    return LateProbe(counts_cpu=False)


def command(json_in_hex: str) -> str:
    if not can_survey() and not sampling.cache_info().currsize:
        return "[]"
    return (sampling() if sampling.cache_info().currsize else _looking_only()).command(json_in_hex)
