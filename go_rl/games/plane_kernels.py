"""What the network sees of a Go position. A small network learns slowly what is cheap to count or read.

"Own" is the player to move. Checkpoints depend on these planes: a change needs a new FEATURES number.
"""

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.chain_kernels import (
    BLACK,
    COLOUR,
    EMPTY,
    HEAD,
    LIBERTIES,
    NEXT,
    STONES,
    action_of,
    copy_board,
    empty_beside,
    find_area,
    liberties,
    liberties_after,
    neighbours,
    opponent,
    place,
    two_liberties,
)
from go_rl.games.rule_kernels import PASSES, RECENT, TO_PLAY

ON_BOARD = 0
OWN_STONES = 1  # four planes: in chains with 1, 2, 3, and more liberties
OTHER_STONES = 5  # likewise
CHAIN_SIZE = 9  # an eighth for each stone, up to 1
FORBIDDEN = 10  # empty, but ko or suicide
LAST_MOVES = 11  # three planes, newest first
OWN_SHORT = 14  # two planes: an own stone here would have at most 1, or just 2, liberties
OTHER_SHORT = 16  # likewise
OWN_TERRITORY = 18  # empty points that reach only own stones
OTHER_TERRITORY = 19
LADDERED = 20  # stones of either colour that a ladder catches if the attacker moves first
LADDER_MOVES = 21  # where to start such a ladder against the other player
PASS_RESULT = 22  # everywhere, after a pass: 1 if a second one wins, -1 if it loses, 0.5 if it draws
KOMI = 23  # everywhere: what komi gives the player to move, over 16, within ±2
PLANES = 24

LADDER_BUDGET = 200  # positions read before a ladder is given up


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
    """In `stack[0]` a chain is in atari and moves next. A capture or a third liberty counts as its escape.

    The defender then never has a choice, so any one line that ends in capture proves the ladder.
    """
    colour, waiting = wide(stack[0, COLOUR, stone]), 1
    for _ in range(LADDER_BUDGET):
        if waiting == 0:
            break
        waiting -= 1
        board = stack[waiting]
        if liberties(board, stone) != 1 or _can_capture(board, stone, width):
            continue
        place(board, two_liberties(board, stone, width)[0], colour, width)
        if board[COLOUR, stone] == EMPTY or liberties(board, stone) == 1:
            return True
        if liberties(board, stone) == 2 and waiting + 2 <= len(stack):
            copy_board(stack[waiting + 1], board)
            for atari in two_liberties(board, stone, width):
                place(stack[waiting], atari, opponent(colour), width)
                waiting += 1
    return False


@kernel
def _mark_ladder(
    board: np.ndarray, head: int, own: int, width: int, stack: np.ndarray, unit: int, planes: np.ndarray
) -> None:
    attacker, caught = opponent(board[COLOUR, head]), False
    if board[LIBERTIES, head] == 1:
        copy_board(stack[0], board)
        caught = _ladder_catches(stack, head, width)
    else:
        for atari in two_liberties(board, head, width):
            copy_board(stack[0], board)
            place(stack[0], atari, attacker, width)
            if _ladder_catches(stack, head, width):
                caught = True
                if attacker == own:
                    planes[LADDER_MOVES, action_of(atari, width)] = unit
    stone = head
    for _ in range(board[STONES, head] if caught else 0):
        planes[LADDERED, action_of(stone, width)] = unit
        stone = board[NEXT, stone]


@inlined
def _mark_point(
    board: np.ndarray, cell: int, own: int, width: int, stack: np.ndarray, unit: int, point: np.ndarray
) -> None:
    """Set the planes that describe one point, in int8 [P]."""
    colour = board[COLOUR, cell]
    if colour != EMPTY:
        point[(OWN_STONES if colour == own else OTHER_STONES) + min(liberties(board, cell), 4) - 1] = unit
        point[CHAIN_SIZE] = min(board[STONES, board[HEAD, cell]], 8) * (unit // 8)
        return
    if empty_beside(board, cell, width) > 2:
        return
    for plane, mover in ((OWN_SHORT, own), (OTHER_SHORT, opponent(own))):
        count = liberties_after(board, cell, mover, width, stack[0])
        if count < 3:
            point[plane + (count == 2)] = unit


@kernel
def _fill_game(
    board: np.ndarray,
    status: np.ndarray,
    komi: float,
    legal: np.ndarray,
    width: int,
    stack: np.ndarray,
    reach: np.ndarray,
    unit: int,
    planes: np.ndarray,
) -> None:
    own = status[TO_PLAY] + 1
    sign = 1 if own == BLACK else -1
    lead = sign * (find_area(board, reach, width) - komi)
    pass_result = 0 if status[PASSES] == 0 else unit if lead > 0 else -unit if lead < 0 else unit // 2
    own_komi = max(-127, min(127, round(-sign * komi * unit / 16)))
    action = 0
    for row in range(1, width):
        for cell in range(row * width + 1, (row + 1) * width):
            planes[ON_BOARD, action], planes[PASS_RESULT, action], planes[KOMI, action] = (unit, pass_result, own_komi)
            _mark_point(board, cell, own, width, stack, unit, planes[:, action])
            if board[COLOUR, cell] == EMPTY:
                planes[FORBIDDEN, action] = 0 if legal[action] else unit
                planes[OWN_TERRITORY, action] = unit if reach[cell] == own else 0
                planes[OTHER_TERRITORY, action] = unit if reach[cell] == opponent(own) else 0
            elif board[HEAD, cell] == cell and board[LIBERTIES, cell] <= 2:
                _mark_ladder(board, cell, own, width, stack, unit, planes)
            action += 1
    for age in range(3):
        if status[RECENT + age]:
            planes[LAST_MOVES + age, action_of(status[RECENT + age], width)] = unit


@kernel
def fill_planes(
    boards: np.ndarray,
    status: np.ndarray,
    komi: np.ndarray,
    legal: np.ndarray,
    width: int,
    stack: np.ndarray,
    reach: np.ndarray,
    unit: int,
    planes: np.ndarray,
) -> None:
    """Fill int8 [B, P, S * S], which starts at zero. `stack` (spare boards) and `reach` are scratch space."""
    for game in range(len(boards)):
        _fill_game(boards[game], status[game], komi[game], legal[game], width, stack, reach, unit, planes[game])
