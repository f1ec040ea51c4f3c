"""One Go board: placing stones, capturing, and counting area.

A board is int16 [FIELDS, cells]. Its rows are `width = size + 1` cells long and an edge surrounds them, so
the neighbours of any point lie at -1, +1, -width and +width. Chains and their liberties are kept up to date.
"""

import numpy as np

from go_rl.common.jit import inlined, kernel, wide

EMPTY, BLACK, WHITE, EDGE = 0, 1, 2, 3  # a player's colour is the player plus one

COLOUR = 0
HEAD = 1  # the cell that stands for this stone's chain; 0, an edge cell, where there is no stone
NEXT = 2  # the next stone of the chain, in a ring
LIBERTIES = 3  # of the chain, at its head
STONES = 4  # in the chain, at its head
HELD = 5  # the colours that have ever stood here, as bits
FIELDS = 6

# A position's hash is the exclusive or of one random number for each stone.
ZOBRIST = np.random.default_rng(0).integers(0, 2**63, size=(3, 21 * 20 + 1), dtype=np.int64)


@kernel
def cell_of(action: int, width: int) -> int:
    return action + action // (width - 1) + width + 1


@kernel
def action_of(cell: int, width: int) -> int:
    return cell - cell // width - width


@kernel
def neighbours(cell: int, width: int) -> tuple[int, int, int, int]:
    return cell - width, cell - 1, cell + 1, cell + width


@kernel
def opponent(colour: int) -> int:
    return BLACK + WHITE - colour


@inlined
def liberties(board: np.ndarray, stone: int) -> int:
    return board[LIBERTIES, board[HEAD, stone]]


@inlined
def chains_beside(board: np.ndarray, cell: int, width: int) -> tuple[int, int, int, int]:
    """The heads of the neighbouring chains, each once, with 0 in the other places."""
    below, left = board[HEAD, cell - width], board[HEAD, cell - 1]
    right, above = board[HEAD, cell + 1], board[HEAD, cell + width]
    return (
        wide(below),
        wide(0 if left == below else left),
        wide(0 if right in (below, left) else right),
        wide(0 if above in (below, left, right) else above),
    )


@inlined
def empty_beside(board: np.ndarray, cell: int, width: int) -> int:
    count = 0
    for neighbour in neighbours(cell, width):
        count += board[COLOUR, neighbour] == EMPTY
    return count


@inlined
def touches(board: np.ndarray, cell: int, head: int, width: int) -> bool:
    found = False
    for neighbour in neighbours(cell, width):
        found |= board[HEAD, neighbour] == head
    return found


@inlined
def chain_hash(board: np.ndarray, head: int) -> int:
    result, stone = 0, head
    for _ in range(board[STONES, head]):
        result ^= ZOBRIST[board[COLOUR, head], stone]
        stone = board[NEXT, stone]
    return result


@inlined
def _merge(board: np.ndarray, large: int, small: int, width: int) -> None:
    if board[STONES, large] < board[STONES, small]:
        large, small = small, large
    stone = small
    for _ in range(board[STONES, small]):
        for cell in neighbours(stone, width):
            if board[COLOUR, cell] == EMPTY:
                board[LIBERTIES, large] += not touches(board, cell, large, width)
        board[HEAD, stone] = large
        stone = board[NEXT, stone]
    board[NEXT, large], board[NEXT, small] = board[NEXT, small], board[NEXT, large]
    board[STONES, large] += board[STONES, small]


@inlined
def _remove(board: np.ndarray, head: int, width: int) -> int:
    change, stone = chain_hash(board, head), head
    for _ in range(board[STONES, head]):
        board[COLOUR, stone], board[HEAD, stone] = EMPTY, 0
        for chain in chains_beside(board, stone, width):
            if chain:
                board[LIBERTIES, chain] += 1
        stone = board[NEXT, stone]
    return change


