"""Go under Tromp-Taylor rules: area scoring, positional superko, and two passes to end."""

import dataclasses
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from go_rl.common.errors import InputError
from go_rl.common.settings import within
from go_rl.games import chain_kernels as chains
from go_rl.games import plane_kernels, playout_kernels
from go_rl.games import rule_kernels as rules
from go_rl.games.base import NO_ACTION, Batch, Game, Move, State, Style

_REFUSALS = {
    rules.OCCUPIED: "the point is occupied",
    rules.SUICIDE: "it is suicide",
    rules.KO: "it retakes a ko at once",
    rules.SUPERKO: "it repeats an earlier position (superko)",
}


@dataclasses.dataclass(frozen=True)
class Go(Game):
    size: int = within(9, 2, 19)
    komi: float = within(7.5, -1000, 1000)
    suicide: bool = False  # of several stones; that of one would repeat the position

    @property
    def num_actions(self) -> int:
        return self.size**2 + 1

    @property
    def num_planes(self) -> int:
        return plane_kernels.PLANES

    @cached_property
    def cells(self) -> np.ndarray:
        """int [S * S]: where each point lies among a board's cells."""
        rows, columns = np.divmod(np.arange(self.size**2), self.size)
        return (rows + 1) * (self.size + 1) + columns + 1

    def batch(self, count: int) -> "GoBatch":
        return GoBatch(self, count)

    def initial_state(self, handicap: int = 0) -> State:
        """With a handicap of 2 to 9, Black's stones stand on the star points and White moves first."""
        return self.start(self.komi, [Move(0, action) for action in self._star_points(handicap)])

    def start(self, komi: float | None, setup: Sequence[Move] = ()) -> State:
        """Setup stones are no moves, and White follows a setup of black stones only."""
        batch = (self if komi is None else dataclasses.replace(self, komi=komi)).batch(1)
        boards, status, history, _ = batch.arrays
        for player, action in setup:
            if boards[0, chains.COLOUR, self.cells[action]] != chains.EMPTY:
                raise InputError(f"two setup stones share a point ({self.vertex(action)})")
            history[0, 0] ^= chains.place(boards[0], int(self.cells[action]), player + 1, self.size + 1)
        if setup and np.count_nonzero(batch.stones()) < len(setup):
            raise InputError("some setup stones have no liberties")
        status[0, rules.TO_PLAY] = {player for player, _ in setup} == {0}
        return State(batch, tuple(setup))

    def give_turn(self, state: State, player: int) -> State:
        """The same position with this player to move, even out of turn or after two passes."""
        batch = state.as_batch()
        rules.give_turn(batch.arrays[1][0], player)
        return State(batch, state.setup, state.moves)

    def _star_points(self, count: int) -> list[int]:
        """In the places that GTP fixes."""
        most = 0 if self.size < 7 else 9 if self.size % 2 and self.size > 7 else 4
        if count != 0 and not 2 <= count <= most:
            allowed = f"2 to {most} stones" if most else "no fixed handicap"
            raise InputError(f"a {self.size}x{self.size} board takes {allowed}, not {count}")
        low = 3 if self.size >= 12 else 2
        middle, high = self.size // 2, self.size - 1 - low
        points = [(low, low), (high, high), (high, low), (low, high)]
        points += [(middle, low), (middle, high), (low, middle), (high, middle)]
        if count > 4 and count % 2:
            points[count - 1 :] = [(middle, middle)]
        return [row * self.size + column for row, column in points[:count]]


