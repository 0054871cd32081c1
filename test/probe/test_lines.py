"""Line events, from whichever way this Python has. Each program runs in a process of its own."""

import dis
import glob
import os
import sys
import types
import warnings
from pathlib import Path

import pytest
from memstep_probe.lines import points
from memstep_probe.runtime.usercode import sources

TOUR = (Path(__file__).parent.parent / "programs" / "syntax_tour.py").read_text()
rewrites = pytest.mark.skipif(sys.version_info >= (3, 12), reason="sys.monitoring leaves the code alone")


def listening(*moments):
    return f"""
events = []
ear = Ear(lambda site, frame: events.append(f"{{site.moment.name}} {{site.line}}"), {", ".join(moments)})
ear.open()
import program
print(*events, sep=", ")
"""


def test_results_positions_and_a_tracers_events_are_those_of_plain_code(run_with_lines):
    driver = """
seen = []
def trace(frame, event, arg):
    if frame.f_code.co_filename.endswith("program.py"):
        positions = list(getattr(frame.f_code, "co_positions", list)())
        seen.append((event, frame.f_lineno, event == "exception" and positions[frame.f_lasti // 2 :][:1]))
        return trace
Ear(lambda site, frame: None, *Moment).open()
sys.settrace(trace)
import program
sys.settrace(None)
print(program.log, seen)
"""
    assert run_with_lines(TOUR, driver) == run_with_lines(TOUR, driver, follows=False)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ('"""Text."""\na = max(\n  1,\n  2,\n)\nif a: b = 1; c = 2\n', "LINE 2, LINE 6"),
        (
            "for a in range(2):\n    if a:\n        continue\n",
            "LINE 1, LOOP 1, PASS 1, LINE 2, LINE 1, PASS 1, LINE 2, LINE 3, LINE 1",
        ),
        ("for a in [b for b in 'xy']: c = a\n", "LINE 1, LOOP 1, PASS 1, LINE 1, PASS 1, LINE 1"),
        (
            "n = 2\nfor a in 'x':\n    while n:\n        n -= 1\n        continue\n",
            "LINE 1, LINE 2, LOOP 2, PASS 2, LINE 3, LOOP 3, "
            "PASS 3, LINE 4, LINE 5, LINE 3, PASS 3, LINE 4, LINE 5, LINE 3, LINE 2",
        ),
        ("with open(__file__):\n    a = 1\nb = '<%s>' % (a,)\n", "LINE 1, LINE 2, LINE 3"),
        (
            "def f():\n    try:\n        return len('')\n    finally:\n        a = 1\nf()\n",
            "LINE 1, LINE 6, LINE 2, LINE 3, LINE 5",
        ),
    ],
)
def test_each_execution_of_a_statement_and_each_pass_of_a_loop_reports_once(run_with_lines, program, expected):
    assert run_with_lines(program, listening("Moment.LINE", "Moment.LOOP", "Moment.PASS")) == expected


def test_a_frame_reports_its_start_and_each_time_that_it_leaves_and_goes_on(run_with_lines):
    program = "import functools\n@functools.cache\ndef f():\n    yield 1\n    return 2\nlist(f())\n"
    heard = run_with_lines(program, listening("Moment.CALL", "Moment.ENTER", "Moment.LEAVE"))
    assert heard == "CALL 3, LEAVE 4, ENTER 4, LEAVE 5, LEAVE 6"


def test_each_ear_mutes_for_itself_and_hears_again_once_opened(run_with_lines):
    driver = """
import program
once, always = [], []
muting = Ear(lambda site, frame: (once.append(site), muting.muted.add(site)), Moment.CALL)
other = Ear(lambda site, frame: always.append(site), Moment.CALL)
for change in (muting.open, other.open, other.close, muting.open):
    change()
    program.f(), program.f(), program.f()
    print(len(once), len(always), end="; ")
"""
    assert run_with_lines("def f():\n    pass\n", driver) == "1 0; 1 3; 1 3; 2 3;"


def test_lines_are_still_heard_once_a_profiler_has_started(run_with_lines):
    program = "import sys\nsys.setprofile(lambda *event: None)\na = 1\nsys.setprofile(None)\nb = 2\n"
    assert run_with_lines(program, listening("Moment.LINE")) == "LINE 1, LINE 2, LINE 3, LINE 4, LINE 5"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no sys.monitoring")
def test_no_line_is_missed_where_another_tool_disables_its_own_event(run_with_lines):
    other_tool = """
sys.monitoring.use_tool_id(1, "coverage")
sys.monitoring.register_callback(1, sys.monitoring.events.LINE, lambda code, line: sys.monitoring.DISABLE)
sys.monitoring.set_events(1, sys.monitoring.events.LINE)
"""
    heard = run_with_lines("for a in 'xy':\n    b = a\n", other_tool + listening("Moment.LINE"))
    assert heard == "LINE 1, LINE 2, LINE 1, LINE 2, LINE 1"


def test_a_failing_listener_costs_the_events_and_not_the_program(run_with_lines):
    driver = "Ear(lambda site, frame: 1 / 0, Moment.LINE).open()\nimport program\nprint(program.b)"
    assert run_with_lines("a = 1\nb = a + 1\n", driver) == "2"


def test_what_is_raised_at_a_try_line_meets_the_handlers_around_it(run_with_lines):
    program = "try:\n    for a in 'x':\n        try:\n            pass\n        except KeyError:\n            pass\n"
    driver = "Ear(lambda site, frame: sys.exit(), Moment.PASS).open()\nimport program"
    assert run_with_lines(program + "finally:\n    print('cleaned')\n", driver) == "cleaned"


def test_readers_of_a_function_and_bytecode_caches_get_its_plain_code(run_with_lines):
    driver = """
import program, marshal, pathlib
Ear(lambda site, frame: print("heard", end=" "), Moment.CALL).open()
plain = compile(pathlib.Path(program.__file__).read_text(), program.__file__, "exec")
cached = marshal.loads(pathlib.Path(program.__spec__.cached).read_bytes()[16:])
exec(compile("code = program.f.__code__", "reader.py", "exec"))
print(code in plain.co_consts, cached == plain, program.f())
"""
    assert run_with_lines("def f():\n    return 1\n", driver) == "heard True True 1"


def test_long_jumps_and_many_constants_survive(run_with_lines):
    body = "".join(f"        if n % {n + 2}: total += {n}.5\n" for n in range(400))
    program = f"def f(total=0):\n    for n in range(5):\n{body}    return total\nprint(f())\n"
    driver = "Ear(lambda site, frame: None, *Moment).open()\nimport program"
    assert run_with_lines(program, driver) == run_with_lines(program, driver, follows=False)


def all_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_code(constant)


@rewrites
def test_every_point_in_a_part_of_the_standard_library_has_a_tripwire(monkeypatch):
    from memstep_probe.lines.rewriting import possible_units

    checked = 0
    for file in glob.glob(os.path.join(os.path.dirname(dis.__file__), "[bc]*.py")):
        monkeypatch.setitem(sources, file, Path(file).read_text())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = compile(sources[file], file, "exec")
        for code in filter(points.has_sites, all_code(module)):
            assert points.points_of(code).keys() <= {2 * unit for unit in possible_units(code)}, (file, code.co_name)
            checked += 1
    assert checked > 500
