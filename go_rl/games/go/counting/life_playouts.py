"""Playouts that find out which stones live. They are slower and more careful than those of a tree search.

They leave a seki alone, since nobody puts a chain in atari unless it is a killing shape (nakade), and they take the
vital point of a small eye space. `scratch` is two spare boards, the second of which holds lists of cells.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.go import chain_kernels as chains
from go_rl.games.go.chain_kernels import BLACK, COLOUR, EDGE, EMPTY, WHITE, neighbours
from go_rl.games.go.rule_kernels import LEGAL, PASSES, POSITIONAL, RECENT, STATUS, TO_PLAY, TURN, legality, play
from go_rl.games.go.tactics import list_urgent, looks_like_eye, next_seed

LARGEST_NAKADE = 6


def board_of(stones: np.ndarray) -> np.ndarray:
    """The kernels' board for int8 [S * S] stones, 1 for Black."""
    size = math.isqrt(len(stones))
    empty, cells = chains.empty_board(size)
    board = empty.copy()
    _place_all(board, stones.astype(np.int8), cells, size + 1)
    return board


@kernel
def _place_all(board: np.ndarray, stones: np.ndarray, cells: np.ndarray, width: int) -> None:
    for point in range(len(stones)):
        if stones[point]:
            chains.place(board, wide(cells[point]), BLACK if stones[point] > 0 else WHITE, width)


def final_owners(stones: np.ndarray, playouts: int, waits: bool = False, first: Sequence[int] = (0, 1)) -> np.ndarray:
    """int8 [len(first), playouts, S * S]: who owns each point after each playout, with each of these moving `first`.

    It is 1 for Black. If the first player `waits`, it only answers moves. The same arguments give the same result.
    """
    size, start = math.isqrt(len(stones)), board_of(stones)
    seeds, (_, cells) = _seeds(playouts), chains.empty_board(size)
    history, scratch = np.zeros(3 * len(stones) + 1, np.int64), np.stack([start, start])
    reach = np.empty((len(first), playouts, start.shape[1]), np.int8)
    for (row, player), number in itertools.product(enumerate(first), range(playouts)):
        status, waiting = np.zeros(STATUS, np.int64), player + 1 if waits else EMPTY
        status[TO_PLAY] = player
        _play_out(start.copy(), status, history, size + 1, waiting, seeds.item(player, number), scratch)
        reach[row, number] = scratch[0, 0]
    return (reach[..., cells] == BLACK).astype(np.int8) - (reach[..., cells] == WHITE)


@cache
def _seeds(playouts: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**32, size=(2, playouts))


@kernel
def _play_out(
    board: np.ndarray, status: np.ndarray, history: np.ndarray, width: int, waiting: int, seed: int, scratch: np.ndarray
) -> None:
    """Each move is a random reply to the last, or else any sensible one. `scratch[0]` ends as `find_area` leaves it."""
    cells = scratch[1, 0]
    while status[PASSES] < 2 and status[TURN] + 1 < len(history):
        colour, last, move = status[TO_PLAY] + 1, status[RECENT], 0
        for is_reply in (True, False):
            if is_reply:
                count = _list_replies(board, last, colour, width, scratch) if last else 0
            else:
                count = 0 if move or colour == waiting else _list_empty(board, cells)
            while count and not move:
                seed = next_seed(seed)
                index, count = seed * count >> 32, count - 1
                cell, cells[index] = wide(cells[index]), cells[count]
                is_legal = legality(board, history, status[TURN], cell, colour, width, False, POSITIONAL) == LEGAL
                if is_legal and (is_reply or _is_sensible(board, cell, colour, width, scratch)):
                    move = cell
        play(board, status, history, move, width)
    chains.find_area(board, scratch[0], width)


@kernel
def _list_empty(board: np.ndarray, cells: np.ndarray) -> int:
    count = 0
    for cell in range(len(cells)):
        cells[count] = cell
        count += board[COLOUR, cell] == EMPTY
    return count


@kernel
def _list_replies(board: np.ndarray, last: int, colour: int, width: int, scratch: np.ndarray) -> int:
    """List the vital points of the eye spaces beside the last move, or else the usual replies. Returns their number."""
    cells, found = scratch[1, 0], 0
    for cell in neighbours(last, width):
        if board[COLOUR, cell] == EMPTY:
            vital, points, around, is_nakade = _shape(board, cell, EMPTY, width, scratch[1, 1])
            if is_nakade and points > 2 and around == chains.opponent(colour):
                cells[found], found = vital, found + 1
    return found or list_urgent(board, last, colour, width, scratch[0], cells)


@kernel
def _is_sensible(board: np.ndarray, cell: int, colour: int, width: int, scratch: np.ndarray) -> bool:
    """False for filling an eye, a self-atari that is no nakade, and all but the centre of one's own eye space."""
    if looks_like_eye(board, cell, colour, width):
        return False
    if chains.liberties_after(board, cell, colour, width, scratch[0]) < 2:
        _, points, _, is_nakade = _shape(board, cell, colour, width, scratch[1, 1])
        return is_nakade and (points == 1 or _ataris_all_around(board, scratch[1, 1, :points], colour, width))
    centre, points, around, _ = _shape(board, cell, EMPTY, width, scratch[1, 1])
    return points < 3 or around != colour or cell == centre


@kernel
def _ataris_all_around(board: np.ndarray, shape: np.ndarray, colour: int, width: int) -> bool:
    """After a move at `shape[0]`, is every enemy chain beside the shape in atari? If not, a sacrifice kills nothing."""
    for stone in shape:
        for cell in neighbours(wide(stone), width):
            taken = chains.touches(board, wide(shape[0]), board[chains.HEAD, cell], width)
            if board[COLOUR, cell] == chains.opponent(colour) and chains.liberties(board, cell) - taken > 1:
                return False
    return True


@kernel
def _shape(board: np.ndarray, cell: int, colour: int, width: int, shape: np.ndarray) -> tuple[int, int, int, bool]:
    """Of the shape that this cell makes with those of `colour`: its centre, its size, the colours around it as bits,
    and whether it is a nakade, which gives only one eye to whoever captures it. All are 0 if it is too large for one.
    """
    shape[0], size = cell, 1
    centre = most_inside = links = around = index = 0
    while index < size:
        inside = 0  # neighbours within the shape
        for beside in neighbours(wide(shape[index]), width):
            if beside != cell and board[COLOUR, beside] != colour:
                around |= wide(board[COLOUR, beside]) % EDGE
                continue
            inside += 1
            if not _contains(shape, size, beside):
                if size == LARGEST_NAKADE:
                    return 0, 0, 0, False
                shape[size], size = beside, size + 1
        if inside > most_inside:
            centre, most_inside = wide(shape[index]), inside
        links, index = links + inside, index + 1
    has_square = links >= 2 * size
    return centre, size, around, most_inside + has_square >= size - 1


@inlined
def _contains(cells: np.ndarray, count: int, cell: int) -> bool:
    found = False
    for index in range(count):
        found |= cells[index] == cell
    return found
