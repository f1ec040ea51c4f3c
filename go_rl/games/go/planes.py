"""The network's input planes for Go.

A small network learns slowly what is cheap to compute, so it is given liberties and ladders, as in AlphaGo (Silver
et al., 2016) and KataGo (Wu, 2019). "Own" means the player to move. Checkpoints depend on these planes, so they
never change; other planes need a new entry in `nets/encoders.py`.
"""

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.base import KOMI_UNIT, PLANE_UNIT, Encoder
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.chain_kernels import (
    BLACK,
    COLOUR,
    EMPTY,
    HEAD,
    LIBERTIES,
    NEXT,
    STONES,
    action_of,
    copy_board,
    find_area,
    liberties,
    liberties_after,
    neighbours,
    opponent,
    place,
    two_liberties,
    unsigned,
)
from go_rl.games.go.rule_kernels import PASSES, RECENT, TO_PLAY

ON_BOARD = 0
OWN_STONES = 1  # four planes: in chains with 1, 2, 3, and more liberties
OTHER_STONES = 5  # likewise
CHAIN_SIZE = 9  # an eighth for each stone, up to 1
FORBIDDEN = 10  # empty, but ko or suicide
LAST_MOVES = 11  # three planes, newest first
OWN_LIBERTIES_AFTER = 14  # two planes: an own stone played here would have at most 1 liberty, or exactly 2
OTHER_LIBERTIES_AFTER = 16  # likewise
OWN_TERRITORY = 18  # empty points that reach only own stones
OTHER_TERRITORY = 19
LADDERED = 20  # stones of either colour that a ladder catches if the attacker moves first
LADDER_MOVES = 21  # where to start such a ladder against the other player
PASS_RESULT = 22  # everywhere, after a pass: 1 if a second one wins, -1 if it loses, 0.5 if it draws
KOMI = 23  # everywhere: what komi gives the player to move, over KOMI_UNIT
PLANES = 24

LADDER_BUDGET = 200  # the most positions to search for one ladder; after that the chain counts as safe


def encode(batch: GoBatch, legal: np.ndarray) -> np.ndarray:
    """int16 [B, PLANES, S, S], in which PLANE_UNIT stands for 1."""
    (boards, status, _, komi), size = batch.arrays, batch.game.size
    planes = np.zeros((len(batch), PLANES, size * size), np.int16)
    stack = np.empty((4 * size, *boards.shape[1:]), np.int16)
    _fill_planes(boards, status, komi, legal, batch.width, stack, planes)
    return planes.reshape(len(batch), PLANES, size, size)


ENCODER = Encoder(PLANES, encode, history=range(LAST_MOVES, LAST_MOVES + 3), has_komi=True)


@inlined
def _can_capture(board: np.ndarray, stone: int, width: int) -> bool:
    """Does this chain touch an enemy chain in atari?"""
    enemy = opponent(board[COLOUR, stone])
    for _ in range(board[STONES, board[HEAD, stone]]):
        for cell in neighbours(stone, width):
            if board[COLOUR, cell] == enemy and liberties(board, cell) == 1:
                return True
        stone = board[NEXT, stone]
    return False


@kernel
def _ladder_catches(stack: np.ndarray, stone: int, width: int) -> bool:
    """Read a ladder by depth-first search, from `stack[0]`, where the chain of `stone` is in atari and moves next.

    It escapes if it can capture or gets a third liberty. Otherwise it can only extend, so any one line that ends in
    its capture proves the ladder.
    """
    colour, pending = wide(stack[0, COLOUR, stone]), 1
    for _ in range(LADDER_BUDGET):
        if pending == 0:
            break
        pending -= 1
        board = stack[pending]
        if liberties(board, stone) != 1 or _can_capture(board, stone, width):
            continue
        place(board, two_liberties(board, stone, width)[0], colour, width)
        if board[COLOUR, stone] == EMPTY or liberties(board, stone) == 1:
            return True
        if liberties(board, stone) == 2 and pending + 2 <= len(stack):
            copy_board(stack[pending + 1], board)
            for atari in two_liberties(board, stone, width):
                place(stack[pending], atari, opponent(colour), width)
                pending += 1
    return False


@inlined
def _marked_liberties(planes: np.ndarray, colour: int, own: int, cell: int, width: int) -> int:
    """`liberties_after`, read back from the planes: 1 for at most one liberty, 2, or 3 for more."""
    plane, action = OWN_LIBERTIES_AFTER if colour == own else OTHER_LIBERTIES_AFTER, action_of(cell, width)
    return 1 if planes[plane, action] else 2 if planes[plane + 1, action] else 3


