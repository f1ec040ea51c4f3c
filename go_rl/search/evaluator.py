"""What search asks of a network."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from go_rl.games import Game
from go_rl.games.symmetry import inverse, turn, turn_planes


class Evaluation(NamedTuple):
    """All float32, and for the player to move."""

    logits: np.ndarray  # [B, A], illegal moves included
    values: np.ndarray  # [B] in [-1, 1]: the expected result
    margins: np.ndarray  # [B] in [-1, 1]: the expected size of the win, as `outcome` squashes it

    def pack(self) -> np.ndarray:
        """float32 [B, A + 2]."""
        return np.column_stack(self)

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Evaluation":
        return cls(packed[:, :-2], packed[:, -2], packed[:, -1])


Evaluator = Callable[[np.ndarray], Evaluation]  # from int8 [B, P, S, S] planes


def in_random_symmetry(evaluator: Evaluator, game: Game, rng: np.random.Generator) -> Evaluator:
    """Shows each batch to the evaluator turned at random, and turns the answer back."""

    def evaluate(planes: np.ndarray) -> Evaluation:
        symmetry = game.symmetries[int(rng.integers(len(game.symmetries)))]
        turned = evaluator(turn_planes(planes, symmetry))
        return turned._replace(logits=turn(turned.logits, game.size, inverse(symmetry)))

    return evaluate


def on_threads(evaluator: Evaluator, threads: int) -> Evaluator:
    """Shares each batch among threads, which end with it."""

    def evaluate(planes: np.ndarray) -> Evaluation:
        if (shares := min(threads, len(planes) // 2)) < 2:
            return evaluator(planes)
        mine, *others = np.array_split(planes, shares)
        with ThreadPoolExecutor(shares - 1) as pool:
            theirs = pool.map(evaluator, others)
            return Evaluation(*map(np.concatenate, zip(evaluator(mine), *theirs, strict=True)))

    return evaluate


class CachedEvaluator:
    """Remembers recent positions. The search for a move repeats much of that for the move before."""

    def __init__(self, evaluator: Evaluator, capacity: int = 50_000) -> None:
        self._evaluator, self._capacity = evaluator, capacity
        self._known: dict[int, np.ndarray] = {}

    def __call__(self, planes: np.ndarray) -> Evaluation:
        if len(self._known) > self._capacity:
            self._known.clear()
        keys = [hash(position.tobytes()) for position in planes]
        missing = {key: row for row, key in enumerate(keys) if key not in self._known}
        if missing:
            fresh = self._evaluator(planes[list(missing.values())])
            self._known.update(zip(missing, fresh.pack(), strict=True))
        return Evaluation.unpack(np.array([self._known[key] for key in keys]))
