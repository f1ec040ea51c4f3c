"""The rules of Go on a batch. Each method passes the batch's arrays to a compiled loop in `rule_kernels`."""

from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from go_rl.common.errors import InputError
from go_rl.games.base import Batch, Game, Move
from go_rl.games.go import chain_kernels as chains
from go_rl.games.go import rule_kernels as kernels
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.dame import with_dame_filled
from go_rl.games.go.counting.life import dead_stones
from go_rl.games.go.counting.rules import KO_RULES, Rules

_REASONS = {
    kernels.OCCUPIED: "the point is occupied",
    kernels.SUICIDE: "it is suicide",
    kernels.KO: "it retakes a ko at once",
    kernels.SUPERKO: "it repeats an earlier position (superko)",
}


class GoBatch(Batch):
    """`arrays` holds the boards, status and history that `rule_kernels` describes, and the komi, float64 [B]."""

    def __init__(self, game: Game, count: int, rules: Rules) -> None:
        self.game, self.width, self.rules, self._ko = game, game.size + 1, rules, KO_RULES.index(rules.ko)
        empty, self.cells = chains.empty_board(game.size)
        self.arrays = (
            empty[None].repeat(count, axis=0),
            np.zeros((count, kernels.STATUS), np.int64),
            np.zeros((count, game.move_cap + 1), np.int64),
            np.full(count, game.komi, np.float64),
        )

    @property
    def to_play(self) -> np.ndarray:
        _, status, _, _ = self.arrays
        return status[:, kernels.TO_PLAY].copy()

    @property
    def done(self) -> np.ndarray:
        _, status, _, _ = self.arrays
        return status[:, kernels.PASSES] >= 2

    def legal_mask(self) -> np.ndarray:
        boards, status, history, _ = self.arrays
        legal = np.zeros((len(self), self.game.num_actions), np.bool_)
        kernels.fill_legal(boards, status, history, self.width, self.rules.suicide, self._ko, legal)
        return legal

    def sensible_mask(self, legal: np.ndarray) -> np.ndarray:
        (boards, status, _, _), mask = self.arrays, legal.copy()
        kernels.keep_sensible(boards, status, self.width, mask)
        if self.avoided is None:
            return mask
        allowed = legal & (self.avoided[status[:, kernels.TO_PLAY]] <= status[:, [kernels.TURN]])
        allowed[:, -1] |= legal[:, -1] & ~allowed.any(axis=1)
        return np.where((mask & allowed).any(axis=1, keepdims=True), mask & allowed, allowed)

    def avoid(self, depths: np.ndarray) -> None:
        """In a batch of one, keep searches from each player's moves until they are int [2, A] `depths` moves deep."""
        _, status, _, _ = self.arrays
        self.avoided = depths + status[0, kernels.TURN]

    def first_illegal(self, actions: np.ndarray) -> tuple[int, str] | None:
        boards, status, history, _ = self.arrays
        row, broken = kernels.first_illegal(boards, status, history, actions, self.width, self.rules.suicide, self._ko)
        return None if broken == kernels.LEGAL else (row, _REASONS[broken])

    def advance(self, actions: np.ndarray) -> None:
        self.reserve_history(1)
        boards, status, history, _ = self.arrays
        kernels.advance(boards, status, history, actions, self.width)

    def replay(self, moves: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> None:
        """Records may follow other rules, so this accepts repetition, suicide, and out-of-turn or extra moves."""
        self.reserve_history(counts.max(initial=0))
        boards, status, history, _ = self.arrays
        index = kernels.replay(boards, status, history, moves, firsts, counts, self.width)
        if index >= 0:
            vertex = self.game.vertex(int(moves[index, 1]))
            raise InputError(f"a move is on an occupied point (move {index + 1}, {vertex})")

    def set_up(self, stones: Sequence[Move]) -> None:
        """Put stones on the empty board of a batch of one. Raises InputError if any overlap or are captured."""
        (board,), (status,), history, _ = self.arrays
        for player, action in stones:
            if board[chains.COLOUR, self.cells[action]] != chains.EMPTY:
                raise InputError(f"two setup stones share a point ({self.game.vertex(action)})")
            history[0, 0] ^= chains.place(board, int(self.cells[action]), player + 1, self.width)
            status[kernels.PLACED + player] += 1
        if stones and np.count_nonzero(self.stones()) < len(stones):
            raise InputError("some setup stones have no liberties")

    @property
    def handicap(self) -> int:
        """Of a batch of one."""
        _, status, _, _ = self.arrays
        return status.item(0, kernels.HANDICAP)

    def set_tallies(self, handicap: int, captures: tuple[int, int]) -> None:
        """In a batch of one, set what the board does not show. `captures` are by Black and by White."""
        (_, status, _, _), stones = self.arrays, self.stones()
        status[0, kernels.HANDICAP] = handicap
        status[0, kernels.PLACED : kernels.PLACED + 2] = (
            (stones > 0).sum() + captures[1],
            (stones < 0).sum() + captures[0],
        )

    def captures(self, row: int) -> tuple[int, int]:
        """The stones that Black and White have captured."""
        (_, status, _, _), stones = self.arrays, self.take([row]).stones()
        black, white = status[row, kernels.PLACED : kernels.PLACED + 2] - ((stones > 0).sum(), (stones < 0).sum())
        return int(white), int(black)

    def area_komi(self, rules: Rules) -> np.ndarray:
        """float [B]: the komi at which counting area gives about the result that these rules give.

        Area rules add White's points for a handicap. Territory rules add the stones that Black has played, less those
        of White, since area counts each as a point and territory does not. They also charge the player to move half a
        point, as it may play one more stone.
        """
        _, status, _, komi = self.arrays
        if rules.scoring == "territory":
            return komi + status[:, kernels.PLACED] - status[:, kernels.PLACED + 1] + 0.5 - status[:, kernels.TO_PLAY]
        return komi + [rules.compensation(stones) for stones in status[:, kernels.HANDICAP]]

    def count(self, row: int) -> Count:
        """The one count. Where dead stones come off, a game that is all but over first has its dame filled."""
        if self.done[row] or not self.rules.removes_dead_stones:
            return self.marked(row)
        return with_dame_filled(self.marked(row), int(self.to_play[row]))

    def marked(self, row: int) -> Count:
        """The board as it stands, with the stones that these rules call dead."""
        (_, status, _, komi), (stones,) = self.arrays, self.take([row]).stones()
        dead = dead_stones(stones, self.rules, has_passed=status[row, kernels.PASSES] > 0)
        return Count(self.rules, stones, dead, komi.item(row), status.item(row, kernels.HANDICAP), self.captures(row))

    def give_turn(self, player: int) -> None:
        """Make this player the one to move, in a batch of one."""
        _, status, _, _ = self.arrays
        kernels.give_turn(status[0], player)

    def stones(self) -> np.ndarray:
        boards, _, _, _ = self.arrays
        colours = boards[:, chains.COLOUR, self.cells]
        return (colours == chains.BLACK).astype(np.int8) - (colours == chains.WHITE)

    def stone_difference(self) -> np.ndarray:
        (boards, status, _, _), differences = self.arrays, np.empty(len(self))
        kernels.fill_stone_differences(boards, status, differences)
        return differences

    def ownership(self) -> np.ndarray:
        if self.rules.removes_dead_stones:
            return np.array([self.count(row).area for row in range(len(self))], np.int8)
        (boards, _, _, _), ownership = self.arrays, np.empty((len(self), self.game.size**2), np.int8)
        kernels.fill_ownership(boards, self.width, np.empty(boards.shape[1:], np.int16), ownership)
        return ownership

    def scores(self) -> np.ndarray:
        if self.rules.removes_dead_stones:
            return np.array([self.count(row).lead for row in range(len(self))])
        (boards, _, _, komi), areas = self.arrays, np.empty(len(self))
        kernels.fill_areas(boards, self.width, np.empty(boards.shape[1:], np.int16), areas)
        return areas - komi

    def key(self, row: int) -> Hashable:
        one = self.take([row])
        _, status, _, komi = one.arrays
        turn_and_passes = status[0, [kernels.TO_PLAY, kernels.PASSES]].tolist()
        return one.stones().tobytes(), one.legal_mask().tobytes(), *turn_and_passes, float(komi[0])

    def position_key(self, row: int) -> Hashable:
        _, status, history, _ = self.arrays
        turn = status.item(row, kernels.TURN)
        return history.item(row, turn), status.item(row, kernels.TO_PLAY), status.item(row, kernels.PASSES)

    def history_key(self, row: int) -> Hashable:
        """A hash of the set of positions that superko forbids."""
        _, status, history, _ = self.arrays
        return hash(np.sort(history[row, : status[row, kernels.TURN]]).tobytes())

    def invariant_under(self, row: int, permutations: np.ndarray) -> np.ndarray:
        """Every earlier position is invariant too if the permutation moves no point that has ever held a stone."""
        boards, _, _, _ = self.arrays
        held = np.flatnonzero(boards[row, chains.HELD, self.cells])
        return (permutations[:, held] == held).all(axis=1)

    def put(self, rows: ArrayLike, source: Self) -> None:
        capacity = max(self._history_capacity(), source._history_capacity())
        self._grow_history(capacity)
        source._grow_history(capacity)
        super().put(rows, source)

    def reserve_history(self, moves: int) -> None:
        """Make room in every game's history for this many more moves."""
        _, status, history, _ = self.arrays
        needed = kernels.longest_game(status) + moves + 1
        if needed > history.shape[1]:
            self._grow_history(needed + self.game.size**2)

    def _history_capacity(self) -> int:
        _, _, history, _ = self.arrays
        return history.shape[1]

    def _grow_history(self, capacity: int) -> None:
        boards, status, history, komi = self.arrays
        if capacity > history.shape[1]:
            longer = np.zeros((len(self), capacity), np.int64)
            longer[:, : history.shape[1]] = history
            self.arrays = boards, status, longer, komi
