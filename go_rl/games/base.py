"""The game protocol: two players take turns on a square grid.

A `Game` is the rules, a `Batch` is many positions in arrays, and a `State` is one immutable position.

| Name   | Meaning                                                                |
| ------ | ---------------------------------------------------------------------- |
| action | `row * size + column` from the bottom left; in Go `size * size` passes |
| vertex | "A1" is the bottom left, and the columns skip I                        |
| player | 0 moves first (Black, X) and 1 second (White, O)                       |
| score  | the first player's lead                                                |
| value  | in [-1, 1], for the player to move unless a docstring names another    |

In shapes, B is the number of states in a batch, A of actions, P of input planes, and S is the board's size.
"""

import dataclasses
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from go_rl.common.errors import InputError
from go_rl.games.drawing import COLUMNS, Appearance, Diagram
from go_rl.games.symmetry import SYMMETRIES

PLANE_UNIT = 64  # Input planes are integers, which are smaller than float32. This value stands for 1.0.
KOMI_UNIT = 16  # A komi plane shows this many points as 1.0.
NO_ACTION = -1


class Move(NamedTuple):
    player: int
    action: int


@dataclasses.dataclass(frozen=True)
class Encoder:
    """Turns positions into a network's input planes, as the player to move sees them."""

    planes: int
    # From a batch and its legal mask to [B, P, S, S]: float32, or else integers in which PLANE_UNIT stands for 1.
    encode: Callable[[Any, np.ndarray], np.ndarray]
    history: range = range(0)  # the planes that only say in which order the stones were played
    has_komi: bool = False  # Does the last plane hold what komi gives the player to move?

    def __call__(self, batch: "Batch") -> np.ndarray:
        """float32 [B, P, S, S]."""
        planes = self.encode(batch, batch.legal_mask())
        return planes / np.float32(PLANE_UNIT) if planes.dtype.kind == "i" else planes


class Game(ABC):
    """The rules. Each game is a frozen dataclass whose fields are its options."""

    size: int
    komi: float | None = None
    symmetries: Sequence[int] = range(SYMMETRIES)  # those that leave the rules unchanged
    scores_points = False  # Is the score a margin in points, rather than only a win, a draw or a loss?

    @property
    @abstractmethod
    def default_encoder(self) -> Encoder:
        """The encoder that `observe()` uses."""

    @abstractmethod
    def batch(self, games: "int | Iterable[State]") -> "Batch":
        """So many games at their start, or copies of these states."""

    @property
    def num_actions(self) -> int:
        return self.size**2

    @property
    def pass_action(self) -> int | None:
        return None

    @property
    def appearance(self) -> Appearance:
        return Appearance()

    @property
    def move_cap(self) -> int:
        """The number of moves after which self-play stops a game and scores it. The rules have no limit."""
        return 2 * self.size**2

    @property
    def is_small(self) -> bool:
        """Can minimax search it to the end? By default, if each move fills one of at most nine points."""
        return self.num_actions == self.size**2 <= 9

    @property
    def max_value(self) -> float:
        """An upper bound on payoffs. A search that reaches it may stop."""
        return 1.0

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    def __str__(self) -> str:
        """The name that `load_game` reads."""
        options = dataclasses.asdict(self)  # type: ignore[call-overload]
        return (f"{self.kind}:" + ",".join(f"{key}={value}".lower() for key, value in options.items())).rstrip(":")

    def initial_state(self, handicap: int = 0) -> "State":
        if handicap:
            raise InputError(f"a handicap is for Go, not {self.kind}")
        return State(self.batch(1))

    def start(self, komi: float | None, setup: Sequence[Move] = (), handicap: int | None = None) -> "State":
        """The state before a record's first move. Only Go has komi, setup stones and a handicap."""
        return self.initial_state()

    def give_turn(self, state: "State", player: int) -> "State":
        """The same position with this player to move. Only in Go can a player move out of turn."""
        return state

    @property
    def removes_dead_stones(self) -> bool:
        """Only Go does, under some rules. Its score then takes too long for a search."""
        return False

    def for_search(self) -> Self:
        """The game that searches and training play in place of this one. Its positions must be quick to score."""
        return self

    def resized(self, size: int) -> Self:
        return self if size == self.size else dataclasses.replace(self, size=size)  # type: ignore[type-var]

    def vertex(self, action: int) -> str:
        row, column = divmod(action, self.size)
        return "pass" if row == self.size else f"{COLUMNS[column]}{row + 1}"

    def action(self, vertex: str) -> int:
        """The action for "E5", "e5" or "pass". Raises InputError for anything off the board."""
        for action in range(self.num_actions):
            if self.vertex(action).lower() == vertex.lower():
                return action
        raise InputError(f"{vertex!r} is not a point of the {self.size}x{self.size} board")

    def format_state(self, state: "State") -> str:
        return state.diagram().plain_text()


