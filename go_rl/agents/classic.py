"""Agents that need no tree of statistics: random, greedy and alpha-beta."""

import numpy as np

from go_rl.agents.base import TimedAgent, require_unfinished
from go_rl.games import State
from go_rl.search.alphabeta import alphabeta
from go_rl.search.heuristics import Heuristic


class RandomAgent:
    """Any legal move, passing included, with equal chance."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        return int(self._rng.choice(state.legal_actions()))


class AlphaBetaAgent(TimedAgent):
    """At depth 1 it is the greedy agent."""

    def __init__(self, heuristic: Heuristic, depth: int, rng: np.random.Generator) -> None:
        self._heuristic, self._depth, self._rng = heuristic, depth, rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        return alphabeta(state.as_batch(), self._depth, self._heuristic, self._rng, self._deadline(time_limit))[1]