@kernel
def place(board: np.ndarray, cell: int, colour: int, width: int) -> int:
    """Put a stone on an empty point, capture, and remove it if it is suicide. Returns the hash's change."""
    chains = chains_beside(board, cell, width)
    board[COLOUR, cell], board[HEAD, cell], board[NEXT, cell] = colour, cell, cell
    board[STONES, cell], board[LIBERTIES, cell] = 1, empty_beside(board, cell, width)
    board[HELD, cell] |= colour
    change = ZOBRIST[colour, cell]
    for chain in chains:
        if chain:
            board[LIBERTIES, chain] -= 1
            if board[COLOUR, chain] == colour:
                _merge(board, chain, wide(board[HEAD, cell]), width)
            elif board[LIBERTIES, chain] == 0:
                change ^= _remove(board, chain, width)
    if liberties(board, cell) == 0:
        change ^= _remove(board, wide(board[HEAD, cell]), width)
    return change


@inlined
def breathes(board: np.ndarray, cell: int, colour: int, width: int) -> bool:
    """Would a stone on this empty point have a liberty, once it has captured?"""
    for neighbour in neighbours(cell, width):
        other = board[COLOUR, neighbour]
        if other == EMPTY or (other != EDGE and (liberties(board, neighbour) > 1) == (other == colour)):
            return True
    return False


@kernel
def copy_board(target: np.ndarray, source: np.ndarray) -> None:
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@inlined
def two_liberties(board: np.ndarray, stone: int, width: int) -> tuple[int, int]:
    """The liberties of a chain that has one or two; a single one comes twice."""
    first, wanted = 0, liberties(board, stone)
    for _ in range(board[STONES, board[HEAD, stone]]):
        for cell in neighbours(stone, width):
            if board[COLOUR, cell] == EMPTY and cell != first:
                if first or wanted == 1:
                    return first or cell, cell
                first = cell
        stone = board[NEXT, stone]
    return first, first


@inlined
def liberties_after(board: np.ndarray, cell: int, colour: int, width: int, scratch: np.ndarray) -> int:
    """The liberties, counted up to 3, that a stone on this empty point would have."""
    chains = chains_beside(board, cell, width)
    for chain in chains:
        if chain and board[COLOUR, chain] == colour and board[LIBERTIES, chain] > 3:
            return 3
        if chain and board[COLOUR, chain] != colour and board[LIBERTIES, chain] == 1:
            copy_board(scratch, board)  # Captures are rare enough to play out.
            place(scratch, cell, colour, width)
            return min(liberties(scratch, cell), 3)
    first = second = 0
    for stone in (cell, *chains):
        for _ in range(1 if stone == cell else board[STONES, stone] * (board[COLOUR, stone] == colour)):
            for free in neighbours(stone, width):
                if board[COLOUR, free] == EMPTY and free not in (cell, first, second):
                    if second:
                        return 3
                    first, second = free, first
            stone = board[NEXT, stone]
    return int(first > 0) + int(second > 0)


@inlined
def is_eye(board: np.ndarray, cell: int, colour: int, width: int) -> bool:
    """Is this empty point surrounded by a single chain of this colour?"""
    head = max(board[HEAD, cell - 1], board[HEAD, cell + 1])
    for neighbour in neighbours(cell, width):
        if board[COLOUR, neighbour] != EDGE and board[HEAD, neighbour] != head:
            return False
    return board[COLOUR, head] == colour


@kernel
def find_area(board: np.ndarray, reach: np.ndarray, width: int) -> int:
    """Black's area minus White's. Fills int16 [cells] with the colours that each point reaches, as bits."""
    last = len(reach) - width - 1
    for cell in range(len(reach)):
        reach[cell] = board[COLOUR, cell] % EDGE
    changed = True
    while changed:
        changed = False
        # Sweeping both ways spreads a colour across any ordinary region in a round or two.
        for sweep in (range(width + 1, last + 1, 1), range(last, width, -1)):
            for cell in sweep:
                if board[COLOUR, cell] == EMPTY:
                    seen = reach[cell - width] | reach[cell - 1] | reach[cell + 1] | reach[cell + width]
                    changed |= seen != reach[cell]
                    reach[cell] = seen
    lead = 0
    for colours in reach:
        lead += int(colours == BLACK) - int(colours == WHITE)
    return lead
