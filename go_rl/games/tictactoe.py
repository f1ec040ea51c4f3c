"""Tic-tac-toe, in plain numpy: a solved game on which to prove search and training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.settings import within
from go_rl.games.base import NO_ACTION, PLANE_UNIT, Batch, Game


@dataclass(frozen=True)
class TicTacToe(Game):
    size: int = within(3, 2, 19)
    line: int = within(3, 2, 19)  # stones in a row that win
    diagonals: bool = True

    def __post_init__(self) -> None:
        if self.line > self.size:
            raise InputError(f"a line of {self.line} does not fit on a board of size {self.size}")

    @property
    def num_actions(self) -> int:
        return self.size**2

    @property
    def num_planes(self) -> int:
        return 3

    @cached_property
    def lines(self) -> np.ndarray:
        """int [lines, line]: the points of every winning line."""
        directions = [(0, 1), (1, 0), (1, 1), (1, -1)][: 4 if self.diagonals else 2]
        reach = self.line - 1
        return np.array([
            [(row + up * step) * self.size + column + right * step for step in range(self.line)]
            for row, column in np.ndindex(self.size, self.size)
            for up, right in directions
            if row + up * reach < self.size and 0 <= column + right * reach < self.size
        ])  # fmt: skip

    def batch(self, count: int) -> "TicTacToeBatch":
        return TicTacToeBatch(self, count)


class TicTacToeBatch(Batch):
    game: TicTacToe

    def __init__(self, game: TicTacToe, count: int) -> None:
        self.game = game
        self.arrays = (np.zeros((count, game.size**2), np.int8),)

    @property
    def to_play(self) -> np.ndarray:
        return self.arrays[0].sum(axis=1)

    @property
    def done(self) -> np.ndarray:
        return (self.scores() != 0) | self.arrays[0].all(axis=1)

    def legal_mask(self) -> np.ndarray:
        return (self.arrays[0] == 0) & ~self.done[:, None]

    def advance(self, actions: np.ndarray) -> None:
        rows = np.flatnonzero(actions != NO_ACTION)
        self.arrays[0][rows, actions[rows]] = self.signs()[rows]

    def refusal(self, actions: np.ndarray) -> tuple[int, str] | None:
        taken = (actions != NO_ACTION) & (self.arrays[0][np.arange(len(self)), actions] != 0)
        return (int(taken.argmax()), "the point is occupied") if taken.any() else None

    def stones(self) -> np.ndarray:
        return self.arrays[0].copy()

    def scores(self) -> np.ndarray:
        sums = self.arrays[0][:, self.game.lines].sum(axis=2)
        return (sums == self.game.line).any(axis=1).astype(np.float32) - (sums == -self.game.line).any(axis=1)

    def planes(self, legal: np.ndarray) -> np.ndarray:
        own = self.arrays[0] * self.signs()[:, None]
        planes = np.stack([own == 1, own == -1, own == 0], axis=1) * np.int8(PLANE_UNIT)
        return planes.reshape(len(self), 3, self.game.size, self.game.size)
