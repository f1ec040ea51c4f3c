"""The agent that plays a network through the tree search."""

import time
from dataclasses import dataclass

import numpy as np

from go_rl.agents.base import Agent, Options, TimedAgent, require_unfinished
from go_rl.agents.networks import load_evaluator
from go_rl.common.settings import within
from go_rl.games import Game, State
from go_rl.search.evaluator import CachedEvaluator, Evaluator, in_random_symmetry
from go_rl.search.tree import TreeSearch, playing_config


class PuctAgent(TimedAgent):
    """With no visits it plays the policy's favourite move."""

    def __init__(self, game: Game, evaluator: Evaluator, visits: int, rng: np.random.Generator) -> None:
        self._search, self._visits = TreeSearch(game, 1, playing_config(visits), rng), visits
        # Different views of the board make different errors, which then cancel in the tree.
        self._evaluator = CachedEvaluator(in_random_symmetry(evaluator, game, rng) if visits else evaluator)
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


@dataclass(frozen=True)
class _Policy:
    checkpoint: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        agent = PuctAgent(game, load_evaluator(self.checkpoint, game), getattr(self, "visits", 0), rng)
        agent.get_move(game.initial_state(), time_limit=0)  # Loads the kernels, off the clock.
        return agent


@dataclass(frozen=True)
class _Puct(_Policy):
    visits: int = within(400, 1, 100_000)


NAMES: dict[str, type[Options]] = {"policy": _Policy, "puct": _Puct}
