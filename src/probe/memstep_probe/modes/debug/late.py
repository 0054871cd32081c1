"""A probe in a process that started without one: another debugger's program, or a notebook's kernel."""

import json
import linecache
import sys
from collections.abc import Callable
from types import FrameType

from ...ledger.devices import Devices
from ...ledger.platform import Platform
from ...runtime import records
from ...runtime.frames import TOOL_MODULES, module_name, other_threads_frames, stack
from ...runtime.usercode import UserCode, sources
from .latency import send_at_once
from .partners import Inspection
from .questions import answer, inspection_commands


def running_user_frames(user_code: UserCode) -> list[FrameType]:
    found = []
    for frame in (each for top in (sys._getframe(1), *other_threads_frames().values()) for each in stack(top)):
        file = frame.f_code.co_filename
        if file not in sources and not module_name(frame).startswith(TOOL_MODULES) and file in user_code:
            sources[file] = "".join(linecache.getlines(file))
        if file in sources:
            found.append(frame)
    return found


class LateProbe:
    def __init__(self, devices: Devices, inspection: Inspection, frames: Callable[[], list[FrameType]]) -> None:
        self._devices = devices
        self._relative = [each.name for each in devices.known if each.is_in_host_memory]
        """Counted only from now on."""
        self._inspection = inspection
        self._frames = frames
        self._platform = Platform(devices)

    def sample(self) -> str:
        if pydevd := sys.modules.get("pydevd"):
            send_at_once(pydevd.get_global_debugger())
        for frame in self._frames():
            # Reading them again drops the debugger's copies of deleted variables. Its return values go too.
            frame.f_locals.get("__pydevd_ret_val_dict", {}).clear()
        self._inspection.reach_stop()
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
        return answer(inspection_commands(self._inspection, self._frames), json_in_hex)
