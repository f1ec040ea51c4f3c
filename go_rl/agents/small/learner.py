"""What the table and pattern learners share. In shapes, T is the number of turns in the longest game."""

import sqlite3
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from go_rl.agents.base import require_unfinished
from go_rl.common.errors import InputError
from go_rl.games import Batch, Game, State


class Played(NamedTuple):
    """B whole games, to be studied. A game that has ended repeats its last position, with NO_ACTION."""

    stones: np.ndarray  # int8 [T, B, S * S], after each turn, as `Batch.stones`
    done: np.ndarray  # bool [T, B], after each turn
    actions: np.ndarray  # int [T, B]
    signs: np.ndarray  # int8 [T, B]: 1 where the first player moved, -1 where the second did
    own: np.ndarray  # bool [T, B]: the learner moved
    strayed: np.ndarray  # bool [T, B]: and it tried a move that it thought worse than another
    results: np.ndarray  # int [B]: 1 if the first player won, -1 if the second did, else 0


class CurvePoint(NamedTuple):
    """After learning from `games`, the shares of `trials` games as each player that it won against a random one."""

    games: int
    trials: int
    won_first: float
    lost_first: float
    won_second: float
    lost_second: float

    def __str__(self) -> str:
        sides = (self.won_first, self.lost_first), (self.won_second, self.lost_second)
        bars = (f"{'#' * round(16 * won):.<16} {won:4.0%} won {lost:4.0%} lost" for won, lost in sides)
        return f"{self.games:<8} " + " | ".join(bars)


class Learner(ABC):
    """What has been learned of one game. It prints itself."""

    kind: ClassVar[str]
    schema: ClassVar[str]  # the SQL that makes its own tables

    def __init__(self, game: Game) -> None:
        if game.size < 2:
            raise InputError(f"{game} has no board for the {self.kind} learner to look at")
        self.game, self.games = game, 0
        self.curve: list[CurvePoint] = []

    @property
    @abstractmethod
    def games_at_once(self) -> int:
        """How many games of self-play to study together: more are quicker, and fewer keep their moves up to date."""

    @abstractmethod
    def suits(self, taught: Game) -> bool:
        """Does knowledge of that game, on a board of this size, carry over to this one?"""

    @abstractmethod
    def rate(self, batch: Batch, legal: np.ndarray, curious: bool) -> np.ndarray:
        """float [B, A]: higher for the moves that it likes better. It is curious while it learns."""

    @abstractmethod
    def study(self, played: Played) -> None: ...

    @abstractmethod
    def read(self, database: sqlite3.Connection) -> None: ...

    @abstractmethod
    def write(self, database: sqlite3.Connection) -> None: ...

    @abstractmethod
    def _summary(self) -> str: ...

    def __repr__(self) -> str:
        """The learning curve, then what it knows."""
        heading = ["Games    As first player, against random        As second player"] if self.curve else []
        return "\n".join([*heading, *map(str, self.curve), *([""] if self.curve else []), self._summary()])

    def favourites(self, batch: Batch, legal: np.ndarray, curious: bool = False) -> np.ndarray:
        """bool [B, A]: the legal moves that share the best rating."""
        ratings = np.where(legal, self.rate(batch, legal, curious), -np.inf)
        return legal & (ratings == ratings.max(axis=1, keepdims=True))


def pick(allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """int [B]: any of each row's allowed actions, of bool [B, A], with equal chance."""
    return np.where(allowed, rng.random(allowed.shape), -1).argmax(axis=1)


class LearnerAgent:
    """Plays what a learner knows, and learns no more. It looks at each move once, so it needs no deadline."""

    def __init__(self, learner: Learner, rng: np.random.Generator) -> None:
        self._learner, self._rng = learner, rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        batch = state.as_batch()
        return int(pick(self._learner.favourites(batch, batch.legal_mask()), self._rng)[0])

    def __repr__(self) -> str:
        return repr(self._learner)
