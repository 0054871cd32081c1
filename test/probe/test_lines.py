import marshal
import pickle
import sys
import types
from pathlib import Path

import pytest
from memstep_probe.lines import sites
from memstep_probe.lines.instrument import compile_with_sites
from memstep_probe.lines.sites import Kind

TOUR = Path(__file__).parent.parent / "programs" / "syntax_tour.py"


@pytest.fixture(autouse=True)
def no_listeners():
    yield
    sites.silence()


def run_traced(code):
    lines = []

    def trace(frame, event, arg):
        if frame.f_code.co_filename != code.co_filename:
            return None
        if event == "line":
            lines.append(frame.f_lineno)
        return trace

    module = sys.modules["tour"] = types.ModuleType("tour")
    sys.settrace(trace)
    try:
        exec(code, vars(module))
    finally:
        sys.settrace(None)
    return module.log, lines


def heard(source, *kinds):
    events = []
    for kind in kinds:
        sites.listen(kind, lambda site, frame: events.append((site.kind.name, site.line)))
    exec(compile_with_sites(source, "script.py"), {})
    return events


def test_results_and_line_events_are_those_of_plain_code():
    source = TOUR.read_text()
    assert run_traced(compile_with_sites(source, "tour.py")) == run_traced(compile(source, "tour.py", "exec"))


def test_a_statement_over_several_lines_reports_once_at_its_first():
    assert heard("a = max(\n  1,\n  2,\n)\nif a: b = 1; c = 2\n", Kind.LINE) == [("LINE", 1), ("LINE", 5)]


def test_a_loop_reports_its_start_each_pass_and_each_return_to_its_header():
    events = heard("for a in range(2):\n    if a:\n        continue\n", Kind.LINE, Kind.LOOP, Kind.PASS)
    first_pass = [("PASS", 1), ("LINE", 2), ("LINE", 1)]
    second_pass = [("PASS", 1), ("LINE", 2), ("LINE", 3), ("LINE", 1)]
    assert events == [("LINE", 1), ("LOOP", 1), *first_pass, *second_pass]


def test_a_failing_listener_costs_the_events_and_not_the_program():
    sites.listen(Kind.LINE, lambda site, frame: 1 / 0)
    namespace = {}
    exec(compile_with_sites("a = 1\nb = a + 1\n", "script.py"), namespace)
    assert namespace["b"] == 2


def test_saved_code_does_not_need_memstep():
    code = compile_with_sites("a = sum(map(lambda n: abs(n), [-1, 2]))\n", "script.py")
    namespace = {}
    exec(marshal.loads(marshal.dumps(code)), namespace)
    assert namespace["a"] == 3
    assert b"memstep" not in pickle.dumps([c for c in code.co_consts if isinstance(c, bytes)])


def test_functions_that_numba_may_compile_are_left_alone():
    source = "if False:\n    import numba\ndef kernel():\n    return 1\nkernel()\n"
    assert [line for _, line in heard(source, Kind.LINE)] == [1, 3, 5]
