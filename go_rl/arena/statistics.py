"""What a number of games can and cannot tell."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Tally(NamedTuple):
    wins: int
    draws: int
    losses: int

    @classmethod
    def of(cls, values: Iterable[float]) -> "Tally":
        """From one player's results: above zero is a win."""
        values = list(values)
        return cls(sum(v > 0 for v in values), sum(v == 0 for v in values), sum(v < 0 for v in values))

    @property
    def games(self) -> int:
        return sum(self)

    @property
    def share(self) -> float:
        """Of the points, with half a point for a draw."""
        return (self.wins + self.draws / 2) / self.games

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the share."""
        widening = 1.96**2 / self.games
        centre = self.share + widening / 2
        spread = math.sqrt(widening * self.share * (1 - self.share) + widening**2 / 4)
        return max(0.0, (centre - spread) / (1 + widening)), min(1.0, (centre + spread) / (1 + widening))

    def __str__(self) -> str:
        low, high = self.interval
        counts = f"{self.wins} won, {self.draws} drawn, {self.losses} lost"
        return f"{counts}: {self.share:.0%} (95% interval {low:.0%} to {high:.0%})"


def elo_difference(tally: Tally) -> float:
    """One imagined draw keeps a clean sweep finite."""
    share = tally._replace(draws=tally.draws + 1).share
    return 400 * math.log10(share / (1 - share))
