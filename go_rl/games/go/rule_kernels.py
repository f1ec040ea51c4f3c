"""Batches of Go games: whose turn it is, which moves are legal, and the history that superko needs.

A game is a row of `boards` int16 [B, FIELDS, cells], `status` int64 [B, STATUS] and `history` int64
[B, capacity], which holds the hash of the position before each move and then of the present one.
"""

import numpy as np

from go_rl.common.jit import inlined, kernel, wide
from go_rl.games.go.chain_kernels import (
    BLACK,
    COLOUR,
    EMPTY,
    HELD,
    LIBERTIES,
    WHITE,
    ZOBRIST,
    cell_of,
    chain_hash,
    chains_beside,
    find_area,
    has_liberty,
    is_eye,
    place,
    unsigned,
)

TO_PLAY = 0
PASSES = 1  # consecutive passes
TURN = 2  # moves made so far
RECENT = 3  # the cells of the last three moves, newest first; 0 for a pass or none
PLACED = 6  # two columns: the stones that each player has put on the board, including those since captured
HANDICAP = 8  # the number of handicap stones
STATUS = 9  # the number of columns

LEGAL, OCCUPIED, SUICIDE, KO, SUPERKO = range(5)
SIMPLE, POSITIONAL, SITUATIONAL = range(3)  # the ko rules


@inlined
def legality(
    board: np.ndarray, history: np.ndarray, turn: int, cell: int, colour: int, width: int, suicide: bool, ko: int
) -> int:
    """LEGAL, or the rule that a stone on this cell would break."""
    if board[COLOUR, cell] != EMPTY:
        return OCCUPIED
    lives = has_liberty(board, cell, colour, width)
    if lives and not board[HELD, cell] & colour:
        return LEGAL  # No earlier position had this stone, so none can repeat.
    after = history[turn] ^ ZOBRIST[colour, cell] if lives else history[turn]
    for chain in chains_beside(board, cell, width):
        if chain and board[LIBERTIES, chain] == 1 and (board[COLOUR, chain] != colour) == lives:
            after ^= chain_hash(board, chain)
    if not lives and (not suicide or after == history[turn]):
        return SUICIDE
    repeats = 0
    for earlier in range(turn):  # Without an early exit, the compiler vectorises this loop.
        repeats += history[earlier] == after
    if not repeats:
        return LEGAL
    if history[turn - 1] == after:
        return KO
    if ko == SITUATIONAL:
        for earlier in range(turn - 1, -1, -2):  # In these the same player was to move, if the turns alternated.
            if history[earlier] == after:
                return SUPERKO
    return SUPERKO if ko == POSITIONAL else LEGAL


@kernel
def _cell_or_pass(action: int, width: int) -> int:
    return 0 if action == (width - 1) ** 2 else cell_of(action, width)


@inlined
def play(board: np.ndarray, status: np.ndarray, history: np.ndarray, cell: int, width: int) -> None:
    """Play one move of one game. Cell 0 is a pass."""
    change = place(board, cell, status[TO_PLAY] + 1, width) if cell else 0
    history[status[TURN] + 1] = history[status[TURN]] ^ change
    status[TURN] += 1
    status[PLACED + status[TO_PLAY]] += cell != 0
    status[TO_PLAY] ^= 1
    status[PASSES] = 0 if cell else status[PASSES] + 1
    status[RECENT], status[RECENT + 1], status[RECENT + 2] = cell, status[RECENT], status[RECENT + 1]


@kernel
def give_turn(status: np.ndarray, player: int) -> None:
    """Let a player move, even out of turn or after the end."""
    status[PASSES] = min(status[PASSES], 1) if player == status[TO_PLAY] else 0
    status[TO_PLAY] = player


@kernel
def longest_game(status: np.ndarray) -> int:
    """The largest number of moves made in any game."""
    most = 0
    for game in range(len(status)):
        most = max(most, status[game, TURN])
    return most


@kernel
def fill_legal(
    boards: np.ndarray, status: np.ndarray, history: np.ndarray, width: int, suicide: bool, ko: int, legal: np.ndarray
) -> None:
    """Set the legal moves in bool [B, A], which starts false."""
    for game in range(len(boards)):
        if status[game, PASSES] >= 2:
            continue
        board, hashes, turn, colour = boards[game], history[game], status[game, TURN], status[game, TO_PLAY] + 1
        action = 0
        for row in range(1, width):
            for cell in range(row * width + 1, (row + 1) * width):
                cell, action = unsigned(cell), unsigned(action)
                legal[game, action] = empty = board[COLOUR, cell] == EMPTY
                needs_check = (board[LIBERTIES, cell] == 0) | (board[HELD, cell] & colour > 0)
                if empty & needs_check:  # `&` makes this a single branch, which is seldom taken.
                    legal[game, action] = legality(board, hashes, turn, cell, colour, width, suicide, ko) == LEGAL
                action += 1
        legal[game, action] = True


