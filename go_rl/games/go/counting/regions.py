"""Connected sets of points: chains and regions.

Points are actions. `stones` is int8 [S * S]: 1 for Black and -1 for White.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np


@cache
def _adjacent(points: int) -> list[list[int]]:
    rows, columns = np.divmod(np.arange(points), math.isqrt(points))
    distances = abs(rows - rows[:, None]) + abs(columns - columns[:, None])
    return [np.flatnonzero(each == 1).tolist() for each in distances]


def is_small(stones: np.ndarray) -> bool:
    return len(stones) <= 9 * 9


def components(mask: np.ndarray) -> Iterator[list[int]]:
    """The connected sets among the points of a bool [S * S] mask, each sorted."""
    adjacent, unseen = _adjacent(len(mask)), set(np.flatnonzero(mask).tolist())
    while unseen:
        found = [min(unseen)]
        unseen.remove(found[0])
        for point in found:
            found += (new := unseen.intersection(adjacent[point]))
            unseen -= new
        yield sorted(found)


def chains(stones: np.ndarray) -> list[list[int]]:
    return sorted([*components(stones == 1), *components(stones == -1)])


def border(points: Iterable[int], stones: np.ndarray) -> list[int]:
    """The other points that are next to these."""
    adjacent, inside = _adjacent(len(stones)), set(points)
    return sorted({beside for point in inside for beside in adjacent[point]} - inside)


def colours_beside(points: Iterable[int], stones: np.ndarray) -> set[int]:
    return set(stones[border(points, stones)].tolist()) - {0}


def surrounded(stones: np.ndarray) -> np.ndarray:
    """int8 [S * S]: for each empty point that reaches only one colour, that colour; elsewhere 0."""
    owners = np.zeros_like(stones)
    for region in components(stones == 0):
        if len(colours := colours_beside(region, stones)) == 1:
            owners[region] = colours.pop()
    return owners