@inlined
def _mark_ladder(board: np.ndarray, head: int, own: int, width: int, stack: np.ndarray, planes: np.ndarray) -> None:
    """Mark a chain with one or two liberties if a ladder catches it. Most need no search beyond two moves."""
    colour, caught = wide(board[COLOUR, head]), False
    first, second = two_liberties(board, head, width)
    if first == second:
        extended = _marked_liberties(planes, colour, own, first, width)
        if extended == 2:
            copy_board(stack[0], board)
        caught = (
            _ladder_catches(stack, head, width)
            if extended == 2
            else extended == 1 and not _can_capture(board, head, width)
        )
    for atari, escape in ((first, second), (second, first)):
        if first == second or _marked_liberties(planes, opponent(colour), own, atari, width) == 1:
            continue
        if board[LIBERTIES, escape] - (atari in neighbours(escape, width)) > 2:
            continue
        works = _marked_liberties(planes, colour, own, escape, width) < 3 and not _can_capture(board, head, width)
        if not works:
            copy_board(stack[0], board)
            place(stack[0], atari, opponent(colour), width)
            works = _ladder_catches(stack, head, width)
        caught |= works
        if works and colour != own:
            planes[LADDER_MOVES, action_of(atari, width)] = PLANE_UNIT
    stone = head
    for _ in range(board[STONES, head] if caught else 0):
        planes[LADDERED, action_of(stone, width)] = PLANE_UNIT
        stone = board[NEXT, stone]


@kernel
def _mark_ladders(board: np.ndarray, own: int, width: int, stack: np.ndarray, planes: np.ndarray) -> None:
    for cell in range(1, board.shape[1]):
        if (board[HEAD, cell] == cell) & (board[LIBERTIES, cell] <= 2):
            _mark_ladder(board, cell, own, width, stack, planes)


@kernel
def _mark_points(
    board: np.ndarray,
    own: int,
    legal: np.ndarray,
    width: int,
    reach: np.ndarray,
    scratch: np.ndarray,
    planes: np.ndarray,
) -> None:
    action = 0
    for row in range(1, width):
        for cell in range(row * width + 1, (row + 1) * width):
            cell, action = unsigned(cell), unsigned(action)
            if board[COLOUR, cell] != EMPTY:
                head, first = unsigned(board[HEAD, cell]), OWN_STONES if board[COLOUR, cell] == own else OTHER_STONES
                planes[unsigned(first + min(board[LIBERTIES, head], 4) - 1), action] = PLANE_UNIT
                planes[CHAIN_SIZE, action] = min(board[STONES, head], 8) * (PLANE_UNIT // 8)
            else:
                planes[FORBIDDEN, action] = PLANE_UNIT * (not legal[action])
                planes[OWN_TERRITORY, action] = PLANE_UNIT * (reach[cell] == own)
                planes[OTHER_TERRITORY, action] = PLANE_UNIT * (reach[cell] == opponent(own))
                if board[LIBERTIES, cell] < 3:
                    for plane, mover in ((OWN_LIBERTIES_AFTER, own), (OTHER_LIBERTIES_AFTER, opponent(own))):
                        count = liberties_after(board, cell, mover, width, scratch)
                        planes[unsigned(plane + (count == 2)), action] = PLANE_UNIT * (count < 3)
            action += 1


@kernel
def _fill_planes(
    boards: np.ndarray,
    status: np.ndarray,
    komi: np.ndarray,
    legal: np.ndarray,
    width: int,
    stack: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill int16 [B, P, S * S], which starts at zero. `stack` holds scratch boards for reading ladders."""
    for game in range(len(boards)):
        board, own = boards[game], status[game, TO_PLAY] + 1
        sign = 1 if own == BLACK else -1
        lead = sign * (find_area(board, stack[0], width) - komi[game])
        planes[game, ON_BOARD] = PLANE_UNIT
        planes[game, KOMI] = round(-sign * komi[game] * PLANE_UNIT / KOMI_UNIT)
        if status[game, PASSES]:
            planes[game, PASS_RESULT] = PLANE_UNIT if lead > 0 else -PLANE_UNIT if lead < 0 else PLANE_UNIT // 2
        for age in range(3):
            if status[game, RECENT + age]:
                planes[game, LAST_MOVES + age, action_of(status[game, RECENT + age], width)] = PLANE_UNIT
        _mark_points(board, own, legal[game], width, stack[0, 0], stack[1], planes[game])
        _mark_ladders(board, own, width, stack, planes[game])
