"""Agents that need no tree of statistics: random, greedy and alpha-beta."""

from dataclasses import dataclass

import numpy as np

from go_rl.agents.base import Agent, Options, TimedAgent, require_unfinished
from go_rl.agents.networks import load_evaluator
from go_rl.common.errors import InputError
from go_rl.common.settings import one_of, within
from go_rl.games import Game, State
from go_rl.search.alphabeta import alphabeta
from go_rl.search.evaluator import CachedEvaluator
from go_rl.search.heuristics import Heuristic, learned_value, stone_difference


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


@dataclass(frozen=True)
class _Random:
    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return RandomAgent(rng)


@dataclass(frozen=True)
class _Greedy:
    heuristic: str = one_of("stones", "learned")
    checkpoint: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        if self.heuristic == "learned":
            heuristic = learned_value(CachedEvaluator(load_evaluator(self.checkpoint, game)))
        elif self.checkpoint:
            raise InputError("a checkpoint is only used with heuristic=learned")
        else:
            heuristic = stone_difference
        AlphaBetaAgent(heuristic, 1, rng).get_move(game.initial_state())  # Loads the kernels, off the clock.
        return AlphaBetaAgent(heuristic, getattr(self, "depth", 1), rng)


@dataclass(frozen=True)
class _AlphaBeta(_Greedy):
    depth: int = within(2, 1, 400)


NAMES: dict[str, type[Options]] = {"random": _Random, "greedy": _Greedy, "alphabeta": _AlphaBeta}
