"""Random games of Go, and the few rules of thumb that make them resemble real ones.

Heavy playouts follow MoGo (Gelly, Wang, Munos and Teytaud, 2006): answer the last move by a capture or an
escape, or else by a good 3x3 shape beside it, or else play anywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.chain_kernels import (
    BLACK,
    COLOUR,
    EDGE,
    EMPTY,
    HEAD,
    NEXT,
    STONES,
    WHITE,
    ZOBRIST,
    action_of,
    cell_of,
    chains_beside,
    find_area,
    liberties,
    liberties_after,
    neighbours,
    opponent,
    two_liberties,
)
from go_rl.games.rule_kernels import LEGAL, PASSES, RECENT, TO_PLAY, TURN, judge, play
from go_rl.games.symmetry import SYMMETRIES, turn

# Three rows around a move at *, for either player. x is anything but X, o anything but O, and # the edge.
_HANES = "XOX .*. ???", "XO. .*. ?.?", "XO? X*. ?.?", "XOO .*. ?.?"
_CUTS = "XO? O*o ?o?", "XO? O*X ???", "?X? O*O ooo"
_SIDES = "X.? O*? ###", "?X? x*O ###", "?XO ?*x ###", "?OX X*O ###"


def _shape_table() -> np.ndarray:
    """bool [4 ** 8]: is a move good shape, by the colours of the cells around it?"""
    table = np.zeros((4,) * 8, np.bool_)
    for one, other in ((BLACK, WHITE), (WHITE, BLACK)):
        colours = {".": [EMPTY], "X": [one], "O": [other], "x": [EMPTY, other], "o": [EMPTY, one], "#": [EDGE]}
        colours["?"] = [EMPTY, one, other, EDGE]
        for shape in _HANES + _CUTS + _SIDES:
            for symmetry in range(SYMMETRIES):
                marks = turn(np.array(list(shape.replace(" ", ""))), 3, symmetry)
                table[np.ix_(*(colours[mark] for mark in marks if mark != "*"))] = True
    return table.ravel()


GOOD_SHAPE = _shape_table()


class Habits(NamedTuple):
    careful: bool  # never fill an eye or commit suicide, and pass only when nothing else is left
    heavy: bool
    take_wins: bool
    suicide: bool  # is allowed by the rules


@kernel
def _ring(cell: int, width: int) -> tuple[int, int, int, int, int, int, int, int]:
    below, above = cell - width, cell + width
    return below - 1, below, below + 1, cell - 1, cell + 1, above - 1, above, above + 1


@inlined
def _is_good_shape(board: np.ndarray, cell: int, width: int) -> bool:
    code = 0
    for near in _ring(cell, width):
        code = 4 * code + wide(board[COLOUR, near])
    return GOOD_SHAPE[code]


@kernel
def _lead(board: np.ndarray, colour: int, komi: float, width: int, spare: np.ndarray) -> float:
    return (find_area(board, spare, width) - komi) * (1 if colour == BLACK else -1)


@inlined
def _looks_like_eye(board: np.ndarray, cell: int, colour: int, width: int) -> bool:
    """Are all neighbours ours, and too few diagonals the enemy's to make the eye false?"""
    for neighbour in neighbours(cell, width):
        if not board[COLOUR, neighbour] & colour:  # EDGE has both colours' bits.
            return False
    enemies, on_side = 0, False
    for corner in (cell - width - 1, cell - width + 1, cell + width - 1, cell + width + 1):
        enemies += board[COLOUR, corner] == opponent(colour)
        on_side |= board[COLOUR, corner] == EDGE
    return enemies + on_side < 2


@inlined
def _is_blunder(board: np.ndarray, cell: int, colour: int, width: int, spare: np.ndarray) -> bool:
    """Does it put four or more of our stones in atari? Smaller sacrifices are how groups get killed."""
    stones = 1
    for chain in chains_beside(board, cell, width):
        if board[COLOUR, chain] == colour:
            stones += wide(board[STONES, chain])
    return stones > 3 and liberties_after(board, cell, colour, width, spare) < 2


@kernel
def _list_answers(board: np.ndarray, last: int, colour: int, width: int, spare: np.ndarray, cells: np.ndarray) -> int:
    """List the urgent answers to the stone at `last`, and return how many there are."""
    count = 0
    if liberties(board, last) == 1:
        cells[0], count = two_liberties(board, last, width)[0], 1
    for chain in chains_beside(board, last, width):
        if board[COLOUR, chain] == colour and liberties(board, chain) == 1:
            cells[count] = _find_rescue(board, chain, width, spare)
            count += cells[count] != 0
    if count:
        return count
    for cell in _ring(last, width):
        if board[COLOUR, cell] == EMPTY and _is_good_shape(board, cell, width):
            cells[count] = cell
            count += liberties_after(board, cell, colour, width, spare) > 1
    return count


@kernel
def _find_rescue(board: np.ndarray, head: int, width: int, spare: np.ndarray) -> int:
    """Where a chain in atari can capture a neighbour, or else extend; 0 if it can do neither."""
    colour, stone = wide(board[COLOUR, head]), head
    for _ in range(board[STONES, head]):
        for cell in neighbours(stone, width):
            if board[COLOUR, cell] == opponent(colour) and liberties(board, cell) == 1:
                return two_liberties(board, cell, width)[0]
        stone = wide(board[NEXT, stone])
    cell = two_liberties(board, head, width)[0]
    return cell if liberties_after(board, cell, colour, width, spare) > 1 else 0


@kernel
def _list_empty(board: np.ndarray, with_pass: bool, cells: np.ndarray, listed: np.ndarray) -> int:
    """List the empty points, and cell 0 for a pass; mark them in `listed`, and return how many there are."""
    cells[0], count = 0, int(with_pass)
    for cell in range(len(cells)):
        cells[count], listed[cell] = cell, board[COLOUR, cell] == EMPTY
        count += board[COLOUR, cell] == EMPTY
    return count


