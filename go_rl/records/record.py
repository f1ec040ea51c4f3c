"""One record for games read from SGF, played in self-play, or played in a match."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from go_rl.games import Move

Ending = Literal["count", "resignation", "time", "forfeit"]


class Result(NamedTuple):
    winner: int | None  # None for a draw
    ending: Ending
    lead: float | None = None  # the first player's, where the game was counted by area

    @classmethod
    def counted(cls, lead: float) -> "Result":
        return cls(None if lead == 0 else int(lead < 0), "count", lead)

    @property
    def value(self) -> float | None:
        """For the first player. None where the result says nothing about the board."""
        if self.ending in ("time", "forfeit"):
            return None
        return 0.0 if self.winner is None else 1.0 - 2 * self.winner


class SearchTargets(NamedTuple):
    """What self-play's search found in the T positions of a game that are worth learning from."""

    turns: np.ndarray  # int [T]: the moves made before each
    policies: np.ndarray  # float16 [T, A]
    values: np.ndarray  # float32 [T], for the player to move


@dataclass(frozen=True, eq=False)
class Record:
    size: int
    komi: float | None  # None where unknown
    moves: np.ndarray  # int16 [M, 2]: player and action. The record says who moves.
    result: Result | None
    setup: tuple[Move, ...] = ()
    names: tuple[str, str] = ("", "")
    comment: str = ""
    targets: SearchTargets | None = None
