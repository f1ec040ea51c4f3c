"""Go's playout policies and move priors, for UCT, RAVE and flat Monte Carlo.

Heavy playouts follow MoGo (Gelly, Wang, Munos and Teytaud, 2006): answer the last move by a capture or an
escape, or else by a good 3x3 shape beside it, or else play anywhere.
"""

import math
from typing import NamedTuple

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.base import NO_ACTION
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.chain_kernels import (
    BLACK,
    COLOUR,
    EMPTY,
    HEAD,
    NEXT,
    STONES,
    ZOBRIST,
    action_of,
    cell_of,
    chains_beside,
    find_area,
    liberties,
    liberties_after,
    neighbours,
)
from go_rl.games.go.rule_kernels import LEGAL, PASSES, POSITIONAL, RECENT, TO_PLAY, TURN, legality, play
from go_rl.games.go.tactics import is_good_shape, list_urgent, looks_like_eye, next_seed, surrounding
from go_rl.games.playouts import PlayoutPolicy, move_priors, play_out


class _Options(NamedTuple):
    keep_eyes: bool  # never fill an eye or commit suicide, and pass only when nothing else is left
    heavy: bool
    take_wins: bool
    suicide: bool  # the rules allow suicide


@play_out.register
def _play_out_go(
    batch: GoBatch, rng: np.random.Generator, policy: PlayoutPolicy = "uniform", take_wins: bool = False
) -> np.ndarray:
    batch.reserve_history(batch.game.move_cap)
    boards, status, history, komi = batch.arrays
    moves = np.full((len(batch), batch.game.move_cap), NO_ACTION, np.int16)
    options = _Options(policy != "uniform", policy == "heavy", take_wins, batch.rules.suicide)
    seeds, scratch = rng.integers(2**32, size=len(batch)), np.empty((2, *boards.shape[1:]), np.int16)
    _play_out_all(boards, status, history, komi, batch.width, options, seeds, scratch, moves)
    return moves


@move_priors.register
def _move_priors_go(batch: GoBatch, policy: PlayoutPolicy) -> np.ndarray:
    boards, status, _, komi = batch.arrays
    sensible = batch.sensible_mask(batch.legal_mask())
    priors, scratch = np.empty(sensible.shape, np.float32), np.empty(boards.shape[1:], np.int16)
    _fill_priors(boards, status, komi, sensible, batch.width, policy == "heavy", scratch, priors)
    return priors


@kernel
def _lead(board: np.ndarray, colour: int, komi: float, width: int, scratch: np.ndarray) -> float:
    return (find_area(board, scratch, width) - komi) * (1 if colour == BLACK else -1)


@inlined
def _is_large_self_atari(board: np.ndarray, cell: int, colour: int, width: int, scratch: np.ndarray) -> bool:
    """Does it put four or more of our stones in atari? Smaller sacrifices are needed to kill groups."""
    stones = 1
    for chain in chains_beside(board, cell, width):
        if board[COLOUR, chain] == colour:
            stones += wide(board[STONES, chain])
    return stones > 3 and liberties_after(board, cell, colour, width, scratch) < 2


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
    """Add the points that the stone at `cell` has just emptied. Their NEXT links still connect them."""
    for point in neighbours(cell, width):
        while board[COLOUR, point] == EMPTY and not listed[point]:
            cells[count], listed[point] = point, True
            point, count = wide(board[NEXT, point]), count + 1
    return count


@inlined
def _pick_random(
    board: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    width: int,
    options: _Options,
    scratch: np.ndarray,
    cells: np.ndarray,
    count: int,
    seed: int,
) -> tuple[int, int]:
    """The index of a random one of the first `count` cells that may be played, or -1; and the next seed."""
    colour, suicide = status[TO_PLAY] + 1, options.suicide and not options.keep_eyes
    for left in range(count, 0, -1):
        seed = next_seed(seed)
        index = seed * left >> 32
        cell = wide(cells[index])
        if cell == 0 or not (
            (options.keep_eyes and looks_like_eye(board, cell, colour, width))
            or legality(board, history, status[TURN], cell, colour, width, suicide, POSITIONAL) != LEGAL
            or (options.heavy and _is_large_self_atari(board, cell, colour, width, scratch))
        ):
            return index, seed
        cells[index], cells[left - 1] = cells[left - 1], cell
    return -1, seed


