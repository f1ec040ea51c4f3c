"""The sequential probability ratio test (Wald, 1945), which ends a match as soon as its games are evidence enough."""

import math
from collections.abc import Hashable
from typing import Any

from go_rl.arena.statistics import expected_share
from go_rl.common.errors import InputError

_ERROR_RATE = 0.05  # of either kind
_BOUND = math.log((1 - _ERROR_RATE) / _ERROR_RATE)
_LARGEST_ELO = 1000
# The first few pairs may all end alike, which would make the variance 0. So it also counts this many virtual pairs, of
# two independent games between equals.
_VIRTUAL_PAIRS, _VIRTUAL_VARIANCE = 8, 1 / 8
_MOST_STALE_PAIRS = 50  # in a row without a new game. The players then have no other games to show.


class SequentialTest:
    """Is the first player at least `high` Elo above the second, or at most `low`?

    The two games of a pair share an opening, so they are one observation. The log-likelihood ratio is the normal
    approximation of Van den Bergh, "A practical introduction to the GSPRT".
    """

    def __init__(self, elo: Any) -> None:
        match elo:
            case (int() | float() as low, int() | float() as high) if -_LARGEST_ELO <= low < high <= _LARGEST_ELO:
                self.low, self.high = float(low), float(high)
            case _:
                raise InputError(
                    f"sprt is a lower and a higher Elo difference within {_LARGEST_ELO} of 0, "
                    f"such as 0 and 30, not {elo!r}"
                )
        self.pairs, self._shares, self._squares = 0, 0.0, 0.0
        self._games: set[Hashable] = set()
        self._repeats, self._stale_pairs = 0, 0

    def add(self, share: float, *games: Hashable) -> None:
        """The first player's share of the points in one more pair of games, and keys by which to know their repeats."""
        repeats = len(self._games.intersection(games))
        self._games.update(games)
        self._repeats += repeats
        self._stale_pairs = self._stale_pairs + 1 if repeats == 2 else 0
        self.pairs += 1
        self._shares += share
        self._squares += share**2

    @property
    def llr(self) -> float:
        """The log of how much likelier the results are under `high` than under `low`."""
        low, high = expected_share(self.low), expected_share(self.high)
        deviations = self._squares - self._shares**2 / max(1, self.pairs)
        distinct = 1 - self._repeats / max(1, 2 * self.pairs)  # Only this share of the games is evidence.
        variance = (distinct * deviations + _VIRTUAL_PAIRS * _VIRTUAL_VARIANCE) / (
            distinct * self.pairs + _VIRTUAL_PAIRS
        )
        return distinct * (high - low) * (self._shares - self.pairs * (low + high) / 2) / variance

    @property
    def passed(self) -> bool | None:
        """Whether the results favour `high`, or None while they are not evidence enough."""
        return self.llr > 0 if abs(self.llr) >= _BOUND else None

    @property
    def is_over(self) -> bool:
        return self.passed is not None or self._stale_pairs >= _MOST_STALE_PAIRS

    def summary(self) -> dict[str, Any]:
        return {"elo": [self.low, self.high], "llr": self.llr, "bound": _BOUND, "passed": self.passed}
