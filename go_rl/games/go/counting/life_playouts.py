"""Playouts that find out which stones live. They are slower and more careful than those of a tree search.

They leave a seki alone, since nobody puts a chain in atari unless it is a killing shape (nakade). They take the vital
point of a small eye space, and never spoil their own.
"""

import math

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.go.chain_kernels import (
    BLACK,
    COLOUR,
    EDGE,
    EMPTY,
    HEAD,
    LIBERTIES,
    WHITE,
    copy_board,
    empty_board,
    find_area,
    liberties,
    liberties_after,
    neighbours,
    opponent,
    place,
    touches,
    two_liberties,
)
from go_rl.games.go.rule_kernels import LEGAL, PASSES, POSITIONAL, RECENT, STATUS, TO_PLAY, TURN, legality, play
from go_rl.games.go.tactics import list_urgent, looks_like_eye, next_seed

LARGEST_NAKADE = 6
_REPLIES, _CAPTURES, _OTHERS = range(3)  # the stages of choosing a move


def final_owners(stones: np.ndarray, playouts: int, waits: bool = False) -> np.ndarray:
    """int8 [2, playouts, S * S]: who owns each point after each playout, with Black and then White moving first.

    Both arrays are 1 for Black and -1 for White. If the first player `waits`, it only captures and answers moves.
    The same arguments always give the same result.
    """
    size = math.isqrt(len(stones))
    empty, cells = empty_board(size)
    start = empty.copy()
    for point in np.flatnonzero(stones):
        place(start, int(cells[point]), BLACK if stones[point] > 0 else WHITE, size + 1)
    seeds = np.random.default_rng(0).integers(2**32, size=(2, playouts))
    return play_out(np.stack([start, start]), np.arange(2), seeds, waits)


def play_out(boards: np.ndarray, players: np.ndarray, seeds: np.ndarray, waits: bool = False) -> np.ndarray:
    """int8 [B, N, S * S] owners, from B boards, their players to move, and int64 [B, N] seeds below 2 ** 32."""
    width = math.isqrt(boards.shape[2])
    _, cells = empty_board(width - 1)
    reach, scratch = np.empty((*seeds.shape, boards.shape[2]), np.int8), np.empty((3, *boards.shape[1:]), np.int16)
    status, history = np.empty(STATUS, np.int64), np.empty(3 * len(cells) + 1, np.int64)
    _play_out_all(boards, players, width, waits, seeds, status, history, scratch, reach)
    return (reach[..., cells] == BLACK).astype(np.int8) - (reach[..., cells] == WHITE)


@inlined
def _contains(cells: np.ndarray, count: int, cell: int) -> bool:
    found = False
    for index in range(count):
        found |= cells[index] == cell
    return found


@kernel
def _flood(board: np.ndarray, cell: int, colour: int, width: int, shape: np.ndarray) -> tuple[int, int]:
    """List in `shape` this cell and those of `colour` that are connected to it.

    Returns their number, or 0 if they are too many for a nakade, and the colours around them as bits.
    """
    shape[0], count, index, around = cell, 1, 0, 0
    while index < count:
        for beside in neighbours(wide(shape[index]), width):
            if board[COLOUR, beside] != colour:
                around |= wide(board[COLOUR, beside]) % EDGE
            elif not _contains(shape, count, beside):
                if count == LARGEST_NAKADE:
                    return 0, 0
                shape[count], count = beside, count + 1
        index += 1
    return count, around


@kernel
def _centre(shape: np.ndarray, count: int, width: int) -> tuple[int, bool]:
    """The cell with the most neighbours in a shape, and whether the shape gives only one eye to whoever captures it."""
    centre = most = links = 0
    for index in range(count):
        inside = 0
        for beside in neighbours(wide(shape[index]), width):
            inside += _contains(shape, count, beside)
        links += inside
        if inside > most:
            centre, most = wide(shape[index]), inside
    has_square = links >= 2 * count
    return centre, most + has_square >= count - 1


