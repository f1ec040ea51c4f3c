"""Time management for every agent: how long to think about a move.

The rules follow Baier and Winands (2016), "Time management for Monte Carlo tree search": share the clock among the
expected moves, stop when the choice cannot change, and search for longer while it is close.
"""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from go_rl.games import State

_BUSY_MACHINE_SECONDS = 0.3  # the longest scheduling delay to allow for, where exceeding a limit loses the game
_DECIDED_VALUE = 0.95  # A search stops early above this value. A low value alone never stops it.
_STRETCH = 1.5  # Most searches stop early, so each may plan for more than its share.
_CHECKS = 8  # how often the tree is checked within the planned time; a check costs about one evaluation


class Clock(NamedTuple):
    """What `start_game` tells an agent: it starts with `seconds`, and gains `increment` with each move."""

    seconds: float
    increment: float


class TimeReserve(NamedTuple):
    """The part of a limit that is kept for finishing the current batch: `share` of it, but at most `seconds`."""

    share: float
    seconds: float

    def usable(self, limit: float) -> float:
        return max((1 - self.share) * limit - 0.005, limit - self.seconds)


NARROW_RESERVE = TimeReserve(share=0.2, seconds=0.04)
WIDE_RESERVE = TimeReserve(share=0.3, seconds=_BUSY_MACHINE_SECONDS)  # for a search that may overrun its share


class Budget(NamedTuple):
    """Seconds for one move."""

    planned: float  # what an adaptive search aims for
    most: float  # when any search must stop
    fixed: float  # for a search that always uses all of its time


@dataclass
class TimeManager:
    seconds: float = math.inf  # the agent's own limit for a move
    reserve: TimeReserve = NARROW_RESERVE
    seconds_without_clock: float = math.inf  # a further limit, for moves that are not on a clock
    clock: Clock | None = None

    def budget(self, state: State, time_limit: float | None) -> Budget:
        """`time_limit` is the most that the move may take. On a clock, that is all the time that is left."""
        if self.clock is None or time_limit is None:
            most = NARROW_RESERVE.usable(min(self.seconds, self.seconds_without_clock))
            if time_limit is not None:
                most = min(most, self.reserve._replace(seconds=_BUSY_MACHINE_SECONDS).usable(time_limit))
            return Budget(planned=most, most=most, fixed=most)  # Time that is saved is of no use later.
        if time_limit % 1 == 0:  # The referee may have rounded it up, but a clock never holds less than its increment.
            time_limit = max(time_limit - 1, min(time_limit, self.clock.increment))
        spare = max(0, time_limit - self.reserve.seconds)
        moves_to_go = max(12, np.count_nonzero(state.board == 0) / 4)
        share = min(spare / moves_to_go + 0.9 * self.clock.increment, spare / 3)
        most = min(3 * share, spare / 2, NARROW_RESERVE.usable(self.seconds))
        return Budget(planned=min(_STRETCH * share, most), most=most, fixed=min(share, most))

    def deadline(self, state: State, time_limit: float | None) -> float:
        """When a search that uses all of its time must stop, on `time.monotonic`."""
        return time.monotonic() + self.budget(state, time_limit).fixed


class StoppingRule:
    """Decides when the search for one move may stop. If it is not `adaptive`, that is after its `fixed` seconds."""

    def __init__(self, budget: Budget, adaptive: bool) -> None:
        self._planned, self._adaptive = budget.planned if adaptive else budget.fixed, adaptive
        self._next_check = 0.0
        self._reused_visits: int | None = None

    def is_due(self, spent: float) -> bool:
        """Is it time to call `should_stop`, after `spent` seconds of search?"""
        return spent >= self._next_check

    def should_stop(self, spent: float, visits: dict[int, int], best: int, value: float) -> bool:
        """True once no other move is close to the best one in visits, or could catch up within the planned time.

        `visits` holds each move's visits, and `value` is that of the `best` move, for the player to move.
        """
        self._next_check = spent + self._planned / _CHECKS if self._adaptive else self._planned
        if self._reused_visits is None:  # The search has only just begun.
            self._reused_visits = sum(visits.values())
            return len(visits) == 1 or self._planned <= 0
        if not self._adaptive or value > _DECIDED_VALUE:
            return True
        to_come = (sum(visits.values()) - self._reused_visits) * (self._planned - spent) / spent
        second = max(count for action, count in visits.items() if action != best)
        return second < 0.6 * visits[best] and second + to_come < visits[best]