@inlined
def _list_captured(board: np.ndarray, cell: int, width: int, cells: np.ndarray, listed: np.ndarray, count: int) -> int:
    """Add the points that the stone at `cell` has just emptied. A captured chain's ring is still there to follow."""
    for point in neighbours(cell, width):
        while board[COLOUR, point] == EMPTY and not listed[point]:
            cells[count], listed[point] = point, True
            point, count = wide(board[NEXT, point]), count + 1
    return count


@inlined
def _draw(
    board: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    width: int,
    habits: Habits,
    spare: np.ndarray,
    cells: np.ndarray,
    count: int,
    seed: int,
) -> tuple[int, int]:
    """The index of a random one of the first `count` cells that may be played, or -1; and the next seed."""
    colour, suicide = status[TO_PLAY] + 1, habits.suicide and not habits.careful
    for left in range(count, 0, -1):
        seed = (1664525 * seed + 1013904223) & 0xFFFFFFFF  # Our own generator draws alike with and without numba.
        index = seed * left >> 32
        cell = wide(cells[index])
        if cell == 0 or not (
            (habits.careful and _looks_like_eye(board, cell, colour, width))
            or judge(board, history, status[TURN], cell, colour, width, suicide) != LEGAL
            or (habits.heavy and _is_blunder(board, cell, colour, width, spare))
        ):
            return index, seed
        cells[index], cells[left - 1] = cells[left - 1], cell
    return -1, seed


@kernel
def _play_out(
    board: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    komi: float,
    width: int,
    habits: Habits,
    seed: int,
    scratch: np.ndarray,
    moves: np.ndarray,
) -> None:
    spare, empty, listed, answers = scratch[0], scratch[1, 0], scratch[1, 1], scratch[1, 2]
    count = _list_empty(board, not habits.careful, empty, listed)
    for number in range(len(moves)):
        if status[PASSES] >= 2:
            return
        colour, index = status[TO_PLAY] + 1, -1
        if habits.heavy and board[HEAD, status[RECENT]]:
            urgent = _list_answers(board, status[RECENT], colour, width, spare, answers)
            index, seed = _draw(board, status, history, width, habits, spare, answers, urgent, seed)
        if index >= 0:
            index = _index_of(wide(answers[index]), empty)
        elif not (habits.take_wins and status[PASSES] and _lead(board, colour, komi, width, spare) > 0):
            index, seed = _draw(board, status, history, width, habits, spare, empty, count, seed)
        cell = wide(empty[index]) if index >= 0 else 0
        moves[number] = action_of(cell, width) if cell else (width - 1) ** 2
        play(board, status, history, cell, width)
        if cell:
            count -= 1
            empty[index], listed[cell] = empty[count], False
            if history[status[TURN]] != history[status[TURN] - 1] ^ ZOBRIST[colour, cell]:  # Stones were captured.
                count = _list_captured(board, cell, width, empty, listed, count)


@kernel
def _index_of(cell: int, cells: np.ndarray) -> int:
    index = 0
    while cells[index] != cell:
        index += 1
    return index


@kernel
def play_out(
    boards: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    komi: np.ndarray,
    width: int,
    habits: Habits,
    seeds: np.ndarray,
    scratch: np.ndarray,
    moves: np.ndarray,
) -> None:
    """See `Batch.play_out`. `seeds` is int64 [B] below 2 ** 32, and `scratch` is two spare boards."""
    for game in range(len(boards)):
        board, seed = boards[game], seeds[game]
        _play_out(board, status[game], history[game], komi[game], width, habits, seed, scratch, moves[game])


@kernel
def _hunch(board: np.ndarray, cell: int, colour: int, last: int, width: int, spare: np.ndarray) -> float:
    breath = liberties_after(board, cell, colour, width, spare)
    hunch = 0.3 * _is_good_shape(board, cell, width) if breath > 1 else -0.6
    for chain in chains_beside(board, cell, width):
        if chain and liberties(board, chain) == 1:
            hunch += 0.6 if board[COLOUR, chain] != colour else 0.3 * (breath - 1)  # a capture, or an escape
    row, column = cell // width, cell % width
    if last and abs(row - last // width) + abs(column - last % width) <= 2:
        hunch += 0.2
    lonely = True
    for near in _ring(cell, width):
        lonely &= board[HEAD, near] == 0
    line = min(row, column, width - row, width - column)
    return hunch - 0.4 * (3 - line) if lonely and line < 3 else hunch


@kernel
def fill_hunches(
    boards: np.ndarray,
    status: np.ndarray,
    komi: np.ndarray,
    sensible: np.ndarray,
    width: int,
    heavy: bool,
    spare: np.ndarray,
    hunches: np.ndarray,
) -> None:
    """See `Batch.hunches`. Only the `sensible` moves are worth a try, and a pass only if it need not lose."""
    points = (width - 1) ** 2
    for game in range(len(boards)):
        board, colour, choices = boards[game], status[game, TO_PLAY] + 1, 0
        for action in range(points + 1):
            hunches[game, action] = 0 if sensible[game, action] else -math.inf
            if sensible[game, action] and action < points:
                choices += 1
                if heavy:
                    cell = cell_of(action, width)
                    hunches[game, action] = _hunch(board, cell, colour, status[game, RECENT], width, spare)
        if choices and sensible[game, points]:
            lead = _lead(board, colour, komi[game], width, spare)
            if lead < 0:
                hunches[game, points] = -math.inf
            elif lead > 0 and status[game, PASSES]:  # It wins at once.
                for action in range(points):
                    hunches[game, action] = -math.inf
