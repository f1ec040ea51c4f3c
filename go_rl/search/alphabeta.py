"""Alpha-beta: minimax that skips the moves which cannot matter. No option changes the value, only the work.

The player to move is already sure of `alpha` elsewhere, and the opponent can hold them to `beta`. A value
between the two is exact. One at or below alpha is only an upper bound, and one at or above beta a lower bound.
"""

import itertools
import math
from collections.abc import Generator, Hashable, Iterator
from typing import NamedTuple

import numpy as np

from go_rl.games import Batch
from go_rl.games.symmetry import turn
from go_rl.search.heuristics import Heuristic
from go_rl.search.lookahead import Line, Lookahead, Step, after
from go_rl.search.timer import Timer

TABLE_SIZE = 50_000  # A fuller table is emptied.


class Shortcuts(NamedTuple):
    ordering: bool = True
    table: bool = True
    symmetry: bool = True


class _Entry(NamedTuple):
    """What the transposition table knows of a position. Its line's first move is worth trying first in any case."""

    context: Hashable  # all else that the value depends on
    lowest: float
    highest: float
    value: float
    line: Line


class AlphaBeta(Lookahead):
    def __init__(
        self, root: Batch, heuristic: Heuristic, rng: np.random.Generator | None, timer: Timer, shortcuts: Shortcuts
    ) -> None:
        super().__init__(root, heuristic, rng, timer)
        self._shortcuts, self._horizon = shortcuts, 0
        self._table: dict[Hashable, _Entry] = {}
        self._killers: dict[int, int] = {}  # for each ply, the move that was last the best there
        game, actions = root.game, np.arange(root.game.num_actions)
        self._turns = np.array([turn(actions, game.size, symmetry) for symmetry in game.symmetries])  # int [n, A]

    def _search_root(self, depth: int) -> Generator[Step, None, tuple[float, Line]]:
        self._horizon = depth
        top, symmetric = self._root.game.top_value, self._shortcuts.symmetry and self._heuristic.positional
        return self._search(self._root, (), depth, -top, top, symmetric)

    def _search(
        self, state: Batch, line: Line, depth: int, alpha: float, beta: float, symmetric: bool
    ) -> Generator[Step, None, tuple[float, Line]]:
        """The value and the best line of the state that `line` leads to."""
        self._nodes += 1
        legal = state.legal_mask()[0]
        actions = legal.nonzero()[0] if line else self._root_actions
        if len(actions) == 0:
            value = self._leaf_values(state).item()
            if self._tracing:
                yield Step("leaf", line, value)
            return value, ()
        self._deepest = max(self._deepest, len(line) + 1)
        if self._tracing:
            yield Step("enter", line, None, alpha, beta)

        position, context, entry = self._look_up(state, legal, depth)
        if entry and entry.context == context and _settles(entry, alpha, beta):
            if self._tracing:
                yield Step("table", line, entry.value, alpha, beta)
            return entry.value, entry.line
        if symmetric:
            actions, symmetric = _distinct_moves(state, actions, self._turns)

        best, first_alpha = -math.inf, alpha
        best_line: Line = ()
        favourite = entry.line[0] if entry else self._killers.get(len(line))
        rest: Line = ()
        moves = self._inner_moves(state, actions, favourite) if depth > 1 else self._last_moves(state, actions)
        for action, value in moves:
            if depth > 1:
                self._timer.allow(1)
                child = after(state, np.array([action]))
                value, rest = yield from self._search(child, (*line, action), depth - 1, -beta, -alpha, symmetric)
            else:
                self._nodes += 1
                if self._tracing:
                    yield Step("leaf", (*line, action), value)
            if -value > best:
                best, best_line = 0.0 - value, (action, *rest)
                alpha = max(alpha, best)
                if not line:
                    self._best = best, best_line
                if self._tracing:
                    yield Step("cutoff" if best >= beta else "better", line, best, alpha, beta)
                if best >= beta:
                    break

        self._killers[len(line)] = best_line[0]
        if self._shortcuts.table:
            lowest, highest = best if best > first_alpha else -math.inf, best if best < beta else math.inf
            self._table[position] = _Entry(context, lowest, highest, best, best_line)
        if self._tracing:
            yield Step("value", line, best, alpha, beta)
        return best, best_line

    def _look_up(self, state: Batch, legal: np.ndarray, depth: int) -> tuple[Hashable, Hashable, _Entry | None]:
        """The table's key for a state, the context in which a stored value holds, and any entry under that key.

        Superko makes a value depend on the past. One move from the horizon, the legal moves say all that matters of it.
        """
        if not self._shortcuts.table:
            return None, None, None
        if len(self._table) >= TABLE_SIZE:
            self._table.clear()
        position = state.position(0)
        if self._heuristic.positional:
            context: Hashable = self._horizon, depth, legal.tobytes() if depth == 1 else state.past(0)
        else:
            context = object()  # It equals no other, since the heuristic may look at how the position arose.
        return position, context, self._table.get(position)

    def _inner_moves(self, state: Batch, actions: np.ndarray, favourite: int | None) -> Iterator[tuple[int, float]]:
        """The actions in order, without values. If the favourite brings a cut-off, the others are never sorted."""
        if self._shortcuts.ordering:
            if favourite is not None and favourite in actions.tolist():
                yield favourite, math.nan
            actions = self._most_promising_first(state, actions[actions != favourite])
        yield from zip(actions.tolist(), itertools.repeat(math.nan))

    def _last_moves(self, state: Batch, actions: np.ndarray) -> Iterator[tuple[int, float]]:
        """At the horizon only a policy is worth sorting by: the heuristic would be the whole work."""
        if self._shortcuts.ordering and self._heuristic.policy:
            actions = self._most_promising_first(state, actions)
        return self._valued(state, actions)

    def _most_promising_first(self, state: Batch, actions: np.ndarray) -> np.ndarray:
        if self._heuristic.policy:
            self._timer.allow(1)
            merits = self._heuristic.policy(state)[0, actions]
        else:
            merits = -np.array([value for _, value in self._valued(state, actions)])
        return actions[np.argsort(-merits, kind="stable")]

    def _valued(self, state: Batch, actions: np.ndarray) -> Iterator[tuple[int, float]]:
        """Each action with the value of the state after it, evaluated in batches as far as it is asked for."""
        return itertools.chain.from_iterable(
            zip(actions[part].tolist(), self._leaf_values(after(state, actions[part])).tolist(), strict=True)
            for part in self._timer.portions(len(actions), self._heuristic.batch_size)
        )


def _settles(entry: _Entry, alpha: float, beta: float) -> bool:
    return entry.lowest == entry.highest or entry.lowest >= beta or entry.highest <= alpha


def _distinct_moves(state: Batch, actions: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, bool]:
    """One of each set of moves that mirror each other, and whether the state is symmetric at all."""
    turns = turns[state.unchanged_by(0, turns[:, : state.game.size**2])]
    return actions[(turns[:, actions] >= actions).all(axis=0)], len(turns) > 1
