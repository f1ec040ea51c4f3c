"""A game in plain Python, one board at a time. It is slow, and works with every agent and trainer."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import reporting_errors
from go_rl.games.base import NO_ACTION, PLANE_UNIT, Batch, Encoder, Game, State, batch_of
from go_rl.games.drawing import COLUMNS
from go_rl.games.symmetry import LEFT_RIGHT

_TO_PLAY, _WON, _PASSES = 0, 1, 2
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
    """Subclass it, set `size`, and write `legal_actions`, and `winner` or `score`.

    A board is int8 [S, S], row 0 at the bottom: 1 for the first player, -1 for the second.
    """

    symmetry = "none"  # or "mirror" if the rules treat left and right alike, or "all" for all 8 symmetries
    passes = False  # Does a player without a legal action pass? `legal_actions` may then offer `pass_action` too.

    def __post_init__(self) -> None:
        if getattr(self, "size", None) not in range(2, len(COLUMNS) + 1):
            raise InputError(f"set size in the class, to a whole number from 2 to {len(COLUMNS)}")
        if self.symmetry not in _SYMMETRIES:
            raise unknown("symmetry", str(self.symmetry), _SYMMETRIES)
        if (type(self).winner, type(self).score) == (PlainGame.winner, PlainGame.score):
            raise InputError("write winner or score in the class, or no game could be won")

    @property
    def symmetries(self) -> Sequence[int]:  # type: ignore[override]
        return _SYMMETRIES[self.symmetry]

    @property
    def num_actions(self) -> int:
        return self.size**2 + 1 if self.passes else self.size**2

    @property
    def pass_action(self) -> int | None:
        return self.size**2 if self.passes else None

    def set_up(self, board: np.ndarray) -> None:
        """Put the starting position on an empty board."""

    @abstractmethod
    def legal_actions(self, board: np.ndarray, player: int) -> Iterable[int]:
        """Called only while nobody has won. Without any, the game is counted, unless the player passes."""

    def winner(self, board: np.ndarray) -> int | None:
        """0 or 1, or None while nobody has won."""
        return None

    def score(self, board: np.ndarray) -> float:
        """The first player's lead in a game that has no `winner`."""
        return 0

    def play(self, board: np.ndarray, player: int, action: int) -> None:
        """Change the board by a legal action other than a pass."""
        board.flat[action] = 1 - 2 * player

    @property
    def default_encoder(self) -> Encoder:
        return Encoder(4, _encode)

    def batch(self, games: int | Iterable[State]) -> "PlainBatch":
        return batch_of(games, lambda count: PlainBatch(self, count))


class PlainBatch(Batch):
    """`arrays` holds the boards, int8 [B, S, S]; a status, int8 [B, 3]; and the legal mask.

    The status is the player to move, the sign of any `winner`, and the number of passes in a row.
    """

    game: PlainGame

    def __init__(self, game: PlainGame, count: int) -> None:
        self.game = game
        board, legal = np.zeros((game.size, game.size), np.int8), np.zeros((count, game.num_actions), np.bool_)
        with blaming(game):
            game.set_up(board)
            legal[:, self._actions(board, 0)] = True
        self.arrays = np.tile(board, (count, 1, 1)), np.zeros((count, 3), np.int8), legal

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
                player, passes = int(status[row, _TO_PLAY]), 0
                if actions[row] == self.game.pass_action:
                    passes = status[row, _PASSES] + 1
                else:
                    self.game.play(boards[row], player, int(actions[row]))
                winner = self.game.winner(boards[row])
                if winner not in (0, 1, None):
                    raise InputError(f"{self.game}'s winner must be 0, 1 or None, not {winner!r}")
                status[row], legal[row] = (1 - player, 0 if winner is None else 1 - 2 * winner, passes), False
                if winner is None and passes < 2:
                    legal[row, self._actions(boards[row], 1 - player)] = True

    def _actions(self, board: np.ndarray, player: int) -> list[int]:
        """A forced pass is played only if the opponent can then move."""
        game, actions = self.game, list(self.game.legal_actions(board, player))
        if actions and not 0 <= min(actions) <= max(actions) < game.num_actions:
            raise InputError(f"{game}'s legal_actions must lie from 0 to {game.num_actions - 1}")
        if not actions and game.passes and list(game.legal_actions(board, 1 - player)):
            return [game.size**2]
        return actions

    def stones(self) -> np.ndarray:
        return self.arrays[0].reshape(len(self), self.game.size**2).copy()

    def scores(self) -> np.ndarray:
        boards, status, _ = self.arrays
        with blaming(self.game):
            leads = [won or float(self.game.score(board)) for board, won in zip(boards, status[:, _WON], strict=True)]
            if not np.isfinite(leads).all():
                raise InputError(f"{self.game}'s score must be a finite number")
        return np.array(leads, np.float32)


def _encode(batch: PlainBatch, legal: np.ndarray) -> np.ndarray:
    """The stones of the player to move, the opponent's, the legal points, and ones if the second player is to move."""
    own = batch.arrays[0] * batch.signs()[:, None, None]
    points = legal[:, : batch.game.size**2].reshape(own.shape)
    turn = np.broadcast_to(batch.to_play[:, None, None] == 1, own.shape)
    return np.stack([own == 1, own == -1, points, turn], axis=1) * np.int8(PLANE_UNIT)


def _encode_without_turn(batch: PlainBatch, legal: np.ndarray) -> np.ndarray:
    return _encode(batch, legal)[:, :3].copy()


FIRST_ENCODER = Encoder(3, _encode_without_turn)  # of planes-v1
