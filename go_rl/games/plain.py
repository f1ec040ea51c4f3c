"""A game in plain Python, one board at a time. It is slow, and works with every agent and trainer."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import reporting_errors
from go_rl.games.base import NO_ACTION, PLANE_UNIT, Batch, Encoder, Game
from go_rl.games.drawing import COLUMNS
from go_rl.games.symmetry import LEFT_RIGHT

_TO_PLAY, _LEAD = 0, 1
_SYMMETRIES = {"none": (0,), "mirror": (0, LEFT_RIGHT), "all": Game.symmetries}


class GameFault(InputError):
    """The code of a user's game has failed, through no fault of the player who called it."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # of the game


@contextlib.contextmanager
def blaming(game: Game) -> Iterator[None]:
    """Turns any error within the block into a GameFault."""
    try:
        with reporting_errors(f"the game {game.kind}"):
            yield
    except InputError as error:  # If the cause is an InputError too, its message needs no source location.
        reason = error.__cause__ if isinstance(error.__cause__, InputError) else error
        raise GameFault(str(reason), game.kind) from error.__cause__


@dataclass(frozen=True)
class PlainGame(Game):
    """Subclass it, set `size`, and write `legal_actions` and `winner`.

    A board is int8 [S, S], row 0 at the bottom: 1 for the first player, -1 for the second.
    """

    symmetry = "none"  # or "mirror" if the rules treat left and right alike, or "all" for all 8 symmetries

    def __post_init__(self) -> None:
        if getattr(self, "size", None) not in range(2, len(COLUMNS) + 1):
            raise InputError(f"set size in the class, to a whole number from 2 to {len(COLUMNS)}")
        if self.symmetry not in _SYMMETRIES:
            raise unknown("symmetry", str(self.symmetry), _SYMMETRIES)

    @property
    def symmetries(self) -> Sequence[int]:  # type: ignore[override]
        return _SYMMETRIES[self.symmetry]

    @abstractmethod
    def legal_actions(self, board: np.ndarray, player: int) -> Iterable[int]:
        """Called only while nobody has won. If there is no legal action, the game is drawn."""

    @abstractmethod
    def winner(self, board: np.ndarray) -> int | None:
        """0 or 1, or None while nobody has won."""

    def play(self, board: np.ndarray, player: int, action: int) -> None:
        """Change the board by a legal action."""
        board.flat[action] = 1 - 2 * player

    @property
    def default_encoder(self) -> Encoder:
        return Encoder(3, _encode)

    def batch(self, count: int) -> "PlainBatch":
        return PlainBatch(self, count)


class PlainBatch(Batch):
    """`arrays` holds the boards, int8 [B, S, S]; the player to move and the score, int8 [B, 2]; and the legal mask."""

    game: PlainGame

    def __init__(self, game: PlainGame, count: int) -> None:
        self.game = game
        boards, legal = np.zeros((count, game.size, game.size), np.int8), np.zeros((count, game.num_actions), np.bool_)
        with blaming(game):
            legal[:, self._actions(np.zeros((game.size, game.size), np.int8), 0)] = True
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
        with blaming(self.game):
            for row in np.flatnonzero(actions != NO_ACTION):
                player = int(status[row, _TO_PLAY])
                self.game.play(boards[row], player, int(actions[row]))
                winner = self.game.winner(boards[row])
                if winner not in (0, 1, None):
                    raise InputError(f"{self.game}'s winner must be 0, 1 or None, not {winner!r}")
                status[row], legal[row] = (1 - player, 0 if winner is None else 1 - 2 * winner), False
                if winner is None:
                    legal[row, self._actions(boards[row], 1 - player)] = True

    def _actions(self, board: np.ndarray, player: int) -> list[int]:
        actions = list(self.game.legal_actions(board, player))
        if actions and not 0 <= min(actions) <= max(actions) < board.size:
            raise InputError(f"{self.game}'s legal_actions must lie from 0 to {board.size - 1}")
        return actions

    def stones(self) -> np.ndarray:
        return self.arrays[0].reshape(len(self), self.game.size**2).copy()

    def scores(self) -> np.ndarray:
        return self.arrays[1][:, _LEAD].astype(np.float32)


def _encode(batch: PlainBatch, legal: np.ndarray) -> np.ndarray:
    """Three planes: the stones of the player to move, the opponent's, and the legal moves."""
    own = batch.arrays[0] * batch.signs()[:, None, None]
    return np.stack([own == 1, own == -1, legal.reshape(own.shape)], axis=1) * np.int8(PLANE_UNIT)
