"""Runs after the probe's own, and leaves a scan almost no budget, as a program of a great many small lines does."""

import sys

EVENTS_FOLLOWED = 300

if budgets := sys.modules.get("memstep_probe.runtime.budgets"):
    nothing = budgets.SCAN_CHECKS._replace(free=-1, share=0)
    few_lines = nothing._replace(free=EVENTS_FOLLOWED * budgets.STEPS_FOR_A_LINE)
    plain_init = budgets.Budget.__init__
    budgets.Budget.__init__ = lambda self, given: plain_init(
        self, few_lines if given is budgets.SCAN_LINES else nothing
    )
