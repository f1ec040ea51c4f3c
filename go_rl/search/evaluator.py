"""The evaluator: all that search needs of a network. Each function here wraps one evaluator in another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from go_rl.games import Game
from go_rl.games.symmetry import inverse, transform, transform_planes


class Evaluation(NamedTuple):
    """All float32, and for the player to move."""

    logits: np.ndarray  # [B, A], illegal moves included
    values: np.ndarray  # [B] in [-1, 1]: the expected result
    leads: np.ndarray  # [B] in points, komi included; 0 from a network that has none
    doubts: np.ndarray  # [B]: 0 for a sure value, and 1 more for each factor of e in its expected error; likewise

    def pack(self) -> np.ndarray:
        """float32 [B, A + 3]."""
        return np.column_stack(self)

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Evaluation":
        return cls(packed[:, :-3], packed[:, -3], packed[:, -2], packed[:, -1])


Evaluator = Callable[[np.ndarray], Evaluation]  # from an encoder's [B, P, S, S] planes


def in_random_symmetry(evaluator: Evaluator, game: Game, rng: np.random.Generator) -> Evaluator:
    """Evaluates each batch under a random symmetry, as in AlphaGo Zero (Silver et al., 2017)."""

    def evaluate(planes: np.ndarray) -> Evaluation:
        symmetry = game.symmetries[int(rng.integers(len(game.symmetries)))]
        evaluation = evaluator(transform_planes(planes, symmetry))
        return evaluation._replace(logits=transform(evaluation.logits, game.size, inverse(symmetry)))

    return evaluate


def in_batches(evaluator: Evaluator, most: int) -> Evaluator:
    """Splits a batch of more than `most` positions into several."""

    def evaluate(planes: np.ndarray) -> Evaluation:
        if len(planes) <= most:
            return evaluator(planes)
        parts = [evaluator(planes[first : first + most]) for first in range(0, len(planes), most)]
        return Evaluation(*map(np.concatenate, zip(*parts, strict=True)))

    return evaluate
