"""Connected sets of points: chains, regions, and those that are pass-alive.

Points are actions. `stones` is int8 [S * S]: 1 for Black and -1 for White.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np


@cache
def _adjacent(points: int) -> list[list[int]]:
    size = math.isqrt(points)
    return [
        [
            row * size + column
            for row, column in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x))
            if 0 <= row < size and 0 <= column < size
        ]
        for y, x in np.ndindex(size, size)
    ]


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


def surrounded(stones: np.ndarray) -> np.ndarray:
    """int8 [S * S]: for each empty point that reaches only one colour, that colour; elsewhere 0."""
    owners = np.zeros_like(stones)
    for region in components(stones == 0):
        if len(colours := set(stones[border(region, stones)].tolist())) == 1:
            owners[region] = colours.pop()
    return owners


def pass_alive(stones: np.ndarray, colour: int) -> np.ndarray:
    """bool [S * S]: the chains that live even if `colour` always passes, and the regions in which no enemy can live.

    Benson (1976), "Life in the game of Go": a region is vital to a chain if all its empty points are liberties of the
    chain. Chains with fewer than two vital regions are dropped, with the regions beside them, until none is.
    """
    alive = [(chain, set(border(chain, stones))) for chain in components(stones == colour)]
    regions = [(set(region), {at for at in region if not stones[at]}) for region in components(stones != colour)]
    while dropped := [each for each in alive if sum(empty <= each[1] for _, empty in regions) < 2]:
        alive = [each for each in alive if each not in dropped]
        regions = [(region, empty) for region, empty in regions if not any(region & beside for _, beside in dropped)]
    certain = np.zeros(len(stones), np.bool_)
    for chain, beside in alive:
        certain[chain] = True
        for region, empty in regions:
            certain[list(region)] |= empty <= beside
    return certain