@kernel
def first_illegal(
    boards: np.ndarray, status: np.ndarray, history: np.ndarray, actions: np.ndarray, width: int, suicide: bool, ko: int
) -> tuple[int, int]:
    """The first game whose action is illegal, with the rule that it breaks; or 0 and LEGAL."""
    for game, action in enumerate(actions):
        if 0 <= action < (width - 1) ** 2:
            turn, colour, cell = status[game, TURN], status[game, TO_PLAY] + 1, cell_of(action, width)
            broken_rule = legality(boards[game], history[game], turn, cell, colour, width, suicide, ko)
            if broken_rule != LEGAL:
                return game, broken_rule
    return 0, LEGAL


@kernel
def advance(boards: np.ndarray, status: np.ndarray, history: np.ndarray, actions: np.ndarray, width: int) -> None:
    for game, action in enumerate(actions):
        if action >= 0:
            play(boards[game], status[game], history[game], _cell_or_pass(action, width), width)


@kernel
def replay(
    boards: np.ndarray,
    status: np.ndarray,
    history: np.ndarray,
    moves: np.ndarray,
    firsts: np.ndarray,
    counts: np.ndarray,
    width: int,
) -> int:
    """See `Batch.replay`. Stops at a move on an occupied point and returns its index, or else -1."""
    for game in range(len(boards)):
        end = firsts[game] + counts[game]
        for move in range(firsts[game], end):
            action = wide(moves[move, 1])
            if action < (width - 1) ** 2 and boards[game, COLOUR, cell_of(action, width)] != EMPTY:
                return move
            give_turn(status[game], moves[move, 0])
            play(boards[game], status[game], history[game], _cell_or_pass(action, width), width)
        if end < len(moves):
            give_turn(status[game], moves[end, 0])
    return -1


@kernel
def fill_stone_differences(boards: np.ndarray, status: np.ndarray, differences: np.ndarray) -> None:
    """Fill float64 [B] with the stones of the player to move minus the opponent's."""
    for game in range(len(boards)):
        lead = 0
        for cell in range(boards.shape[2]):
            lead += (boards[game, COLOUR, cell] & BLACK) - (boards[game, COLOUR, cell] >> 1)  # An edge counts as both.
        differences[game] = -lead if status[game, TO_PLAY] else lead


@kernel
def fill_areas(boards: np.ndarray, width: int, scratch: np.ndarray, areas: np.ndarray) -> None:
    """Fill float64 [B] with Black's area minus White's."""
    for game in range(len(boards)):
        areas[game] = find_area(boards[game], scratch, width)


@kernel
def fill_ownership(boards: np.ndarray, width: int, scratch: np.ndarray, ownership: np.ndarray) -> None:
    """Fill int8 [B, S * S] with 1 for Black's area and -1 for White's."""
    for game in range(len(boards)):
        find_area(boards[game], scratch, width)
        for action in range(ownership.shape[1]):
            colours = scratch[0, cell_of(action, width)]
            ownership[game, action] = int(colours == BLACK) - int(colours == WHITE)


@kernel
def keep_sensible(boards: np.ndarray, status: np.ndarray, width: int, mask: np.ndarray) -> None:
    """Remove from a legal mask the moves that fill one's own eyes, and a pass that comes too early.

    A pass is too early if the opponent has not just passed, and over half of the points remain in the mask.
    """
    points = (width - 1) ** 2
    for game in range(len(boards)):
        board, colour, choices, action = boards[game], status[game, TO_PLAY] + 1, 0, 0
        for row in range(1, width):
            for cell in range(row * width + 1, (row + 1) * width):
                cell, action = unsigned(cell), unsigned(action)
                if mask[game, action] & (board[LIBERTIES, cell] == 0) and is_eye(board, cell, colour, width):
                    mask[game, action] = False
                choices += mask[game, action]
                action += 1
        if choices > points // 2 and status[game, PASSES] == 0:
            mask[game, points] = False
