"""The 8 symmetries of a square board. Symmetry 0 changes nothing."""

from functools import cache

import numpy as np

SYMMETRIES = 8
LEFT_RIGHT = 7  # the reflection that swaps the columns


@cache
def _sources(size: int, length: int, symmetry: int) -> np.ndarray:
    points = np.arange(size * size).reshape(size, size)
    turned = np.rot90(points.T if symmetry >= 4 else points, symmetry)
    return np.concatenate([turned.ravel(), np.arange(size * size, length)])


def turn(values: np.ndarray, size: int, symmetry: int) -> np.ndarray:
    """Turn an array whose last axis is the S * S points, then any other actions, which stay in place."""
    return values.take(_sources(size, values.shape[-1], symmetry), axis=-1)


def turn_planes(planes: np.ndarray, symmetry: int) -> np.ndarray:
    """Turn an array of shape [..., S, S]."""
    size = planes.shape[-1]
    return turn(planes.reshape(*planes.shape[:-2], size * size), size, symmetry).reshape(planes.shape)


def inverse(symmetry: int) -> int:
    """Reflections undo themselves."""
    return symmetry if symmetry >= 4 else -symmetry % 4