class GoBatch(Batch):
    """Its arrays are the boards, status and history that `rule_kernels` describes, and komi, float64 [B]."""

    game: Go

    def __init__(self, game: Go, count: int) -> None:
        self.game, self.width = game, game.size + 1
        empty = np.zeros((1, chains.FIELDS, (game.size + 2) * self.width + 1), np.int16)
        empty[0, chains.COLOUR] = chains.EDGE
        empty[0, chains.COLOUR, game.cells] = chains.EMPTY
        beside = game.cells + np.array([[-self.width], [-1], [1], [self.width]])
        empty[0, chains.LIBERTIES, game.cells] = (empty[0, chains.COLOUR, beside] == chains.EMPTY).sum(axis=0)
        self.arrays = (
            empty.repeat(count, axis=0),
            np.zeros((count, rules.STATUS), np.int64),
            np.zeros((count, game.move_cap + 1), np.int64),
            np.full(count, game.komi, np.float64),
        )

    @property
    def to_play(self) -> np.ndarray:
        return self.arrays[1][:, rules.TO_PLAY].copy()

    @property
    def done(self) -> np.ndarray:
        return self.arrays[1][:, rules.PASSES] >= 2

    def legal_mask(self) -> np.ndarray:
        boards, status, history, _ = self.arrays
        legal = np.zeros((len(self), self.game.num_actions), np.bool_)
        rules.fill_legal(boards, status, history, self.width, self.game.suicide, legal)
        return legal

    def sensible_mask(self, legal: np.ndarray) -> np.ndarray:
        mask = legal.copy()
        rules.drop_pointless(self.arrays[0], self.arrays[1], self.width, mask)
        return mask

    def refusal(self, actions: np.ndarray) -> tuple[int, str] | None:
        boards, status, history, _ = self.arrays
        row, verdict = rules.first_illegal(boards, status, history, actions, self.width, self.game.suicide)
        return None if verdict == rules.LEGAL else (row, _REFUSALS[verdict])

    def advance(self, actions: np.ndarray) -> None:
        self._make_room(1)
        boards, status, history, _ = self.arrays
        rules.advance(boards, status, history, actions, self.width)

    def replay(self, moves: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> None:
        """A record is history, not a request: turn, repetition, suicide and the game's end are ignored."""
        self._make_room(counts.max(initial=0))
        boards, status, history, _ = self.arrays
        index = rules.replay(boards, status, history, moves, firsts, counts, self.width)
        if index >= 0:
            vertex = self.game.vertex(int(moves[index, 1]))
            raise InputError(f"a move is on an occupied point (move {index + 1}, {vertex})")

    def stones(self) -> np.ndarray:
        colours = self.arrays[0][:, chains.COLOUR, self.game.cells]
        return (colours == chains.BLACK).astype(np.int8) - (colours == chains.WHITE)

    def stone_leads(self) -> np.ndarray:
        boards, status, _, _ = self.arrays
        leads = np.empty(len(boards))
        rules.fill_stone_leads(boards, status, leads)
        return leads

    def ownership(self) -> np.ndarray:
        boards = self.arrays[0]
        ownership = np.empty((len(self), self.game.size**2), np.int8)
        rules.fill_ownership(boards, self.width, np.empty(boards.shape[1:], np.int16), ownership)
        return ownership

    def scores(self) -> np.ndarray:
        boards, areas = self.arrays[0], np.empty(len(self))
        rules.fill_areas(boards, self.width, np.empty(boards.shape[1:], np.int16), areas)
        return areas - self.arrays[3]

    def planes(self, legal: np.ndarray) -> np.ndarray:
        boards, status, _, komi = self.arrays
        size = self.game.size
        planes = np.zeros((len(self), plane_kernels.PLANES, size * size), np.int8)
        stack = np.empty((4 * size, *boards.shape[1:]), np.int16)
        plane_kernels.fill_planes(boards, status, komi, legal, self.width, stack, planes)
        return planes.reshape(len(self), plane_kernels.PLANES, size, size)

    def play_out(self, rng: np.random.Generator, style: Style = "uniform", take_wins: bool = False) -> np.ndarray:
        self._make_room(self.game.move_cap)
        boards, status, history, komi = self.arrays
        moves = np.full((len(self), self.game.move_cap), NO_ACTION, np.int16)
        habits = playout_kernels.Habits(style != "uniform", style == "heavy", take_wins, self.game.suicide)
        seeds, scratch = rng.integers(2**32, size=len(self)), np.empty((2, *boards.shape[1:]), np.int16)
        playout_kernels.play_out(boards, status, history, komi, self.width, habits, seeds, scratch, moves)
        return moves

    def hunches(self, style: Style) -> np.ndarray:
        boards, status, _, komi = self.arrays
        sensible = self.sensible_mask(self.legal_mask())
        hunches, scratch = np.empty(sensible.shape, np.float32), np.empty(boards.shape[1:], np.int16)
        playout_kernels.fill_hunches(boards, status, komi, sensible, self.width, style == "heavy", scratch, hunches)
        return hunches

    def position(self, row: int) -> Hashable:
        _, status, history, _ = self.arrays
        turn = status.item(row, rules.TURN)
        return history.item(row, turn), status.item(row, rules.TO_PLAY), status.item(row, rules.PASSES)

    def past(self, row: int) -> Hashable:
        """A hash of the set of positions that superko forbids."""
        _, status, history, _ = self.arrays
        return hash(np.sort(history[row, : status[row, rules.TURN]]).tobytes())

    def unchanged_by(self, row: int, turns: np.ndarray) -> np.ndarray:
        """Every earlier position is symmetric too if no stone has ever stood on a point that moves."""
        held = np.flatnonzero(self.arrays[0][row, chains.HELD, self.game.cells])
        return (turns[:, held] == held).all(axis=1)

    def key(self, row: int) -> Hashable:
        one = self.take([row])
        turn_and_passes = one.arrays[1][0, [rules.TO_PLAY, rules.PASSES]].tolist()
        return one.stones().tobytes(), one.legal_mask().tobytes(), *turn_and_passes, float(one.arrays[3][0])

    def put(self, rows: ArrayLike, source: Self) -> None:
        capacity = max(self.arrays[2].shape[1], source.arrays[2].shape[1])
        self._widen(capacity)
        source._widen(capacity)
        super().put(rows, source)

    def _make_room(self, moves: int) -> None:
        needed = rules.longest(self.arrays[1]) + moves + 1
        if needed > self.arrays[2].shape[1]:
            self._widen(needed + self.game.size**2)

    def _widen(self, capacity: int) -> None:
        boards, status, history, komi = self.arrays
        if capacity > history.shape[1]:
            wider = np.zeros((len(self), capacity), np.int64)
            wider[:, : history.shape[1]] = history
            self.arrays = boards, status, wider, komi
