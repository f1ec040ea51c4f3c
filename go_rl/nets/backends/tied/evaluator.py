"""The evaluator that runs converted weights. It needs no torch."""

import threading

import numpy as np

from go_rl.games import Game
from go_rl.nets.backends.tied.kernels import Scratch, Weights, evaluate
from go_rl.nets.backends.tied.products import POINTS
from go_rl.search.evaluator import Evaluation

_LINE = 64  # bytes in a cache line


class TiedEvaluator:
    """Runs on the thread that calls it. A position costs the same alone as in a batch."""

    backend = "numba (int16)"

    def __init__(self, weights: Weights, game: Game) -> None:
        self._weights, self._game, self._thread = weights, game, threading.local()

    def __call__(self, planes: np.ndarray) -> Evaluation:
        return Evaluation(*self.all_heads(planes)[:-1])

    def ownership(self, planes: np.ndarray) -> np.ndarray:
        """float32 [B, S * S] in [-1, 1], for the player to move."""
        return self.all_heads(planes)[-1]

    def all_heads(self, planes: np.ndarray) -> tuple[np.ndarray, ...]:
        """The evaluation's arrays and the ownership, in one pass."""
        size, channels = self._game.size, self._weights.gains.shape[1]
        assert planes.shape[2:] == (size, size) and planes.shape[1] <= channels  # The kernels check no bounds.
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = _scratch_for(self._weights, size)
        packed = np.empty((len(planes), self._game.num_actions + 3), np.float32)
        ownership = np.empty((len(planes), size**2), np.float32)
        evaluate(self._weights, np.ascontiguousarray(planes, np.int16), self._thread.scratch, packed, ownership)
        return *Evaluation.unpack(packed), ownership


def _scratch_for(weights: Weights, size: int) -> Scratch:
    channels, points, margin = weights.gains.shape[1], _round_up(size * (size + 1), POINTS), _round_up(size + 2, 16)
    cells = np.arange(points)
    return Scratch(
        on_board=((cells < size * (size + 1)) & (cells % (size + 1) < size)).astype(np.float32),
        activations=_aligned_zeros((2, channels, points), np.float32),
        rounded=_aligned_zeros((channels // 2, (points + 2 * margin) * 2), np.int16),
        features=_aligned_zeros((channels // 2, 9 * POINTS * 2), np.int16),
        sums=_aligned_zeros((channels, points), np.int32),
        vectors=np.zeros((3, channels + len(weights.hidden)), np.float32),
    )


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to load."""
    room = np.zeros(np.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    return np.ndarray(shape, dtype, room, offset=-room.ctypes.data % _LINE)
