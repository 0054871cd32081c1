"""Wires the probe together from the settings that the launcher left in the environment."""

import json
import os
import sys
import time
from functools import partial
from typing import Any

from . import exits, imports, records
from .budget import Budget
from .holders.graphs import watch_for_saved_tensor_hooks
from .inventory.out_of_memory import OutOfMemoryWatcher
from .lines import dynamo
from .lines.loading import Loader, absolute, sources
from .lines.main_script import claim_main_script
from .loops.finder import LoopFinder
from .memory.devices import Devices
from .memory.history import History
from .memory.origins import Origins
from .memory.peak import count_peak_resets
from .processes.files import child_recording
from .processes.workers import Workers
from .usercode import UserCode

SETTINGS_VARIABLE = "MEMSTEP_PROBE"
FORMAT_VERSION = 1
Settings = dict[str, Any]

debug_session: Any = None
"""Where the adapter's expressions find the probe."""


def _hide_from_children(settings: Settings) -> None:
    del os.environ[SETTINGS_VARIABLE]
    del os.environ["PYTHONPATH"]
    if settings["userPythonPath"] is not None:
        os.environ["PYTHONPATH"] = settings["userPythonPath"]


def _open_records(settings: Settings) -> None:
    """A child process stays silent unless it trains: most are DataLoader workers or helpers."""
    is_first = "runStarted" not in settings
    settings.setdefault("runStarted", time.time())
    os.environ[SETTINGS_VARIABLE] = json.dumps(settings)
    if "folder" in settings:
        records.write_to(os.path.join(settings["folder"], f"{os.getpid()}.jsonl"), hold=not is_first)
        return
    records.write_to(settings["out"], not is_first, partial(child_recording, settings["out"], settings["runStarted"]))
    records.write("start", version=FORMAT_VERSION, kind="run", program=settings["program"])
    exits.register(partial(records.write, "end"))


def _in_forked_children(action: Any) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=action)


def _watch_for_out_of_memory(devices: Devices, origins: Origins) -> OutOfMemoryWatcher:
    watcher = OutOfMemoryWatcher(devices, origins)
    exits.register(watcher.program_ended)
    return watcher


def _start_debug_session(settings: Settings, devices: Devices, history: History) -> None:
    from .debugger.session import DebugSession, detach_forked_child

    global debug_session
    _hide_from_children(settings)
    origins = Origins(devices, history, Budget(2, 0.1), Budget(0.5, 0.03), always=True)
    debug_session = DebugSession(settings, devices, history, origins, _watch_for_out_of_memory(devices, origins))
    _in_forked_children(detach_forked_child)


def _start_scan(settings: Settings, devices: Devices, history: History) -> None:
    from .scan.scanner import Scanner, end_program

    options = settings["scan"]
    origins = Origins(devices, history, Budget(0.25, 0), Budget(0, 0))
    origins.follow_start_up()
    out_of_memory = _watch_for_out_of_memory(devices, origins)
    Scanner(options, LoopFinder(), devices, history, out_of_memory, None if options.get("keepRunning") else end_program)


def _start_run(settings: Settings, devices: Devices, history: History) -> None:
    from .record.growth_lines import GrowthLines
    from .record.recorder import Recorder

    # A run that is held to a limit must name the line that grows. This is spent only while the floor rises.
    later = Budget(2, 0.03) if settings.get("namesGrowth") else Budget(0.02, 0.004)
    origins = Origins(devices, history, Budget(0.5, 0.05), later)
    out_of_memory = _watch_for_out_of_memory(devices, origins)
    recorder = Recorder(devices, history, origins, LoopFinder(), bool(settings.get("everyLine")))
    recorder.on_floors = out_of_memory.iteration_ended
    recorder.on_iteration = GrowthLines(origins).iteration_ended


def start(settings: Settings) -> None:
    _open_records(settings)
    exits.register(imports.look_again)
    devices = Devices()
    history = History(devices)
    count_peak_resets()
    watch_for_saved_tensor_hooks()
    exits.run_before_hard_exit()
    loader = Loader(UserCode(settings.get("include", ()), settings.get("exclude", ())))
    loader.install()
    dynamo.hide_sites_from_dynamo()
    start_mode = {"debug": _start_debug_session, "scan": _start_scan, "run": _start_run}[settings["mode"]]

    def start_in_forked_worker() -> None:
        _open_records(settings)
        for file, text in sources.items():
            records.write("source", file=absolute(file), text=text)
        start_mode(settings, devices, history)

    Workers(devices, None if settings["mode"] == "debug" else start_in_forked_worker)
    if settings["mode"] != "debug":
        claim_main_script(loader)
    start_mode(settings, devices, history)


def start_from_environment() -> None:
    settings = os.environ.get(SETTINGS_VARIABLE)
    if settings:
        start(json.loads(settings))
