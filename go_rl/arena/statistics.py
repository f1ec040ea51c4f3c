"""Scores with confidence intervals, and Elo ratings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_ELO = 400 / math.log(10)  # Elo points per unit of log-odds
# The 97.5th percentile of Student's t, by degrees of freedom.
_STUDENT = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 15: 2.13, 20: 2.09, 40: 2.02}


class _Counts(NamedTuple):
    wins: int
    draws: int
    losses: int


class Tally(_Counts):
    repeats = 0  # how many of the games repeat another. They count towards the share, but are no new evidence.

    @classmethod
    def of(cls, values: Iterable[float]) -> "Tally":
        """From one player's results: above zero is a win."""
        values = list(values)
        return cls(sum(v > 0 for v in values), sum(v == 0 for v in values), sum(v < 0 for v in values))

    @property
    def games(self) -> int:
        return sum(self)

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2

    @property
    def share(self) -> float:
        """The share of the points that was won; NaN if there are no games."""
        return self.points / self.games if self.games else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% score interval for the share.

        Wilson (1927), "Probable inference, the law of succession, and statistical inference".
        """
        if not self.games:
            return 0.0, 1.0
        widening = 1.96**2 / (self.games - self.repeats)
        centre = self.share + widening / 2
        spread = math.sqrt(widening * self.share * (1 - self.share) + widening**2 / 4)
        return max(0.0, (centre - spread) / (1 + widening)), min(1.0, (centre + spread) / (1 + widening))

    def __str__(self) -> str:
        low, high = self.interval
        counts = f"{self.wins} won, {self.draws} drawn, {self.losses} lost"
        return f"{counts}: {self.share:.0%} (95% interval {low:.0%} to {high:.0%})"


def fit_elo(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood ratings with a mean of 0, and the half-widths of their 95% intervals: float [N] each.

    The model is that of Bradley and Terry (1952), "Rank analysis of incomplete block designs", on the scale of Elo
    (1978). `points[i, j]`, float [N, N], is what i scored against j, and every player must have played. Each player
    gets one virtual draw, shared among its opponents, so that winning every game gives a finite rating.
    """
    met = points + points.T > 0
    virtual = met / met.sum(axis=1, keepdims=True)
    points = points + (virtual + virtual.T) / 4
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(200):  # Newton's method, with each step limited to 1 so that it cannot diverge
        chances = 1 / (1 + np.exp(strengths[None, :] - strengths[:, None]))
        variances = games * chances * (1 - chances)
        covariance = np.linalg.pinv(np.diag(variances.sum(axis=1)) - variances, rtol=1e-10, hermitian=True)
        step = covariance @ (points - games * chances).sum(axis=1)
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return _ELO * strengths, _ELO * 1.96 * np.sqrt(covariance.diagonal())


def difference_error(*groups: tuple[np.ndarray, np.ndarray]) -> float | None:
    """The 95% error of the difference between two groups' mean ratings, or None if a group has only one member.

    A group is its members' ratings and errors, from `fit_elo`. Ratings that agree by luck still vary at least as much
    as their errors say. This is the interval of Welch (1947), with its degrees of freedom rounded down.
    """
    sizes = np.array([len(ratings) for ratings, _ in groups])
    if sizes.min() < 2:
        return None
    variances = (
        np.array([max(ratings.var(ddof=1), np.mean((errors / 1.96) ** 2)) for ratings, errors in groups]) / sizes
    )
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return min(t for degrees, t in _STUDENT.items() if degrees <= max(1, freedom)) * math.sqrt(variances.sum())


def expected_share(elo: float) -> float:
    """The share of the points that a player wins against one who is rated this much lower."""
    return 1 / (1 + math.exp(-elo / _ELO))


def elo_difference(tally: Tally) -> tuple[float, float]:
    """A player's rating minus that of its only opponent, and the half-width of its 95% interval."""
    ratings, errors = fit_elo(np.array([[0, tally.points], [tally.games - tally.points, 0]]))
    return float(ratings[0] - ratings[1]), float(errors.sum())
