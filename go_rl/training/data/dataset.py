"""The supervised dataset: the positions of some records, with the move played and the result as their targets.

A record of self-play that has search targets gives those instead, at the positions that have them.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from go_rl.games import Batch, Game, Go
from go_rl.games.base import Encoder
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.counting.rules import CHINESE, JAPANESE, RULES
from go_rl.records.record import Record, SearchTargets
from go_rl.training.data.endings import Endings
from go_rl.training.data.game_store import Column, GameStore, Samples
from go_rl.training.data.labels import labelled

_CHUNK = 1024  # games that are replayed at once while loading, which takes memory for each


class _RecordedGames(GameStore):
    """A game under Japanese rules is shown with the komi that an agent would search it with."""

    def __init__(self, game: Game, encoder: Encoder) -> None:
        super().__init__(game, encoder)
        self._is_japanese = Column(np.bool_)

    def add(self, records: Sequence[Record]) -> None:
        super().add(records)
        self._is_japanese.append(
            [each.komi is not None and RULES[each.rules or CHINESE].scoring == "territory" for each in records]
        )

    def states(self, games: np.ndarray, turns: np.ndarray) -> Batch:
        states = super().states(games, turns)
        if (is_japanese := self._is_japanese[games]).any():
            assert isinstance(states, GoBatch)
            *_, komi = states.arrays
            komi[is_japanese] = states.area_komi(RULES[JAPANESE])[is_japanese]
        return states


class Dataset:
    """Only training needs `endings`: estimates of the ownership where a game does not show it.

    If bool [G, 2] `sides` is given, it says for each game whether Black's moves are targets, and White's. All positions
    still teach the result. Without `margins`, a count teaches only who won.
    """

    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        records: Iterable[Record],
        endings: bool = False,
        sides: np.ndarray | None = None,
        margins: bool = True,
    ) -> None:
        self._sides, self._margins = sides, margins
        self.game, self._games, self._positions = game, _RecordedGames(game, encoder), 0
        self._first_position = Column(np.int64)  # of each game
        self._result = Column(np.float16)  # each game's value for the first player, or NaN if unknown
        self._first_target = Column(np.int64)  # each game's first row in `_targets`, or -1 if it has none
        self._targets = Column(np.int64), Column(np.float16, game.num_actions), Column(np.float32), Column(np.float32)
        remaining, lengths = map(labelled, records) if isinstance(game, Go) else iter(records), Column(np.int64)
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            self._first_target.append([self._add_targets(each.targets, len(each.moves)) for each in chunk])
            counts = np.array([len(each.targets.turns if each.targets else each.moves) for each in chunk])
            self._games.add(chunk)
            self._first_position.append(self._positions + np.cumsum(counts) - counts)
            self._result.append(np.array([record.result and record.result.value for record in chunk], np.float16))
            lengths.append([len(record.moves) for record in chunk])
            self._positions += int(counts.sum())
        has_endings = endings and isinstance(game, Go)
        self._endings = Endings(self._games, lengths.rows, self._result.rows) if has_endings else None

    def _add_targets(self, targets: SearchTargets | None, moves: int) -> int:
        if targets is None:
            return -1
        targets.check(moves, self.game.num_actions)
        first = self._targets[0].end
        for column, rows in zip(self._targets, targets, strict=True):
            column.append(rows)
        return first

    def __len__(self) -> int:
        return self._positions

    @property
    def games_without_result(self) -> int:
        return int(np.isnan(self._result.rows).sum())

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For int [B] positions, the game of each and the number of moves made before it, both int [B]."""
        return self._locate(indices)[:2]

    def _locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also int [B]: the row of each in `_targets`, or -1."""
        games = np.searchsorted(self._first_position.rows, indices, side="right") - 1
        turns, firsts = indices - self._first_position[games], self._first_target[games]
        rows = np.where(firsts < 0, -1, firsts + turns)
        turns[rows >= 0] = self._targets[0][rows[rows >= 0]]
        return games, turns, rows

    def with_moves(self, most: int | None, seed: int = 0) -> np.ndarray:
        """int [N], ascending: the positions whose move is a target, or a random `most` of them."""
        indices = np.arange(len(self))
        if self._sides is not None and not self._sides.all():
            games, turns = self.locate(indices)
            indices = indices[self._sides[games, self._games.moves_at(games, turns)[:, 0]]]
        if most and most < len(indices):
            indices = np.sort(np.random.default_rng(seed).choice(indices, most, replace=False))
        return indices

    def openings(self, indices: np.ndarray) -> list[Record]:
        """For each of int [B] positions, the moves that lead to it."""
        return self._games.beginnings(*self.locate(indices))

    def samples(self, indices: np.ndarray) -> Samples:
        """The positions at int [B] indices, from 0 to len(self)."""
        games, turns, rows = self._locate(indices)
        players, actions = self._games.moves_at(games, turns).T
        policies = (np.arange(self.game.num_actions) == actions[:, None]).astype(np.float16)
        signs, searched = 1 - 2 * players, rows >= 0
        values, leads = self._result[games].astype(np.float32) * signs, self._games.scores[games] * signs
        if not self._margins:
            leads[:] = np.nan
        for targets, column in zip((policies, values, leads), self._targets[1:], strict=True):
            targets[searched] = column[rows[searched]]
        if self._sides is not None:
            policies[~self._sides[games, players]] = 0
        samples = self._games.samples(games, turns, policies, values, leads)
        if self._endings:
            self._endings.complete(samples.ownership, games, signs)
        return samples
