"""Guesses at the value of unfinished positions, for searches that stop at a depth."""

from collections.abc import Callable

import numpy as np

from go_rl.games import Batch
from go_rl.search.evaluator import Evaluator

Heuristic = Callable[[Batch], np.ndarray]  # float [B] in [-1, 1], for the player to move


def stone_difference(states: Batch) -> np.ndarray:
    return states.stones().mean(axis=1) * states.signs()


def learned_value(evaluator: Evaluator) -> Heuristic:
    return lambda states: evaluator(states.planes(states.legal_mask())).values
