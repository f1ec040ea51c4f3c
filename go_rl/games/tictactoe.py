"""Tic-tac-toe and its variants, in plain numpy: solved games on which to test search and learning."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.settings import setting
from go_rl.games import shapes
from go_rl.games.base import NO_ACTION, PLANE_UNIT, Batch, Encoder, Game, State, batch_of

_NAMED = {"diamond": ".x./x.x/.x.", "angle": "x./xx"}


@dataclass(frozen=True)
class TicTacToe(Game):
    """Tic-tac-toe on any board, won by a line or by another shape."""

    size: int = setting(3, "The number of squares on each side of the board", 2, 19)
    line: int = setting(3, "The number of stones in a row that wins", 2, 19)
    diagonals: bool = setting(True, "Whether diagonal lines win")
    shape: str = setting(
        "line",
        "What wins instead of a line, in any rotation or reflection: `diamond`, `angle`, or rows as in `xx./.xx`",
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _canonical_name(self.shape.lower()))
        if self.shape != "line" and (self.line, self.diagonals) != (3, True):
            raise InputError(f"line and diagonals are options of lines, not of the shape {self.shape}")
        if not len(self.placements):
            wanted = f"a line of {self.line}" if self.shape == "line" else f"the shape {self.shape}"
            raise InputError(f"{wanted} does not fit on a board of size {self.size}")

    @property
    def default_encoder(self) -> Encoder:
        return Encoder(3, _encode)

    @cached_property
    def placements(self) -> np.ndarray:
        """int [placements, stones]: the points of every way to win."""
        if self.shape == "line":
            return shapes.placements(shapes.straight(self.line, self.diagonals), self.size)
        return shapes.placements(shapes.orientations(_NAMED.get(self.shape, self.shape), self.symmetries), self.size)

    def batch(self, games: int | Iterable[State]) -> "TicTacToeBatch":
        return batch_of(games, lambda count: TicTacToeBatch(self, count))


def _canonical_name(shape: str) -> str:
    """One name for all ways of writing a shape, so that a file made under one of them fits the others."""
    if shape == "line":
        return shape
    rows = _NAMED.get(shape, shape)
    if not shapes.is_shape(rows):
        raise InputError(f"shape must be line, diamond, angle or equal rows of x and dots, as xx./.xx, not {shape!r}")
    if max(shapes.read(shapes.write(shapes.read(rows))).shape) > 3:
        raise InputError(f"the shape {shape} does not fit within 3x3")
    variants = shapes.orientations(rows, Game.symmetries)
    return next((name for name, named in _NAMED.items() if named in variants), variants[-1])


class TicTacToeBatch(Batch):
    """`arrays` holds the stones, int8 [B, S * S]; the winner's sign or 0, int8 [B]; and the move count, int [B]."""

    game: TicTacToe

    def __init__(self, game: TicTacToe, count: int) -> None:
        self.game = game
        self.arrays = np.zeros((count, game.size**2), np.int8), np.zeros(count, np.int8), np.zeros(count, np.int64)

    @property
    def to_play(self) -> np.ndarray:
        return self.arrays[2] % 2

    @property
    def done(self) -> np.ndarray:
        return (self.arrays[1] != 0) | (self.arrays[2] == self.game.size**2)

    def legal_mask(self) -> np.ndarray:
        return (self.arrays[0] == 0) & ~self.done[:, None]

    def advance(self, actions: np.ndarray) -> None:
        stones, winners, turns = self.arrays
        rows = np.flatnonzero(actions != NO_ACTION)
        signs = self.signs()[rows]
        stones[rows, actions[rows]] = signs
        own = signs == stones[rows].T  # [S * S, rows]: numpy is quickest along a long last axis.
        winners[rows] = signs * own[self.game.placements].all(axis=1).any(axis=0)
        turns[rows] += 1

    def winning_mask(self, legal: np.ndarray) -> np.ndarray:
        """The empty points of placements that lack one stone. That is several times quicker than trying every move."""
        places, winning = self.game.placements, np.zeros_like(legal)
        stones = (self.arrays[0] * self.signs()[:, None]).T
        ways, rows = np.nonzero(stones[places].sum(axis=1, dtype=np.int8) == places.shape[1] - 1)
        winning[rows[:, None], places[ways]] = True
        return winning & legal

    def first_illegal(self, actions: np.ndarray) -> tuple[int, str] | None:
        taken = (actions != NO_ACTION) & (self.arrays[0][np.arange(len(self)), actions] != 0)
        return (int(taken.argmax()), "the point is occupied") if taken.any() else None

    def stones(self) -> np.ndarray:
        return self.arrays[0].copy()

    def scores(self) -> np.ndarray:
        return self.arrays[1].astype(np.float32)


def _encode(batch: TicTacToeBatch, legal: np.ndarray) -> np.ndarray:
    """Three planes: the stones of the player to move, the opponent's, and the empty points."""
    own = batch.arrays[0] * batch.signs()[:, None]
    planes = np.stack([own == 1, own == -1, own == 0], axis=1) * np.int8(PLANE_UNIT)
    return planes.reshape(len(batch), 3, batch.game.size, batch.game.size)
