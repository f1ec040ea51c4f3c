"""The results of a match or a tournament."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from go_rl.arena import report
from go_rl.arena.sprt import SequentialTest
from go_rl.arena.statistics import Tally, fit_elo
from go_rl.common.errors import InputError, unknown
from go_rl.common.files import user_path
from go_rl.records.record import Record

if TYPE_CHECKING:
    from go_rl.arena.plots import Plot


class Results:
    def __init__(self, names: Sequence[str], records: Sequence[Record], test: SequentialTest | None = None) -> None:
        self.names, self.records, self._test = list(names), list(records), test
        self._counts = np.zeros((len(names), len(names), 2, 3), int)  # player, opponent, its colour, won/drawn/lost
        self._games: dict[tuple[int, int, int], set[tuple]] = defaultdict(set)  # distinct ones, with the same indices
        self._forfeits: dict[str, Counter[str]] = {name: Counter() for name in names}
        for record in records:
            assert record.result
            black, white = map(self.names.index, record.names)
            outcome = 1 if record.result.winner is None else 2 * record.result.winner
            self._counts[black, white, 0, outcome] += 1
            self._counts[white, black, 1, 2 - outcome] += 1
            for side in ((black, white, 0), (white, black, 1)):
                self._games[side].add((frozenset(record.names), record.moves.tobytes()))
            if record.comment:
                self._forfeits[record.names[outcome == 0]][record.comment] += 1
        self._distinct = set[tuple]().union(*self._games.values())

    def tally(self, name: str | None = None, against: str | None = None, colour: int | None = None) -> Tally:
        """An entrant's results, by default the first's: all of them, or against one opponent, or with one colour."""
        player = 0 if name is None else self._index(name)
        opponents = range(len(self.names)) if against is None else [self._index(against)]
        sides = list(itertools.product([player], opponents, (0, 1) if colour is None else [colour]))
        tally = Tally(*np.sum([self._counts[side] for side in sides], axis=0).tolist())
        tally.repeats = tally.games - len({game for side in sides for game in self._games[side]})
        return tally

    @cached_property
    def elo(self) -> dict[str, tuple[float, float]]:
        """The rating and its 95% error for each entrant that has played, best first. The mean rating is 0."""
        played = np.flatnonzero(self._counts.sum(axis=(1, 2, 3)))
        points = np.zeros((len(played), len(played)))
        for (row, one), (column, other) in itertools.permutations(enumerate(played), 2):
            if (met := self.tally(self.names[one], self.names[other])).games:
                points[row, column] = met.points * (1 - met.repeats / met.games)  # Only distinct games are evidence.
        fits = zip(played, *np.round(fit_elo(points), 1).tolist(), strict=True) if played.size else []
        ratings = {self.names[index]: (rating + 0.0, error) for index, rating, error in fits}  # + 0.0 removes -0.0.
        return dict(sorted(ratings.items(), key=lambda item: -item[1][0]))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        standings = [self._standing(name) for name in self.elo]
        first = self._by_colour(self.names[0]) if len(self.names) == 2 and self.records else {}
        forfeits = sum(standing["forfeits"] for standing in standings)
        totals = {"games": len(self.records), "distinct_games": len(self._distinct), "forfeits": forfeits}
        return first | totals | {"standings": standings} | ({"sprt": self._test.summary()} if self._test else {})

    def plot(self, path: Path | str | None = None) -> "Plot":
        """The ratings with their intervals, as a matplotlib figure. It is also saved, if a PNG file is named."""
        from go_rl.arena.plots import TOURNAMENT_AXIS, plot_ratings

        if not self.records:
            raise InputError("no game has been played, so there are no ratings to plot")
        plot = plot_ratings(self.elo, TOURNAMENT_AXIS)
        if path is not None:
            plot.save(png_path(path))
        return plot

    def __repr__(self) -> str:
        return report.as_text(self.names, self.summary())

    def _repr_html_(self) -> str:
        return report.as_html(self.names, self.summary())

    def _index(self, name: str) -> int:
        if name not in self.names:
            raise unknown("entrant", name, self.names)
        return self.names.index(name)

    def _by_colour(self, name: str) -> dict[str, Any]:
        black, white = (_numbers(self.tally(name, colour=colour)) for colour in (0, 1))
        return _numbers(self.tally(name)) | {"as_black": black, "as_white": white}

    def _standing(self, name: str) -> dict[str, Any]:
        return {
            "name": name,
            "elo": self.elo[name][0],
            "elo_error": self.elo[name][1],
            **self._by_colour(name),
            "distinct_games": sum(name in names for names, _ in self._distinct),
            "forfeits": self._forfeits[name].total(),
            "reasons": dict(self._forfeits[name].most_common()),
            "against": {other: _numbers(met) for other in self.elo if (met := self.tally(name, other)).games},
        }


def png_path(path: Path | str) -> Path:
    if Path(path).suffix.lower() != ".png":
        raise InputError(f"a plot's name must end in .png, and {path} does not")
    return user_path(path)


def _numbers(tally: Tally) -> dict[str, Any]:
    return {"games": tally.games, **tally._asdict(), "interval": list(tally.interval)}
