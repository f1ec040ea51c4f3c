"""The game protocol: two players take turns on a square grid.

| Name   | Meaning                                                               |
| ------ | --------------------------------------------------------------------- |
| action | `row * size + column` from the bottom left; in Go `size * size` passes |
| vertex | "A1" is the bottom left, and the columns skip I                       |
| player | 0 moves first (Black, X) and 1 second (White, O)                      |
| value  | in [-1, 1], always for the player to move                             |

In shapes, B is the number of states in a batch, A of actions, P of planes, and S is the board's size.
"""

import dataclasses
import operator
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from go_rl.common.errors import InputError
from go_rl.games.symmetry import SYMMETRIES

COLUMNS = "ABCDEFGHJKLMNOPQRST"
PLANE_UNIT = 64  # Planes travel as int8, a quarter of float32's bytes; this stands for 1.0.
NO_ACTION = -1

# How a playout chooses. Uniform: any legal move. Light: none that is plainly pointless. Heavy: by rules of thumb.
Style = Literal["uniform", "light", "heavy"]


class Move(NamedTuple):
    player: int
    action: int


class Game(ABC):
    """Rules as a value. Each game is a frozen dataclass whose fields are its options."""

    size: int
    komi: float | None = None
    symmetries: Sequence[int] = range(SYMMETRIES)  # those of `symmetry.turn` under which the rules are the same

    @property
    @abstractmethod
    def num_actions(self) -> int: ...

    @property
    @abstractmethod
    def num_planes(self) -> int: ...

    @abstractmethod
    def batch(self, count: int) -> "Batch":
        """`count` games at their start."""

    @property
    def move_cap(self) -> int:
        """Where self-play stops a game and scores it as it stands. The rules have no limit."""
        return 2 * self.size**2

    @property
    def is_small(self) -> bool:
        """Can minimax reach the end of every line? So it is if each move fills one of at most nine points."""
        return self.num_actions == self.size**2 <= 9

    @property
    def top_value(self) -> float:
        """No payoff is higher, so a search that finds this one may stop."""
        return 1.0

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    def __str__(self) -> str:
        """The name that `load_game` reads."""
        options = dataclasses.asdict(self)  # type: ignore[call-overload]
        return (f"{self.kind}:" + ",".join(f"{key}={value}".lower() for key, value in options.items())).rstrip(":")

    def initial_state(self) -> "State":
        return State(self.batch(1))

    def start(self, komi: float | None, setup: Sequence[Move] = ()) -> "State":
        """The state before a record's first move. Only Go has komi and setup stones."""
        return self.initial_state()

    def vertex(self, action: int) -> str:
        row, column = divmod(action, self.size)
        return "pass" if row == self.size else f"{COLUMNS[column]}{row + 1}"

    def action(self, vertex: str) -> int:
        """The action for "E5", "e5" or "pass". Raises InputError for anything off the board."""
        for action in range(self.num_actions):
            if self.vertex(action).lower() == vertex.lower():
                return action
        raise InputError(f"{vertex!r} is not a point of the {self.size}x{self.size} board")


