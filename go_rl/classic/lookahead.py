"""What minimax and alpha-beta share: valuing leaves, tracing, and iterative deepening.

Both are in negamax form: a value belongs to the player to move, so it changes its sign at each ply. Both are
generators, so that a search can be stepped through: they yield a `Step` for each event, but only while tracing.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from go_rl.classic.deadline import Deadline, OutOfTime
from go_rl.classic.heuristics import Heuristic
from go_rl.games import Batch

MAX_DEPTH = 400  # the depth of `depth=end`, well within Python's limit on recursion.

Line = tuple[int, ...]  # actions, one after another


class SearchResult(NamedTuple):
    value: float  # for the player to move
    line: Line  # the principal variation, which starts with the move to make
    nodes: int  # positions visited, the first included; in Monte Carlo search, playouts
    depth: int  # how many moves ahead it looked


class Step(NamedTuple):
    """The numbers belong to the player to move after `line`. "finished" has the line and value of the SearchResult."""

    event: str  # enter, leaf, better, cutoff, table, value or finished
    line: Line
    value: float | None = None
    alpha: float | None = None
    beta: float | None = None


class Outline(NamedTuple):
    """A whole search, in few enough steps for a person."""

    steps: list[Step]
    detailed: int  # After this many steps, it shows only the ends of the open positions, and the first moves.
    mirrors: dict[Line, dict[int, int]]  # for a symmetric position, each move that is skipped and the one it mirrors
    nodes: int
    depth: int


class Lookahead(ABC):
    """The search of one unfinished state. With `rng`, equally good moves are chosen at random."""

    def __init__(self, root: Batch, heuristic: Heuristic, rng: np.random.Generator | None, deadline: Deadline) -> None:
        self._root, self._heuristic, self._deadline = root, heuristic, deadline
        self._nodes, self._deepest = 0, 0
        self._traced_plies = -1  # A position yields steps if its line is no longer than this.
        self._mirrors: dict[Line, dict[int, int]] = {}
        self._root_actions = np.flatnonzero(root.legal_mask()[0])
        if rng:
            self._root_actions = self._shuffled(self._root_actions, rng)
        self._best: tuple[float, Line] = 0.0, (int(self._root_actions[0]),)  # at the root, so far

    @abstractmethod
    def _search_root(self, depth: int) -> Generator[Step, None, object]:
        """Search to this depth, and keep `_best` up to date, in case time runs out."""

    def run(self, depth: int) -> SearchResult:
        """Look `depth` moves ahead, or raise OutOfTime."""
        for _ in self._search_root(depth):
            pass
        return SearchResult(*self._best, self._nodes, self._deepest)

    def deepen(self, most: int) -> SearchResult:
        """Iterative deepening (Slate and Atkin, 1977): search to depth 1, 2 and so on, and keep the last result."""
        try:
            result = self.run(1)
        except OutOfTime:
            return SearchResult(*self._best, self._nodes, 0)
        with contextlib.suppress(OutOfTime):
            for depth in range(2, most + 1):
                if abs(result.value) == self._root.game.max_value or result.depth < depth - 1:
                    break  # The winner is known, or every line has reached the game's end.
                result = self.run(depth)
        return result._replace(nodes=self._nodes)

    def trace(self, depth: int) -> Iterator[Step]:
        """`run`, a step at a time."""
        self._traced_plies = depth
        yield from self._search_root(depth)
        yield Step("finished", self._best[1], self._best[0])

    def outline(self, depth: int, detailed: int) -> Outline:
        """`trace`, which hides most of its work after `detailed` steps, and is then as fast as `run`."""
        steps = []
        for step in self.trace(depth):
            steps.append(step)
            if len(steps) == detailed:
                self._traced_plies = 1
        return Outline(steps, detailed, self._mirrors, self._nodes, self._deepest)

    def _traces_moves(self, line: Line) -> bool:
        return len(line) < self._traced_plies

    def _leaf_values(self, states: Batch) -> np.ndarray:
        """float [B], for the player to move: the payoff where the game is over, and elsewhere the heuristic's guess."""
        done = states.done
        if not np.count_nonzero(done):
            return self._heuristic.values(states)
        values, live = (states.outcomes() * states.signs()).astype(np.float64), np.flatnonzero(~done)
        if live.size:
            values[live] = self._heuristic.values(states.take(live))
        return values

    def _shuffled(self, actions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A random order, since ties go to the first move. Immediate wins come first, and moves not sensible last."""
        root, actions = self._root, rng.permutation(actions)
        priorities = root.sensible_mask(root.legal_mask()).astype(np.int64)
        with contextlib.suppress(OutOfTime):
            for part in self._deadline.batches(len(actions), len(actions)):
                priorities += 2 * root.winning_mask(np.isin(np.arange(root.game.num_actions), actions[part])[None])
        return actions[np.argsort(-priorities[0, actions], kind="stable")]


def after(state: Batch, actions: np.ndarray) -> Batch:
    """The state after each of int64 [n] legal actions in a batch of one."""
    children = state.take(np.zeros(len(actions), np.int64))
    children.advance(actions)
    return children
