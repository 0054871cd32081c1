"""Wires the probe together from the settings that the launcher left in the environment."""

import json
import os
from typing import Any

from . import records
from .lines import dynamo, sites
from .lines.loading import Loader
from .lines.main_script import claim_main_script
from .loops.finder import LoopFinder
from .memory.devices import Devices
from .memory.history import History
from .memory.peak import count_peak_resets
from .usercode import UserCode

SETTINGS_VARIABLE = "MEMSTEP_PROBE"

debug_session: Any = None
"""Where the adapter's expressions find the probe."""


def _hide_from_children(settings: dict[str, Any]) -> None:
    del os.environ[SETTINGS_VARIABLE]
    del os.environ["PYTHONPATH"]
    if settings["userPythonPath"] is not None:
        os.environ["PYTHONPATH"] = settings["userPythonPath"]


def _start_debug_session(devices: Devices, history: History) -> None:
    from .debugger.session import DebugSession, detach_forked_child
    from .debugger.stops import StopMeter

    global debug_session
    debug_session = DebugSession(StopMeter(devices, history), LoopFinder(), devices, history)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=detach_forked_child)


def _start_scan(options: dict[str, Any], devices: Devices, history: History) -> None:
    from .scan.scanner import Scanner, end_program

    Scanner(options, LoopFinder(), devices, history, None if options.get("keepRunning") else end_program)


def start(settings: dict[str, Any]) -> None:
    records.write_into(settings["folder"])
    devices = Devices()
    history = History(devices)
    count_peak_resets()
    loader = Loader(UserCode(settings.get("include", ()), settings.get("exclude", ())))
    loader.install()
    dynamo.hide_sites_from_dynamo()

    def stop_in_forked_child() -> None:
        records.write_into(None)
        sites.silence()
        devices.stop()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=stop_in_forked_child)
    if settings["mode"] == "debug":
        _hide_from_children(settings)
        _start_debug_session(devices, history)
    else:
        claim_main_script(loader)
        _start_scan(settings["scan"], devices, history)


def start_from_environment() -> None:
    settings = os.environ.get(SETTINGS_VARIABLE)
    if settings:
        start(json.loads(settings))
