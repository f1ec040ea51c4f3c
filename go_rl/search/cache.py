"""A cache of evaluations. The search for a move repeats much of the search for the move before."""

from functools import cache

import numpy as np

from go_rl.common.jit import kernel
from go_rl.search.evaluator import Evaluation, Evaluator

USUAL_CAPACITY = 50_000  # in evaluations


@cache
def _factors(planes: int, plane_bytes: int, ignored: range) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**63, size=(planes, plane_bytes))
    factors[list(ignored)] = 0
    return factors.ravel()


class CachedEvaluator:
    """A hash table keyed on the input planes. A position has one slot, and replaces whatever was in it.

    With an encoder's `history` as the `ignored` planes, a position has one evaluation, whichever moves led to it.
    """

    def __init__(self, evaluator: Evaluator, capacity: int = USUAL_CAPACITY, ignored: range = range(0)) -> None:
        self._evaluator, self._keys, self._ignored = evaluator, np.full(capacity, -1, np.int64), ignored
        self._table = np.zeros((capacity, 0), np.float32)  # packed evaluations, once their width is known

    def clear(self) -> None:
        self._keys[:] = -1

    def __call__(self, planes: np.ndarray) -> Evaluation:
        keys = np.empty(len(planes), np.int64)
        rows = planes.reshape(len(planes), -1).view(np.int8)  # Float planes are hashed by their bytes.
        _fill_hashes(rows, _factors(planes.shape[1], rows.shape[1] // planes.shape[1], self._ignored), keys)
        slots = (keys >> 32) % len(self._keys)  # Entries that share a factor leave the low bits unmixed.
        missing = np.flatnonzero(self._keys[slots] != keys)
        packed = self._table.take(slots, 0)  # Other threads may overwrite these slots while the evaluator runs.
        if missing.size == 0:
            return Evaluation.unpack(packed)
        fresh = self._evaluator(planes.take(missing, 0)).pack()
        if self._table.size == 0:
            self._table = np.zeros((len(self._keys), fresh.shape[1]), np.float32)
        if packed.size == 0:
            packed = np.empty_like(fresh)
        packed[missing] = self._table[slots[missing]] = fresh
        self._keys[slots[missing]] = keys[missing]
        return Evaluation.unpack(packed)


@kernel
def _fill_hashes(rows: np.ndarray, factors: np.ndarray, hashes: np.ndarray) -> None:
    """Fill int64 [B] with the dot products of int8 [B, N] rows and random int64 [N] factors, modulo 2 ** 64."""
    for row in range(len(rows)):
        total = 0
        for entry in range(len(factors)):
            total += rows[row, entry] * factors[entry]
        hashes[row] = total
