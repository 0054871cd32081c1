"""The list of hooks is whole, and what a handler raises reaches the program."""

import json

FIND_CHANGES = """
import types

def is_ours(value):
    if type(value).__name__ == "Preceded":
        return True
    function = value.__func__ if type(value) is types.MethodType else value
    names = function.__globals__ if type(function) is types.FunctionType else {"__name__": type(value).__module__}
    return str(names.get("__name__")).startswith("memstep_probe")

def changes():
    found = set()
    for name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and not name.startswith(("memstep_probe", "__main__")):
            for key, value in list(vars(module).items()):
                inner = vars(value).items() if type(value) is type else ()
                held = value if type(value) is list else ()
                found |= {key for each in (value, *held) if is_ours(each)}
                found |= {attribute for attribute, each in inner if is_ours(each)}
    return found
"""


def test_every_change_to_a_module_is_listed_and_can_be_undone(run_python, tmp_path):
    settings = {"mode": "scan", "folder": str(tmp_path), "scan": {}}
    changed, left, targets = json.loads(
        run_python(f"""{FIND_CHANGES}
import json
from memstep_probe import start
from memstep_probe.runtime import hooks
start.start({settings!r})
import torch, pdb, multiprocessing, runpy
for _ in range(5):
    torch.ones(1, requires_grad=True).backward()
changed = changes()
hooks.undo_all()
print(json.dumps([list(changed), list(changes()), " ".join(each.record["target"] for each in hooks.ALL)]))
""")
    )
    assert {"_exit", "_make_grads", "meta_path", "get_objects"} <= set(changed)
    assert [name for name in changed if f".{name}" not in targets] == []
    assert set(left) <= {"__code__", "enable", "disable", "is_enabled"}  # The list says that these stay.


def test_a_handler_runs_after_the_probe_has_finished_and_in_the_programs_frame(run_python):
    assert (
        run_python("""
import signal, traceback
from memstep_probe.runtime.guard import guarded
from memstep_probe.runtime.signals import hold_back_handlers
hold_back_handlers()

def handler(number, frame):
    raise TimeoutError("up")

def reading():
    signal.raise_signal(signal.SIGALRM)
    print("finished", end=" ")

signal.signal(signal.SIGALRM, handler)
try:
    guarded("lost", reading)()
    for _ in range(100):
        abs(1)
except TimeoutError as error:
    names = [each.name for each in traceback.extract_tb(error.__traceback__)]
    print(*names, signal.getsignal(signal.SIGALRM) is handler)
""")
        == "finished <module> handler True"
    )
