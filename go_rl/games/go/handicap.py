"""Where handicap stones and star points lie. Points are given as actions."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games.base import Move


def fixed_handicap(size: int, count: int) -> list[int]:
    """The placement that GTP prescribes. Raises InputError for a count that the board does not take."""
    most = _most_fixed_stones(size)
    if count != 0 and not 2 <= count <= most:
        allowed = f"2 to {most} stones" if most else "no fixed handicap"
        raise InputError(f"a {size}x{size} board takes {allowed}, not {count}")
    low = 3 if size >= 13 else 2
    middle, high = size // 2, size - 1 - low
    points = [(low, low), (high, high), (high, low), (low, high)]
    points += [(middle, low), (middle, high), (low, middle), (high, middle)]
    if count > 4 and count % 2:
        points[count - 1 :] = [(middle, middle)]
    return [row * size + column for row, column in points[:count]]


def free_handicap(size: int, count: int) -> list[int]:
    """The fixed placement first. Each further stone goes on the point furthest from the stones and the edge."""
    points = fixed_handicap(size, min(count, _most_fixed_stones(size)))
    rows, columns = np.divmod(np.arange(size**2), size)
    distances = 1.0 + np.minimum.reduce([rows, columns, rows[::-1], columns[::-1]])
    for index in range(count):
        if index == len(points):
            points.append(int(distances.argmax()))
        distances = np.minimum(distances, np.hypot(rows - rows[points[index]], columns - columns[points[index]]))
    return points


def handicap_shown(moves: Sequence[Move], size: int) -> int:
    """Black's first stones, if they are several. If White then plays twice too, a position is being set up."""
    players = [None if action == size**2 else player for player, action in moves]
    stones = len(list(takewhile(lambda player: player == 0, players)))
    return stones if stones > 1 and players[stones : stones + 2] != [1, 1] else 0


def star_points(size: int) -> list[int]:
    """The points that are marked on the board."""
    return fixed_handicap(size, min(_most_fixed_stones(size), 5 if size < 15 else 9))


def _most_fixed_stones(size: int) -> int:
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4
