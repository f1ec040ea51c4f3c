"""A game in plain Python, one board at a time. It is slow, and works with every agent and trainer."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from go_rl.games.base import NO_ACTION, PLANE_UNIT, Batch, Game

_TO_PLAY, _LEAD = 0, 1


@dataclass(frozen=True)
class PlainGame(Game):
    """Subclass it, set `size`, and write `legal_actions` and `winner`.

    A board is int8 [S, S], row 0 at the bottom: 1 for the first player, -1 for the second.
    """

    symmetries = (0,)

    @abstractmethod
    def legal_actions(self, board: np.ndarray, player: int) -> Iterable[int]:
        """Asked only while nobody has won. With none left the game is drawn."""

    @abstractmethod
    def winner(self, board: np.ndarray) -> int | None:
        """0 or 1, or None while nobody has won."""

    def play(self, board: np.ndarray, player: int, action: int) -> None:
        """Change the board by a legal action."""
        board.flat[action] = 1 - 2 * player

    @property
    def num_actions(self) -> int:
        return self.size**2

    @property
    def num_planes(self) -> int:
        return 3

    def batch(self, count: int) -> "PlainBatch":
        return PlainBatch(self, count)


class PlainBatch(Batch):
    """Its arrays are the boards, int8 [B, S, S]; the turn and lead, int8 [B, 2]; and the legal mask."""

    game: PlainGame

    def __init__(self, game: PlainGame, count: int) -> None:
        self.game = game
        boards, legal = np.zeros((count, game.size, game.size), np.int8), np.zeros((count, game.num_actions), np.bool_)
        legal[:, list(game.legal_actions(np.zeros((game.size, game.size), np.int8), 0))] = True
        self.arrays = boards, np.zeros((count, 2), np.int8), legal

    @property
    def to_play(self) -> np.ndarray:
        return self.arrays[1][:, _TO_PLAY].astype(np.int64)

    @property
    def done(self) -> np.ndarray:
        return self.arrays[2].sum(axis=1) == 0

    def legal_mask(self) -> np.ndarray:
        return self.arrays[2].copy()

    def advance(self, actions: np.ndarray) -> None:
        boards, status, legal = self.arrays
        for row in np.flatnonzero(actions != NO_ACTION):
            player = int(status[row, _TO_PLAY])
            self.game.play(boards[row], player, int(actions[row]))
            winner = self.game.winner(boards[row])
            status[row], legal[row] = (1 - player, 0 if winner is None else 1 - 2 * winner), False
            if winner is None:
                legal[row, list(self.game.legal_actions(boards[row], 1 - player))] = True

    def refusal(self, actions: np.ndarray) -> tuple[int, str] | None:
        refused = (actions != NO_ACTION) & ~self.arrays[2][np.arange(len(self)), actions]
        return (int(refused.argmax()), "the game's rules do not allow it") if refused.any() else None

    def stones(self) -> np.ndarray:
        return self.arrays[0].reshape(len(self), self.game.size**2).copy()

    def scores(self) -> np.ndarray:
        return self.arrays[1][:, _LEAD].astype(np.float32)

    def planes(self, legal: np.ndarray) -> np.ndarray:
        own = self.arrays[0] * self.signs()[:, None, None]
        return np.stack([own == 1, own == -1, legal.reshape(own.shape)], axis=1) * np.int8(PLANE_UNIT)
