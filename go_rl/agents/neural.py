"""The agent that plays a network through the tree search."""

import time

import numpy as np

from go_rl.agents.base import TimedAgent, require_unfinished
from go_rl.games import Game, State
from go_rl.search.evaluator import CachedEvaluator, Evaluator, in_random_symmetry
from go_rl.search.tree import TreeSearch, playing_config


class PuctAgent(TimedAgent):
    """With no visits it plays the policy's favourite move."""

    def __init__(self, game: Game, evaluator: Evaluator, visits: int, rng: np.random.Generator) -> None:
        self._search, self._visits = TreeSearch(game, 1, playing_config(visits), rng), visits
        # Different views of the board make different errors, which then cancel in the tree.
        self._evaluator = CachedEvaluator(in_random_symmetry(evaluator, rng) if visits else evaluator)
        # Leaves in flight together are evaluated faster, but are chosen with less knowledge.
        self._leaves_each = min(8, 1 + visits // 128)

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        deadline, tree = self._deadline(time_limit), np.zeros(1, np.int64)
        self._search.restart(tree, state.as_batch(), self._visits)
        self._search.step(self._evaluator)
        while not self._search.finished()[0] and time.monotonic() < deadline:
            self._search.step(self._evaluator, self._leaves_each)
        return int(self._search.conclude(tree).actions[0])