class Batch(ABC):
    """The rules, applied to B states of one game. Each array has a row for each state; methods return copies."""

    game: Game
    arrays: tuple[np.ndarray, ...]
    avoided: np.ndarray | None = None  # int [2, A]: until which turn `sensible_mask` leaves out each player's moves

    # What each game implements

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
        """Play int64 [B] actions without checking them. A game whose action is NO_ACTION stays as it is."""

    @abstractmethod
    def stones(self) -> np.ndarray:
        """int8 [B, S * S]: 1 for the first player, -1 for the second."""

    @abstractmethod
    def scores(self) -> np.ndarray:
        """float [B]: the first player's lead if the game ended now."""

    # What a game may override

    def first_illegal(self, actions: np.ndarray) -> tuple[int, str] | None:
        """The first row whose action, of int64 [B], is illegal, and the reason. NO_ACTION is always allowed."""
        refused = (actions != NO_ACTION) & ~self.legal_mask()[np.arange(len(self)), actions]
        return (int(refused.argmax()), "the game's rules do not allow it") if refused.any() else None

    def outcomes(self) -> np.ndarray:
        """float [B]: the first player's value if the game ended now."""
        return np.sign(self.scores())

    def ownership(self) -> np.ndarray:
        """int8 [B, S * S]: the owner of each point if the game ended now, signed as `stones`."""
        return self.stones()

    def stone_difference(self) -> np.ndarray:
        """[B]: the stones of the player to move minus the opponent's."""
        return self.stones().sum(axis=1) * self.signs()

    def sensible_mask(self, legal: np.ndarray) -> np.ndarray:
        """bool [B, A]: the legal moves that are worth searching. An unfinished game has at least one."""
        return legal

    def winning_mask(self, legal: np.ndarray) -> np.ndarray:
        """bool [B, A]: which of these legal moves win at once."""
        rows, actions = np.nonzero(legal)
        children, winning = self.take(rows), np.zeros_like(legal)
        children.advance(actions.copy())
        if (done := children.done).any():
            winning[rows, actions] = done & (children.outcomes() * self.signs()[rows] >= self.game.max_value)
        return winning

    def replay(self, moves: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> None:
        """Replay records: row b plays `counts[b]` of the int16 [M, 2] (player, action) moves, from `firsts[b]` on.

        `firsts` and `counts` are int64 [B]. If another move follows, it says who is then to play.
        """
        for turn in range(counts.max(initial=0)):
            actions = moves[np.minimum(firsts + turn, len(moves) - 1), 1].astype(np.int64)
            self.advance(np.where(turn < counts, actions, NO_ACTION))

    def replay_one(self, moves: np.ndarray, count: int | None = None) -> None:
        """`replay` in a batch of one: all of the moves, or the first `count`."""
        self.replay(moves, np.array([0]), np.array([len(moves) if count is None else count]))

    def key(self, row: int) -> Hashable:
        """See `State.key`."""
        return tuple(array[row].tobytes() for array in self.arrays)

    def position_key(self, row: int) -> Hashable:
        """Equal for transpositions: states that differ only in the moves that led to them."""
        return self.key(row)

    def history_key(self, row: int) -> Hashable:
        """Equal for states whose earlier positions forbid the same moves, as Go's superko rule does."""
        return None

    def invariant_under(self, row: int, permutations: np.ndarray) -> np.ndarray:
        """bool [n]: which of int [n, S * S] permutations of the points leave a state and its history unchanged."""
        stones = self.stones()[row]
        return (stones[permutations] == stones).all(axis=1)

    # What all games share

    def __len__(self) -> int:
        return len(self.arrays[0])

    def signs(self) -> np.ndarray:
        """int8 [B]: multiply by it to change the first player's viewpoint into that of the player to move."""
        return (1 - 2 * self.to_play).astype(np.int8)

    def payoffs(self) -> np.ndarray:
        """float32 [B]: the first player's result, or 0 while the game is unfinished."""
        payoffs = np.zeros(len(self), np.float32)
        if (ended := np.flatnonzero(self.done)).size:
            payoffs[ended] = self.take(ended).outcomes()
        return payoffs

    def take(self, rows: ArrayLike) -> Self:
        """A new batch of copies of these rows."""
        taken, indices = object.__new__(type(self)), np.asarray(rows)  # `copy.copy` would double the cost of one row.
        taken.__dict__ = self.__dict__.copy()
        taken.arrays = tuple([array.take(indices, 0) for array in self.arrays])
        return taken

    def put(self, rows: ArrayLike, source: Self) -> None:
        """Overwrite these rows with the rows of `source`. A source with one row is copied to all of them."""
        for array, values in zip(self.arrays, source.arrays, strict=True):
            array[np.asarray(rows)] = values

    def reset(self, which: ArrayLike) -> None:
        """Restart the games picked by a bool [B] mask."""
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
        if illegal := self.first_illegal(wanted):
            row, reason = illegal
            place = f" in game {row}" if len(self) > 1 else ""
            raise InputError(f"{self.game.vertex(int(wanted[row]))} is illegal{place}: {reason}")
        self.advance(wanted)

    @property
    def boards(self) -> np.ndarray:
        """int8 [B, S, S], each as `State.board`."""
        return self.stones().reshape(len(self), self.game.size, self.game.size)

    def observe(self, encoder: Callable[["Batch"], np.ndarray] | None = None) -> np.ndarray:
        """float32 [B, P, S, S]: a network's input, as the player to move sees it."""
        return np.asarray((encoder or self.game.default_encoder)(self), np.float32)


AnyBatch = TypeVar("AnyBatch", bound=Batch)


def batch_of(games: "int | Iterable[State]", at_start: Callable[[int], AnyBatch]) -> AnyBatch:
    """`Game.batch`, from a function that starts so many games. In Go, each state keeps its komi."""
    if not isinstance(games, Iterable):
        return at_start(games)
    states = list(games)
    batch = at_start(len(states))
    game = batch.game
    for row, state in enumerate(states):
        other = state.game if isinstance(state, State) else None
        if not (other and other.size == game.size and (other.kind == game.kind == "go" or str(other) == str(game))):
            raise InputError(f"a batch needs states of {game}, not {other or f'a {type(state).__name__}'}")
        for array, values in zip(batch.arrays, state._batch.arrays, strict=True):
            array[row] = values[0]
    return batch


class State:
    """One immutable position with its history. It wraps a batch of one."""

    def __init__(self, batch: Batch, setup: tuple[Move, ...] = (), moves: tuple[Move, ...] = ()) -> None:
        self._batch, self._setup, self._moves = batch, setup, moves

    @property
    def game(self) -> Game:
        return self._batch.game

    @property
    def setup(self) -> tuple[Move, ...]:
        """The stones that were on the board before the first move."""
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
        """The first player's lead if the game ended now. In Go, by the game's rules and with komi."""
        return float(self._batch.scores()[0])

    @property
    def winner(self) -> int | None:
        """0 or 1; None for a draw, and until the end."""
        return int(self.score < 0) if self.is_terminal and self.score != 0 else None

    @property
    def board(self) -> np.ndarray:
        """Read-only int8 [S, S], row 0 at the bottom: 1 for the first player, -1 for the second."""
        board = self._batch.boards[0]
        board.flags.writeable = False
        return board

    @cached_property
    def key(self) -> Hashable:
        """Equal for states with the same stones, turn and legal moves. Later superko bans may still differ."""
        return self._batch.key(0)

    def as_batch(self) -> Batch:
        return self._batch.take([0])

    def legal_actions(self) -> list[int]:
        return np.flatnonzero(self._batch.legal_mask()[0]).tolist()

    def observe(self, encoder: Callable[[Batch], np.ndarray] | None = None) -> np.ndarray:
        """float32 [P, S, S]."""
        return self.as_batch().observe(encoder)[0]

    def play(self, action: int) -> "State":
        """The next state. Raises a ValueError that says why an action is illegal."""
        if self.is_terminal:
            raise InputError("the game is over")
        batch = self.as_batch()
        batch.step([action])
        return State(batch, self.setup, (*self.moves, Move(self.to_play, operator.index(action))))

    def status(self) -> str:
        """Whose turn it is, or who won, in words."""
        names = self.game.appearance.players
        if not self.is_terminal:
            return f"{names[self.to_play]} to play"
        if self.winner is None:
            return "A draw"
        return f"{names[self.winner]} wins" + (f" by {abs(self.score):g}" if self.game.scores_points else "")

    def diagram(self) -> Diagram:
        return Diagram(self.board, [move.action for move in self.moves], self.game.appearance)

    def __repr__(self) -> str:
        return self.game.format_state(self)

    def _repr_svg_(self) -> str | None:
        return self.diagram().svg(self.status()) if self.game.size > 1 else None
