"""Filling the neutral points (dame) of a game that stopped before them, as professionals' records do.

That takes liberties away, so a player must often add a stone inside its own territory, and loses a point.
A `board` is as in `chain_kernels`, and moves are its cells.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from go_rl.games.go.chain_kernels import BLACK, COLOUR, EMPTY, HEAD, LIBERTIES, WHITE, empty_board, opponent, place
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.life_playouts import board_of
from go_rl.games.go.counting.regions import border, chains

_MOST_NEUTRAL = 0.2  # of the board. With more, borders are still open.


def with_dame_filled(now: Count, player: int) -> Count:
    """The count once the players, from this one on, have filled them. A game that is far from over stays as it is."""
    if np.mean(now.area == 0) > _MOST_NEUTRAL:
        return now
    in_seki, seen, passes = judge(now.stones).unfilled, {now.stones.tobytes()}, 0
    while passes < 2 and len(seen) < len(now.stones):
        after = _next_move(now, player, neutral=(now.area == 0) & ~in_seki)
        if after is None or after.stones.tobytes() in seen:  # A ko is not taken back.
            passes += 1
        else:
            now, passes = after, 0
            seen.add(now.stones.tobytes())
        player = 1 - player
    return now


def _next_move(now: Count, player: int, neutral: np.ndarray) -> Count | None:
    """The count after a move that saves living stones, or else after a safe one on the bool [S * S] `neutral`."""
    board, (_, cells) = board_of(now.stones), empty_board(math.isqrt(len(now.stones)))
    colour, sign = player + 1, 1 - 2 * player
    # Only dead stones could capture the chains inside its area, and that would be in vain.
    outer = [chain for chain in chains(now.living) if (now.area[border(chain, now.stones)] != sign).any()]
    own = [cells[stone] for chain in outer for stone in chain if now.living[stone] == sign]
    in_danger, others = _in_danger(board, own), cells[now.living == -sign]

    def in_danger_after(cell: int) -> float:
        after = _played(board, cell, colour)
        # A ko's stone may be captured. A living group would fall only because the reading has missed its defence.
        if after[COLOUR, cell] == EMPTY or (after[COLOUR, others] == EMPTY).sum() > 1:
            return math.inf
        return len(_in_danger(after, [*own, cell]))

    dame = cells[neutral & (now.stones == 0)].tolist()
    defences = sorted(_defences(board, in_danger) - set(cells[now.area == -sign].tolist()))
    best = min(defences, key=lambda cell: (in_danger_after(cell), cell not in dame), default=None)
    if best is None or in_danger_after(best) >= len(in_danger):
        best = next((cell for cell in dame if in_danger_after(cell) <= len(in_danger)), None)
    return None if best is None else _counted(now, _played(board, best, colour)[COLOUR, cells])


def _counted(now: Count, colours: np.ndarray) -> Count:
    """Stones keep their status. Judged again, a group would die wherever the reading has missed a defence."""
    stones = (colours == BLACK).astype(np.int8) - (colours == WHITE)
    dead, captured = np.zeros_like(now.dead), now.stones[stones == 0]
    for chain in chains(stones):
        dead[chain] = now.dead[chain].all()
    captures = now.captures[0] + int((captured < 0).sum()), now.captures[1] + int((captured > 0).sum())
    return replace(now, stones=stones, dead=dead, captures=captures)


def _in_danger(board: np.ndarray, stones: list[int]) -> list[int]:
    """Those of one colour's stones that are in atari, or where an atari would win some of them."""
    safe = [stone for stone in stones if board[LIBERTIES, board[HEAD, stone]] > 1]

    def wins(cell: int) -> bool:
        colour = board[COLOUR, stones[0]].item()
        after = _played(board, cell, opponent(colour))
        replies = (_played(after, reply, colour) for reply in _defences(after, _short_of(after, safe, 1)))
        return after[COLOUR, cell] != EMPTY and all(_short_of(reply, safe, 1) for reply in replies)

    heads = set(board[HEAD, _short_of(board, safe, 2)].tolist())
    lost = {head for head in heads if any(map(wins, _liberties(board, [head])))}
    return [stone for stone in stones if stone not in safe or board[HEAD, stone] in lost]


def _defences(board: np.ndarray, stones: list[int]) -> set[int]:
    """The liberties of these stones' chains, and of the other chains beside them that have two at most."""
    neighbours = [cell for cell in _beside(board, stones) if board[HEAD, cell]]
    return _liberties(board, [*stones, *_short_of(board, neighbours, 2)])


def _played(board: np.ndarray, cell: int, colour: int) -> np.ndarray:
    after = board.copy()
    place(after, cell, colour, math.isqrt(board.shape[1]))
    return after


def _short_of(board: np.ndarray, stones: list[int], liberties: int) -> list[int]:
    """Those of these stones that have at most so many liberties, or have been captured."""
    return [stone for stone in stones if board[LIBERTIES, board[HEAD, stone]] <= liberties]


def _liberties(board: np.ndarray, stones: Iterable[int]) -> set[int]:
    return {cell for cell in _beside(board, stones) if board[COLOUR, cell] == EMPTY}


def _beside(board: np.ndarray, stones: Iterable[int]) -> list[int]:
    """The neighbours of every stone in these stones' chains."""
    members, width = np.flatnonzero(np.isin(board[HEAD], board[HEAD, list(stones)])), math.isqrt(board.shape[1])
    return (members[:, None] + np.array([-width, -1, 1, width])).ravel().tolist()
