"""What search asks of a network."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from go_rl.games import Game
from go_rl.games.symmetry import inverse, turn, turn_planes
from go_rl.search.cache_kernels import fill_fingerprints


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
            return _join([evaluator(mine), *theirs])

    return evaluate


def in_batches(evaluator: Evaluator, most: int) -> Evaluator:
    """Shows the evaluator at most so many positions at once."""

    def evaluate(planes: np.ndarray) -> Evaluation:
        if len(planes) <= most:
            return evaluator(planes)
        return _join([evaluator(planes[first : first + most]) for first in range(0, len(planes), most)])

    return evaluate


def _join(parts: list[Evaluation]) -> Evaluation:
    return Evaluation(*map(np.concatenate, zip(*parts, strict=True)))


@cache
def _factors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=count)


class CachedEvaluator:
    """Remembers recent positions. The search for a move repeats much of that for the move before.

    A position has one place in the table, and takes it from whichever was there.
    """

    def __init__(self, evaluator: Evaluator, capacity: int = 50_000) -> None:
        self._evaluator, self._keys = evaluator, np.full(capacity, -1, np.int64)
        self._table = np.zeros((capacity, 0), np.float32)  # packed evaluations, once their width is known

    def __call__(self, planes: np.ndarray) -> Evaluation:
        keys = np.empty(len(planes), np.int64)
        fill_fingerprints(planes.reshape(len(planes), -1), _factors(planes[0].size), keys)
        places = keys % len(self._keys)
        missing = np.flatnonzero(self._keys[places] != keys)
        if missing.size == 0:
            return Evaluation.unpack(self._table.take(places, 0))
        fresh = self._evaluator(planes.take(missing, 0)).pack()
        if self._table.size == 0:
            self._table = np.zeros((len(self._keys), fresh.shape[1]), np.float32)
        packed = self._table.take(places, 0)
        packed[missing] = self._table[places[missing]] = fresh
        self._keys[places[missing]] = keys[missing]
        return Evaluation.unpack(packed)
