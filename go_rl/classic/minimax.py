"""Minimax (Shannon, 1950): try every move and every reply. It works on many positions at once, unless it is traced."""

import math
from collections.abc import Generator

import numpy as np

from go_rl.classic.lookahead import Line, Lookahead, Step
from go_rl.games import Batch

Outcomes = list[tuple[float, Line]]  # for each state of a batch, its value and its best line


class Minimax(Lookahead):
    def _search_root(self, depth: int) -> Generator[Step, None, Outcomes]:
        return self._search(self._root, (), depth)

    def _search(self, states: Batch, line: Line, depth: int) -> Generator[Step, None, Outcomes]:
        """`line` leads from the root to the first of the states."""
        self._nodes += len(states)
        self._deepest = max(self._deepest, len(line))
        is_traced = len(line) <= self._traced_plies
        if depth == 0 or (done := states.done).all():
            values = self._leaf_values(states).tolist()
            if is_traced:
                yield Step("leaf", line, values[0])
            return [(value, ()) for value in values]
        if is_traced:
            yield Step("enter", line)

        ended = np.where(done, states.outcomes() * states.signs(), -math.inf)
        best: Outcomes = [(value, ()) for value in ended.tolist()]
        rows, actions = np.nonzero(states.legal_mask())
        actions = np.array(actions if line else self._root_actions)
        for part in self._deadline.batches(len(rows), self._width(line, depth)):
            children, tried = states.take(rows[part]), actions[part].tolist()
            children.advance(actions[part])
            answers = yield from self._search(children, (*line, tried[0]), depth - 1)
            for row, action, (value, rest) in zip(rows[part].tolist(), tried, answers, strict=True):
                if -value > best[row][0]:
                    best[row] = 0.0 - value, (action, *rest)
                    if self._traces_moves(line):
                        yield Step("better", line, best[row][0])
            if not line:
                self._best = best[0]
        if is_traced:
            yield Step("value", line, best[0][0])
        return best

    def _width(self, line: Line, depth: int) -> int:
        """How many children to search together. Each ply keeps a batch of them in memory."""
        if self._traces_moves(line):
            return 1
        return self._heuristic.batch_size if depth == 1 else max(1, 2048 // self._root.game.num_actions)
