"""The ledger against PyTorch's own CPU allocator, with its journal and without."""

import pytest

START = """
import random
from memstep_probe.frameworks.torch import attaching, cpu
from memstep_probe.ledger.devices import Devices
from memstep_probe.ledger.ledger import Ledger, Stamp
from memstep_probe.runtime.budgets import effort
devices = Devices()
attaching.attach_from_the_start(devices, [])
"""
WITHOUT_JOURNAL = """
def refuse(library):
    raise OSError
cpu.Journal = refuse
"""


@pytest.mark.parametrize("set_up", ["", WITHOUT_JOURNAL])
def test_the_ledger_has_exactly_the_live_tensors(run_python, set_up):
    program = """
import torch
ledger, generator, live = Ledger(devices.known[0]), random.Random(1), {}
for serial in range(200):
    # Now and then, more than a journal holds.
    for _ in range(40_000 if serial % 70 == 1 else generator.randrange(5)):
        live[generator.randrange(30)] = torch.empty(generator.randrange(4), dtype=torch.uint8)
    ledger.catch_up(Stamp(None, 0, serial))
    assert ledger.sizes == {each.data_ptr(): each.numel() for each in live.values() if each.numel()}
    assert ledger.total == sum(origin.size for origin in ledger.watched) == devices.known[0].allocated()
print(len(ledger.sizes) > 10)
"""
    assert run_python(START + set_up + program) == "True"


def test_idle_tensors_cost_nothing_and_a_reused_address_gets_its_new_line(run_python):
    program = """
import torch
if devices.known[0].changes() is None:
    sys.exit(print("no journal"))
ledger, idle = Ledger(devices.known[0]), [torch.empty(1) for _ in range(5000)]
ledger.catch_up(Stamp(None, 0, 0))
before = effort.steps
idle[0] = None
idle[0] = torch.empty(1)
ledger.catch_up(Stamp(("train.py", 7), 0, 1))
print(effort.steps - before < 10, ledger.origins[idle[0].data_ptr()].place)
"""
    result = run_python(START + program)
    if result == "no journal":
        pytest.skip("this platform lists every block")
    assert result == "True ('train.py', 7)"


def test_many_cuda_blocks_are_followed_without_being_listed_and_no_reference_is_lost(run_python):
    program = """
import torch
from memstep_probe.ledger.follower import Follower
from memstep_probe.ledger.ledgers import Ledgers
if not torch.cuda.is_available():
    sys.exit(print("no CUDA"))
ledgers, generator = Ledgers(devices, Follower()), random.Random(1)
live = [torch.empty(1, device="cuda") for _ in range(6000)]
ledgers.open("test")
ledger, costs, references = ledgers.all[1], [], sys.getrefcount(False) + sys.getrefcount(True)
for _ in range(60):
    live[generator.randrange(30)] = torch.empty(generator.randrange(1, 5000), device="cuda")
    before = effort.steps
    ledgers.update(None)
    costs.append(effort.steps - before)
    assert ledger.sizes == ledger.source.blocks()
print(max(costs[1:]) < 1000, sys.getrefcount(False) + sys.getrefcount(True) > references - 30)
"""
    result = run_python(START + program)
    if result == "no CUDA":
        pytest.skip(result)
    assert result == "True True"


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_gauge_has_each_watchers_peak_and_what_was_made_since_a_position(run_python, device):
    program = f"""
import torch
from memstep_probe.ledger.gauge import Watcher, made_and_alive
device = {device!r}
if devices.known[0].changes() is None or (device == "cuda" and not torch.cuda.is_available()):
    sys.exit(print("no journal"))
generator, live = random.Random(1), {{0: torch.empty(1, device=device)}}
source = devices.in_use()[-1]
gauge, peaks = source.gauge, dict.fromkeys(Watcher, source.allocated())
for turn in range(1500):
    position, made = gauge.position(), {{}}
    for _ in range(40_000 if turn == 700 else generator.randrange(4)):
        before, key = source.allocated(), generator.randrange(30)
        new = torch.empty(generator.randrange(10 ** generator.randrange(7)), device=device)
        made[key] = source.allocated() - before
        peaks = {{watcher: max(peak, before + made[key]) for watcher, peak in peaks.items()}}
        live[key] = new
        del new
    assert made_and_alive(gauge, position) == (None if turn == 700 else sum(made.values()))
    watcher = generator.choice(list(Watcher))
    assert (gauge.level(), gauge.highest(watcher)) == (source.allocated(), peaks[watcher])
    peaks[watcher] = source.allocated()
print(source.name)
"""
    result = run_python(START + program)
    if result == "no journal":
        pytest.skip(result)
    assert result.startswith(device)
