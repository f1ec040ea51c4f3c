"""Where handicap stones go, and which stones are dead."""

import contextlib
from collections.abc import Iterator

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Go, State


def free_handicap(game: Go, count: int) -> list[int]:
    """The star points, and then whichever point is furthest from the stones and from the edge."""
    points: list[int] = []
    for stars in range(2, min(count, 9) + 1):
        with contextlib.suppress(InputError):  # Small and even boards have fewer.
            points = [stone.action for stone in game.initial_state(stars).setup]
    rows, columns = np.divmod(np.arange(game.size**2), game.size)
    room = 1.0 + np.minimum.reduce([rows, columns, rows[::-1], columns[::-1]])
    for index in range(count):
        if index == len(points):
            points.append(int(room.argmax()))
        room = np.minimum(room, np.hypot(rows - rows[points[index]], columns - columns[points[index]]))
    return points


def chains(state: State) -> Iterator[list[int]]:
    """The points of each solidly connected set of stones."""
    board, size = state.board, state.game.size
    unseen = {(row, column) for row, column in np.argwhere(board).tolist()}
    while unseen:
        chain = [min(unseen)]
        unseen.remove(chain[0])
        for row, column in chain:
            for beside in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if beside in unseen and board[beside] == board[row, column]:
                    unseen.remove(beside)
                    chain.append(beside)
        yield sorted(row * size + column for row, column in chain)