@kernel
def _play_out_one(
    board: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    komi: float,
    width: int,
    options: _Options,
    seed: int,
    two_boards: np.ndarray,
    moves: np.ndarray,
) -> None:
    scratch, empty, listed, urgent_cells = two_boards[0], two_boards[1, 0], two_boards[1, 1], two_boards[1, 2]
    count = _list_empty(board, not options.keep_eyes, empty, listed)
    for number in range(len(moves)):
        if status[PASSES] >= 2:
            return
        colour, index = status[TO_PLAY] + 1, -1
        if options.heavy and board[HEAD, status[RECENT]]:
            urgent = list_urgent(board, status[RECENT], colour, width, scratch, urgent_cells)
            index, seed = _pick_random(board, status, history, width, options, scratch, urgent_cells, urgent, seed)
        if index >= 0:
            index = _index_of(wide(urgent_cells[index]), empty)
        elif not (options.take_wins and status[PASSES] and _lead(board, colour, komi, width, scratch) > 0):
            index, seed = _pick_random(board, status, history, width, options, scratch, empty, count, seed)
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
def _play_out_all(
    boards: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    komi: np.ndarray,
    width: int,
    options: _Options,
    seeds: np.ndarray,
    scratch: np.ndarray,
    moves: np.ndarray,
) -> None:
    """`seeds` is int64 [B] below 2 ** 32, and `scratch` is two scratch boards."""
    for game in range(len(boards)):
        board, seed = boards[game], seeds[game]
        _play_out_one(board, status[game], history[game], komi[game], width, options, seed, scratch, moves[game])


@kernel
def _move_prior(board: np.ndarray, cell: int, colour: int, last: int, width: int, scratch: np.ndarray) -> float:
    """Favours captures, escapes, patterns and local moves, and avoids self-atari and isolated moves near the edge."""
    liberty_count = liberties_after(board, cell, colour, width, scratch)
    prior = 0.3 * is_good_shape(board, cell, width) if liberty_count > 1 else -0.6
    for chain in chains_beside(board, cell, width):
        if chain and liberties(board, chain) == 1:
            prior += 0.6 if board[COLOUR, chain] != colour else 0.3 * (liberty_count - 1)  # a capture, or an escape
    row, column = cell // width, cell % width
    if last and abs(row - last // width) + abs(column - last % width) <= 2:
        prior += 0.2
    isolated = True
    for near in surrounding(cell, width):
        isolated &= board[HEAD, near] == 0
    line = min(row, column, width - row, width - column)
    return prior - 0.4 * (3 - line) if isolated and line < 3 else prior


@kernel
def _fill_priors(
    boards: np.ndarray,
    status: np.ndarray,
    komi: np.ndarray,
    sensible: np.ndarray,
    width: int,
    heavy: bool,
    scratch: np.ndarray,
    priors: np.ndarray,
) -> None:
    """Fill float32 [B, A]. Moves that are not `sensible` are excluded, and so is a pass while behind."""
    points = (width - 1) ** 2
    for game in range(len(boards)):
        board, colour, choices = boards[game], status[game, TO_PLAY] + 1, 0
        for action in range(points + 1):
            priors[game, action] = 0 if sensible[game, action] else -math.inf
            if sensible[game, action] and action < points:
                choices += 1
                if heavy:
                    cell = cell_of(action, width)
                    priors[game, action] = _move_prior(board, cell, colour, status[game, RECENT], width, scratch)
        if choices and sensible[game, points]:
            lead = _lead(board, colour, komi[game], width, scratch)
            if lead < 0:
                priors[game, points] = -math.inf
            elif lead > 0 and status[game, PASSES]:  # It wins at once.
                for action in range(points):
                    priors[game, action] = -math.inf
