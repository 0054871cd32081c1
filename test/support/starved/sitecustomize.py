"""Runs after the probe's own, and makes a scan as poor as on the slowest machine, in the same way each time."""

import sys
from collections import Counter

EVENTS_FOLLOWED = 300
asked = Counter()


def allows(budget):
    asked[budget] += 1
    return sys._getframe(1).f_globals["__name__"].endswith(".follower") and asked[budget] <= EVENTS_FOLLOWED


if module := sys.modules.get("memstep_probe.budget"):
    module.Budget.allows = allows