@kernel
def _ataris_all_around(board: np.ndarray, shape: np.ndarray, count: int, colour: int, width: int) -> bool:
    """After a move at `shape[0]`, is every enemy chain beside the shape in atari? If not, a sacrifice kills nothing."""
    for index in range(count):
        for cell in neighbours(wide(shape[index]), width):
            is_enemy = board[COLOUR, cell] == opponent(colour)
            if is_enemy and liberties(board, cell) - touches(board, wide(shape[0]), board[HEAD, cell], width) > 1:
                return False
    return True


@kernel
def _is_sensible(board: np.ndarray, cell: int, colour: int, width: int, scratch: np.ndarray, shape: np.ndarray) -> bool:
    """False for filling an eye, a self-atari that is no nakade, and all but the centre of one's own eye space."""
    if looks_like_eye(board, cell, colour, width):
        return False
    if liberties_after(board, cell, colour, width, scratch) < 2:
        count, _ = _flood(board, cell, colour, width, shape)
        is_nakade = count > 0 and _centre(shape, count, width)[1]
        return is_nakade and (count == 1 or _ataris_all_around(board, shape, count, colour, width))
    count, around = _flood(board, cell, EMPTY, width, shape)
    if count > 2 and around == colour:
        return cell == _centre(shape, count, width)[0]
    return True


@kernel
def _list_replies(
    board: np.ndarray, last: int, colour: int, width: int, scratch: np.ndarray, shape: np.ndarray, cells: np.ndarray
) -> int:
    """List the vital points of the eye spaces beside the last move, or else the usual replies. Returns their number."""
    found = 0
    for cell in neighbours(last, width):
        if board[COLOUR, cell] == EMPTY:
            count, around = _flood(board, cell, EMPTY, width, shape)
            if count > 2 and around == opponent(colour):
                cells[found], is_nakade = _centre(shape, count, width)
                found += is_nakade
    return found or list_urgent(board, last, colour, width, scratch, cells)


@kernel
def _list_moves(board: np.ndarray, stage: int, last: int, colour: int, width: int, boards: np.ndarray) -> int:
    """List the moves of one stage in `boards[1, 0]`, and return their number."""
    cells, count = boards[1, 0], 0
    if stage == _REPLIES:
        return _list_replies(board, last, colour, width, boards[0], boards[1, 1], cells) if last else 0
    for cell in range(1, len(cells)):
        if stage == _OTHERS:
            cells[count] = cell
            count += board[COLOUR, cell] == EMPTY
        elif board[HEAD, cell] == cell and board[LIBERTIES, cell] == 1 and board[COLOUR, cell] != colour:
            cells[count], count = two_liberties(board, cell, width)[0], count + 1
    return count


@kernel
def _play_out(
    board: np.ndarray, status: np.ndarray, history: np.ndarray, width: int, waiting: int, seed: int, boards: np.ndarray
) -> None:
    """Each move is a random one of the first stage that has any. The game is cut short when the history is full."""
    cells = boards[1, 0]
    while status[PASSES] < 2 and status[TURN] + 1 < len(history):
        colour, move = status[TO_PLAY] + 1, 0
        for stage in range(_OTHERS + (colour != waiting)):
            count = 0 if move else _list_moves(board, stage, status[RECENT], colour, width, boards)
            while count and not move:
                seed = next_seed(seed)
                index, count = seed * count >> 32, count - 1
                cell, cells[index] = wide(cells[index]), cells[count]
                if legality(board, history, status[TURN], cell, colour, width, False, POSITIONAL) == LEGAL and (
                    stage != _OTHERS or _is_sensible(board, cell, colour, width, boards[0], boards[1, 1])
                ):
                    move = cell
        play(board, status, history, move, width)


@kernel
def _play_out_all(
    starts: np.ndarray,
    players: np.ndarray,
    width: int,
    waits: bool,
    seeds: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    boards: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Fill int8 [B, N, cells] with the colours that each cell reaches. `boards` is three scratch boards."""
    for game, player in enumerate(players):
        for number in range(seeds.shape[1]):
            copy_board(boards[2], starts[game])
            status[:] = 0
            status[TO_PLAY], history[0] = player, 0
            _play_out(boards[2], status, history, width, (player + 1) * waits, seeds[game, number], boards)
            find_area(boards[2], boards[0], width)
            for cell in range(reach.shape[2]):
                reach[game, number, cell] = boards[0, 0, cell]