class Batch(ABC):
    """B states of one game, a row of each array for each. No method returns a view of them."""

    game: Game
    arrays: tuple[np.ndarray, ...]

    @property
    @abstractmethod
    def to_play(self) -> np.ndarray:
        """int [B]."""

    @property
    @abstractmethod
    def done(self) -> np.ndarray:
        """bool [B]."""

    @abstractmethod
    def legal_mask(self) -> np.ndarray:
        """bool [B, A], all false for a finished game."""

    @abstractmethod
    def advance(self, actions: np.ndarray) -> None:
        """Play int64 [B] actions that are known to be legal, or are NO_ACTION."""

    @abstractmethod
    def refusal(self, actions: np.ndarray) -> tuple[int, str] | None:
        """The first row whose action, of int64 [B], is illegal, and why. NO_ACTION is never refused."""

    @abstractmethod
    def stones(self) -> np.ndarray:
        """int8 [B, S * S]: 1 for the first player, -1 for the second."""

    @abstractmethod
    def scores(self) -> np.ndarray:
        """float [B]: the first player's lead if the game ended now."""

    @abstractmethod
    def planes(self, legal: np.ndarray) -> np.ndarray:
        """int8 [B, P, S, S]: the network's input times PLANE_UNIT, given this batch's legal mask."""

    def ownership(self) -> np.ndarray:
        """int8 [B, S * S]: whose each point is if the game ended now, signed as `stones`."""
        return self.stones()

    def sensible_mask(self, legal: np.ndarray) -> np.ndarray:
        """bool [B, A]: the legal moves that deserve a network's time; never none in a live game."""
        return legal

    def stone_leads(self) -> np.ndarray:
        """[B]: the stones of the player to move less the other's."""
        return self.stones().sum(axis=1) * self.signs()

    def payoffs(self) -> np.ndarray:
        """float [B]: the first player's value if the game ended now."""
        return np.sign(self.scores())

    def play_out(self, rng: np.random.Generator, style: Style = "uniform", take_wins: bool = False) -> np.ndarray:
        """Play random moves to every game's end, or `move_cap` of them. Returns them: int16 [B, move_cap].

        With `take_wins`, a player who can win at once does so.
        """
        moves = np.full((len(self), self.game.move_cap), NO_ACTION, np.int16)
        for turn in range(self.game.move_cap):
            legal = self.legal_mask()
            if not legal.any():
                break
            preferences = rng.random(legal.shape) + (self.winning_mask(legal) if take_wins else 0)
            actions = np.where(legal, preferences, -1).argmax(axis=1)
            moves[:, turn] = actions = np.where(legal.any(axis=1), actions, NO_ACTION)
            self.advance(actions)
        return moves

    def winning_mask(self, legal: np.ndarray) -> np.ndarray:
        """bool [B, A]: which of these legal moves end the game with the best payoff for their player."""
        rows, actions = np.nonzero(legal)
        children, winning = self.take(rows), np.zeros_like(legal)
        children.advance(actions.copy())
        if (done := children.done).any():
            winning[rows, actions] = done & (children.payoffs() * self.signs()[rows] >= self.game.top_value)
        return winning

    def hunches(self, style: Style) -> np.ndarray:
        """float32 [B, A]: each move's value to its player by rules of thumb; minus infinity if not worth a try."""
        return np.where(self.legal_mask(), np.float32(0), np.float32(-np.inf))

    def key(self, row: int) -> Hashable:
        return tuple(array[row].tobytes() for array in self.arrays)

    def position(self, row: int) -> Hashable:
        """Equal for states that differ only in their `past`."""
        return self.key(row)

    def past(self, row: int) -> Hashable:
        """What the rules remember of earlier positions."""
        return None

    def unchanged_by(self, row: int, turns: np.ndarray) -> np.ndarray:
        """bool [n]: which of int [n, S * S] permutations of the points leave a state, and its past, as they are."""
        stones = self.stones()[row]
        return (stones[turns] == stones).all(axis=1)

    def replay(self, moves: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> None:
        """Row b plays `counts[b]` of a record's int16 [M, 2] (player, action) moves, from `firsts[b]` on.

        Both are int64 [B]. The player of the move after those, which must exist, is then to play.
        """
        for turn in range(counts.max(initial=0)):
            actions = moves[firsts + np.minimum(turn, counts), 1].astype(np.int64)
            self.advance(np.where(turn < counts, actions, NO_ACTION))

    def text(self, row: int) -> str:
        board = self.stones()[row].reshape(self.game.size, self.game.size)
        lines = [f"{number:2} " + " ".join(".XO"[stone] for stone in line) for number, line in enumerate(board, 1)]
        return "\n".join([*reversed(lines), "   " + " ".join(COLUMNS[: self.game.size])])

    def __len__(self) -> int:
        return len(self.arrays[0])

    def take(self, rows: ArrayLike) -> Self:
        """A new batch of copies of these rows."""
        taken, indices = object.__new__(type(self)), np.asarray(rows)  # `copy.copy` would double the cost of one row.
        taken.__dict__ = self.__dict__.copy()
        taken.arrays = tuple([array.take(indices, 0) for array in self.arrays])
        return taken

    def put(self, rows: ArrayLike, source: Self) -> None:
        """Overwrite these rows with those of `source`, or each with its only one."""
        for array, values in zip(self.arrays, source.arrays, strict=True):
            array[np.asarray(rows)] = values

    def reset(self, which: ArrayLike) -> None:
        """Start again the games picked by a bool [B] mask."""
        self.put(np.arange(len(self))[np.asarray(which)], self.game.batch(1))

    def step(self, actions: ArrayLike) -> None:
        """Play int [B] actions. Finished games ignore theirs; an illegal one raises and changes no game."""
        given = np.asarray(actions)
        if given.shape != (len(self),) or given.dtype.kind not in "iu":
            raise InputError(f"expected {len(self)} whole numbers, not {given.dtype} of shape {given.shape}")
        live = ~self.done
        outside = live & ((given < 0) | (given >= self.game.num_actions))
        if outside.any():
            raise InputError(f"action {given[outside][0]} is not from 0 to {self.game.num_actions - 1}")
        wanted = np.where(live, given.astype(np.int64), NO_ACTION)
        if refusal := self.refusal(wanted):
            row, reason = refusal
            place = f" in game {row}" if len(self) > 1 else ""
            raise InputError(f"{self.game.vertex(int(wanted[row]))} is illegal{place}: {reason}")
        self.advance(wanted)

    def observe(self) -> np.ndarray:
        """float32 [B, P, S, S]: the network's input, as the player to move sees it."""
        return self.planes(self.legal_mask()) / np.float32(PLANE_UNIT)

    def signs(self) -> np.ndarray:
        """int8 [B]: multiply by it to turn the first player's viewpoint into that of the player to move."""
        return (1 - 2 * self.to_play).astype(np.int8)


def outcome(lead: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A final lead as a value (who won) and a margin (by how much), both in [-1, 1], from its viewpoint."""
    return np.sign(lead), np.tanh(lead / (1.5 * size))


class State:
    """One immutable position with its history: a batch of one."""

    def __init__(self, batch: Batch, setup: tuple[Move, ...] = (), moves: tuple[Move, ...] = ()) -> None:
        self._batch, self._setup, self._moves = batch, setup, moves

    @property
    def game(self) -> Game:
        return self._batch.game

    @property
    def setup(self) -> tuple[Move, ...]:
        """The stones that stood before the first move."""
        return self._setup

    @property
    def moves(self) -> tuple[Move, ...]:
        return self._moves

    @property
    def to_play(self) -> int:
        return int(self._batch.to_play[0])

    @property
    def is_terminal(self) -> bool:
        return bool(self._batch.done[0])

    @property
    def score(self) -> float:
        """The first player's lead as things stand. In Go: Black's area minus White's, minus komi."""
        return float(self._batch.scores()[0])

    @property
    def winner(self) -> int | None:
        """0 or 1; None for a draw, and until the end."""
        return int(self.score < 0) if self.is_terminal and self.score != 0 else None

    @property
    def board(self) -> np.ndarray:
        """Read-only int8 [S, S], row 0 at the bottom: 1 for the first player, -1 for the second."""
        board = self._batch.stones().reshape(self.game.size, self.game.size)
        board.flags.writeable = False
        return board

    @cached_property
    def key(self) -> Hashable:
        """Equal where the stones, the turn and the legal moves are. Later superko bans may still differ."""
        return self._batch.key(0)

    def as_batch(self) -> Batch:
        return self._batch.take([0])

    def legal_actions(self) -> list[int]:
        return np.flatnonzero(self._batch.legal_mask()[0]).tolist()

    def observe(self) -> np.ndarray:
        """float32 [P, S, S]."""
        return self._batch.observe()[0]

    def play(self, action: int) -> "State":
        """The next state. Raises a ValueError that says why an action is illegal."""
        if self.is_terminal:
            raise InputError("the game is over")
        batch = self.as_batch()
        batch.step([action])
        return State(batch, self.setup, (*self.moves, Move(self.to_play, operator.index(action))))

    def __repr__(self) -> str:
        return self._batch.text(0)

    def _repr_svg_(self) -> str | None:
        from go_rl.games.drawing import draw_board  # It imports this module.

        return draw_board(self) if self.game.size > 1 else None
