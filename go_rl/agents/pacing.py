"""How long to think: a share of the clock, less when the choice is settled, and more when it is close."""

import math
import time

import numpy as np

from go_rl.agents.base import Clock
from go_rl.games import State
from go_rl.search.tree import ONLY_TREE, TreeSearch

_WITHOUT_CLOCK = 2.0  # the most seconds for a move
_RESERVE = 0.3  # seconds of the clock that are left for a busy machine's delays
_DECIDED = 0.95  # Above this value a game is as good as won. One that seems lost deserves more thought.
_STRETCH = 1.5  # Most searches stop early, so each may plan for more than its share.
_LOOKS = 8  # at the tree in the planned time. One costs about as much as an evaluation.


def allowance(state: State, time_limit: float | None, clock: Clock | None, seconds: float) -> tuple[float, float]:
    """The usual time for this move, and the most. `seconds` is the agent's own limit, or infinite."""
    if clock is None or time_limit is None:
        limit = min(_WITHOUT_CLOCK if seconds == math.inf else seconds, math.inf if time_limit is None else time_limit)
        most = max(0.7 * limit - 0.005, limit - _RESERVE)
        return most / 3, most
    if time_limit % 1 == 0:  # The referee may have rounded up, but a clock never holds less than its increment.
        time_limit = max(time_limit - 1, min(time_limit, clock.increment))
    spare = max(0, time_limit - _RESERVE)
    moves_to_go = max(12, np.count_nonzero(state.board == 0) / 4)
    usual = min(spare / moves_to_go + 0.9 * clock.increment, spare / 3, seconds / 2)
    return usual, min(3 * usual, spare / 2, 0.9 * seconds)


class Pace:
    """Watches the search for one move."""

    def __init__(self, usual: float, adaptive: bool) -> None:
        self._planned, self._adaptive = usual * _STRETCH if adaptive else usual, adaptive
        self._started, self._next_look = time.monotonic(), 0.0
        self._inherited: int | None = None

    def is_done(self, search: TreeSearch) -> bool:
        """Once no rival is close to the choice, or could catch up within the planned time."""
        spent = time.monotonic() - self._started
        if spent < self._next_look:
            return False
        self._next_look = spent + self._planned / _LOOKS if self._adaptive else self._planned
        visits = search.root_visits()
        if self._inherited is None:
            self._inherited = sum(visits.values())
            return len(visits) == 1 or self._planned <= 0
        if not self._adaptive:
            return True
        (choice,), _, (value,) = search.conclude(ONLY_TREE)
        to_come = (sum(visits.values()) - self._inherited) * (self._planned - spent) / spent
        chosen, rival = visits.pop(choice), max(visits.values())
        if value > _DECIDED:
            return True
        return rival < 0.6 * chosen and rival + to_come < chosen
