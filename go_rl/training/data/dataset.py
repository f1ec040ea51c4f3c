"""The supervised dataset: every position of some records, with the move played and the result as its targets."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from go_rl.games import Batch, Game
from go_rl.games.base import Encoder
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.counting.rules import CHINESE, JAPANESE, RULES
from go_rl.records.record import Record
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
    still teach the result.
    """

    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        records: Iterable[Record],
        endings: bool = False,
        sides: np.ndarray | None = None,
    ) -> None:
        self._sides = sides
        self.game, self._games, self._positions = game, _RecordedGames(game, encoder), 0
        self._first_position = Column(np.int64)  # of each game
        self._result = Column(np.float16)  # each game's value for the first player, or NaN if unknown
        self._score = Column(np.float32)  # likewise its margin, if it was counted
        remaining = map(labelled, records)
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            lengths = np.array([len(record.moves) for record in chunk])
            self._games.add(chunk)
            self._first_position.append(self._positions + np.cumsum(lengths) - lengths)
            self._result.append(np.array([record.result and record.result.value for record in chunk], np.float16))
            self._score.append(np.array([record.score for record in chunk], np.float32))
            self._positions += int(lengths.sum())
        lengths = np.diff(self._first_position.rows, append=self._positions)
        self._endings = Endings(self._games, lengths, self._result.rows) if endings else None

    def __len__(self) -> int:
        return self._positions

    @property
    def games_without_result(self) -> int:
        return int(np.isnan(self._result.rows).sum())

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For int [B] positions, the game of each and the number of moves made before it, both int [B]."""
        games = np.searchsorted(self._first_position.rows, indices, side="right") - 1
        return games, indices - self._first_position[games]

    def openings(self, indices: np.ndarray) -> list[Record]:
        """For each of int [B] positions, the moves that lead to it."""
        return self._games.beginnings(*self.locate(indices))

    def samples(self, indices: np.ndarray) -> Samples:
        """The positions at int [B] indices, from 0 to len(self)."""
        games, turns = self.locate(indices)
        players, actions = self._games.moves_at(games, turns).T
        policies = (np.arange(self.game.num_actions) == actions[:, None]).astype(np.float16)
        if self._sides is not None:
            policies[~self._sides[games, players]] = 0
        signs = 1 - 2 * players
        samples = self._games.samples(games, turns, policies, self._result[games] * signs, self._score[games] * signs)
        if self._endings:
            self._endings.complete(samples.ownership, games, signs)
        return samples
