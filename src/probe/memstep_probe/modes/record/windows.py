"""Keeps the ledgers open, so that each block has its line, for as much of a recording as that is affordable."""

from ...ledger.ledgers import Ledgers
from ...runtime.budgets import Allowance, Budget

# Enough for a block to outlive the iteration after its own, and so to keep its line through a pause.
_ITERATIONS_IN_A_WINDOW = 3


class OriginWindows:
    def __init__(self, ledgers: Ledgers, first: Allowance, later: Allowance, always: bool = False) -> None:
        """`first` pays for start-up and the first iterations. `later` pays while memory is in danger, or `always`."""
        self._ledgers = ledgers
        self._budget, self._later_budget = Budget(first), Budget(later)
        self._always = always
        self._iterations_left = _ITERATIONS_IN_A_WINDOW
        self._paid_to = 0.0
        self.is_open = False
        self.insists = False

    def resume_from_stop(self, insists: bool) -> None:
        """A step insists. What it and the stop before it cost is not charged."""
        self.insists, self._paid_to = insists, self._budget.clock()

    @property
    def is_wanted(self) -> bool:
        return self.insists or (self._iterations_left > 0 and self._budget.allows())

    def open_if_wanted(self) -> None:
        if not self.is_open and self.is_wanted:
            self.is_open, self._paid_to = True, self._budget.clock()
            self._ledgers.open(self)
            self._ledgers.follower.site_reached.listen(self._pay)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._ledgers.follower.site_reached.forget(self._pay)
            self._ledgers.close(self)
            self._pay()

    def _pay(self, *_: object) -> None:
        if not self.insists:
            self._budget.spend_since(self._paid_to)
            self._paid_to = self._budget.clock()
            if not self._budget.allows():
                self.close()

    def iteration_began(self, number: int, is_in_danger: bool) -> None:
        if self.is_open:
            self._ledgers.begin_iteration(number)
        if self.insists:
            return
        self._iterations_left = max(0, self._iterations_left - 1)
        if not self._iterations_left:
            if self._budget is not self._later_budget:
                self._budget = self._later_budget
                self._budget.count_share_from_now()
            if (self._always or is_in_danger) and self._budget.allows():
                self._iterations_left = _ITERATIONS_IN_A_WINDOW
        if self.is_open and self.is_wanted:
            self._ledgers.update(self._ledgers.follower.running)
        else:
            self.close()
