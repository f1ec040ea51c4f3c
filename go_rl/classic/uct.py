"""Monte Carlo tree search with random playouts and no network: select, expand, simulate, back up.

It is UCT (Kocsis and Szepesvari, 2006) or MC-RAVE (Gelly and Silver, 2011).

The tree holds statistics and no states, so a leaf's state is replayed from the root. Each round takes several
leaves, since the game plays out a batch in one call. `uct_kernels` has the formulas.
"""

import contextlib

import numpy as np

from go_rl.classic import uct_kernels as kernels
from go_rl.classic.deadline import Deadline, OutOfTime
from go_rl.classic.lookahead import SearchResult
from go_rl.games import Batch, Game
from go_rl.games.playouts import PlayoutPolicy, move_priors, play_out

MAX_PLAYOUTS = 2**24  # float32 cannot count higher exactly.
TREE_BYTES = 200_000_000  # A full tree stops growing, and the playouts go on.
MAX_LINE = 64  # the greatest depth of the tree


class UctSearch:
    """UCT, or RAVE if `equivalence` is above 0. `expand_all` plays out every child of each leaf."""

    def __init__(
        self,
        game: Game,
        playouts: int,
        exploration: float,
        equivalence: float,
        expand_all: bool,
        playout_policy: PlayoutPolicy,
        rng: np.random.Generator,
    ) -> None:
        self._budget, self._expand_all, self._playout_policy, self._rng = playouts, expand_all, playout_policy, rng
        self._constants = kernels.UctConstants(float(exploration), float(equivalence), virtual_loss=int(not expand_all))
        # RAVE learns much from each playout, so it loses more by choosing many leaves at once.
        self._most_leaves = 16 if equivalence else 64
        shape = min(playouts + 1, TREE_BYTES // (20 * game.num_actions)), game.num_actions
        self.tree = kernels.UctTree(np.empty(shape, np.int32), *(np.empty(shape, np.float32) for _ in range(4)))
        self._scores, self._firsts = np.empty(game.num_actions), np.empty(game.num_actions, np.int64)  # scratch space

    def search(self, root: Batch, deadline: Deadline) -> SearchResult:
        """Search one unfinished state until the playouts or the time are used up."""
        self._root, self._deadline, self._size, self._playouts, self._deepest = root, deadline, 0, 0, 0
        no_moves = np.empty((0, 1), np.int64)
        priors = self._expand(no_moves, root)
        with contextlib.suppress(OutOfTime):
            if self._expand_all:
                self._simulate_children(no_moves, priors)
            while self._playouts < self._budget:
                if self._expand_all:
                    self._round_of_children()
                else:
                    self._round()
        return self._result()

    def _round(self) -> None:
        # Few leaves at first, while one result can still change the next choice.
        count = self._deadline.allow(min(self._most_leaves, 4 + self._playouts // 8, self._budget - self._playouts))
        lines, expandable = self._select(count)
        leaves = self._replay(lines)
        if expandable.size:
            self._expand(lines.take(expandable, axis=1), leaves.take(expandable))
        playouts, values = self._simulate(leaves)
        self._back_up(lines, playouts, values)

    def _round_of_children(self) -> None:
        line, _ = self._select(1)
        self._simulate_children(line, self._expand(line, self._replay(line)))

    def _select(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The lines to K leaves, and the indices of the leaves that have been played out before."""
        lines, expandable = np.full((MAX_LINE, count), kernels.NONE), np.empty(count, np.bool_)
        tie_breaks = self._rng.random(count)
        longest = kernels.select(
            self.tree, self._constants, self._playouts, tie_breaks, self._scores, lines, expandable
        )
        return lines[:longest], expandable.nonzero()[0]

    def _expand(self, lines: np.ndarray, leaves: Batch) -> np.ndarray:
        """Returns the prior values of the leaves' moves, float32 [K, A]."""
        priors = move_priors(leaves, self._playout_policy)
        self._size = kernels.expand(self.tree, self._constants, self._size, lines, priors)
        return priors

    def _simulate(self, leaves: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The moves of K playouts, and their values for the root's player."""
        playouts = play_out(leaves, self._rng, self._playout_policy)
        return playouts, leaves.outcomes().astype(np.float64) * (self._root.signs()[0] / leaves.game.max_value)

    def _back_up(self, lines: np.ndarray, playouts: np.ndarray, values: np.ndarray) -> None:
        kernels.back_up(self.tree, self._constants, lines, playouts, values, self._firsts)
        self._playouts, self._deepest = self._playouts + len(values), max(self._deepest, len(lines))

    def _simulate_children(self, line: np.ndarray, priors: np.ndarray) -> None:
        """Play out each move of one leaf. If the game is over there, back up its result instead."""
        actions = self._rng.permutation(np.flatnonzero(priors[0] > -np.inf))[: self._budget - self._playouts]
        lines = np.vstack([line.repeat(len(actions), axis=1), actions]) if len(actions) else line
        for part in self._deadline.batches(lines.shape[1], lines.shape[1]):
            some = lines[:, part].copy()
            self._back_up(some, *self._simulate(self._replay(some)))

    def _replay(self, lines: np.ndarray) -> Batch:
        states = self._root.take(np.zeros(lines.shape[1], np.int64))
        for actions in lines:
            states.advance(actions)
        return states

    def _result(self) -> SearchResult:
        """The line follows the most visited moves. Ties go to the higher total value."""
        tree, node, line = self.tree, 0, list[int]()
        while node != kernels.NONE and (not line or tree.visits[node].any()):
            line.append(int(np.lexsort((tree.totals[node], tree.visits[node]))[-1]))
            node = tree.children[node, line[-1]]
        mean = float(tree.totals[0, line[0]] / max(tree.visits[0, line[0]], 1))
        return SearchResult(mean * self._root.game.max_value, tuple(line), self._playouts, self._deepest)
