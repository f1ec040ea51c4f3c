"""Filling the neutral points (dame) of a game that stopped before them, as professionals' records do.

That takes liberties away, so a player must often add a stone inside its own territory, and loses a point. Those moves
are found by reading out captures. A `board` is as in `chain_kernels`, and moves are its cells.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from go_rl.games.base import State
from go_rl.games.go.chain_kernels import COLOUR, EMPTY, HEAD, LIBERTIES, opponent, place
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.regions import border, chains
from go_rl.games.go.game import captures_of, go_batch

_LEAST_SETTLED = 0.8  # Near the end of a game, the playouts' mean ownership is at least this far from 0.
_MOST_CAPTURED = 1  # living stones
_DEPTH = 5  # the most moves by the attacker


def count_with_dame_filled(state: State, now: Count, urgency: Callable[[State], np.ndarray]) -> Count:
    """`now` is the state's own count, which stands if the game is over, far from over, or under Tromp-Taylor rules.

    `urgency` gives float [S * S], for the player to move. The order matters, since one player's neutral point can
    force a connection that the other would have been spared by taking it.
    """
    passes = 0
    if state.is_terminal or not state.game.removes_dead_stones:
        return now
    judgement = judge(now.stones)
    if np.abs(judgement.ownership).mean() < _LEAST_SETTLED:
        return now
    for _ in range(state.board.size):
        action = _next_move(state, now, (now.area == 0) & ~judgement.unfilled, urgency(state))
        passes = passes + 1 if action is None else 0
        if passes == 2:
            break
        state = state.game.give_turn(state, 1 - state.to_play) if action is None else state.play(action)
        # Stones keep their status. Judged again, a group would die wherever the reading has missed a defence.
        stones = state.board.ravel()
        dead = np.zeros_like(now.dead)
        for chain in chains(stones):
            dead[chain] = now.dead[chain].all()
        now = replace(now, stones=stones, dead=dead, captures=captures_of(state))
    return now


def _next_move(state: State, now: Count, neutral: np.ndarray, urgency: np.ndarray) -> int | None:
    """A move that saves some of the mover's living stones, or else a safe one of the bool [S * S] `neutral` points."""
    batch, sign = go_batch(state), 1 - 2 * state.to_play
    (board,), *_ = batch.arrays
    reader, own = _Reader(batch.width, state.to_play + 1), batch.cells[_outer_stones(now, sign)].tolist()
    others = batch.cells[now.living == -sign]
    legal = np.flatnonzero(batch.legal_mask()[0, :-1] & (now.area != -sign))
    actions = legal[np.argsort(-urgency[legal], kind="stable")]

    def in_danger_after(action: int) -> int:
        cell = int(batch.cells[action])
        following = reader.played(board, cell, reader.defender)
        # A group that is judged alive falls only because the reading has missed its defence. A ko's stone may fall.
        if following is None or (following[COLOUR, others] == EMPTY).sum() > _MOST_CAPTURED:
            return state.board.size
        return len(reader.endangered(following, [*own, cell]))

    endangered = reader.endangered(board, own)
    if defences := actions[np.isin(batch.cells[actions], list(reader.defences(board, endangered)))].tolist():
        best = min(defences, key=lambda action: (in_danger_after(action), not neutral[action]))
        if in_danger_after(best) < len(endangered):
            return best
    dame = actions[neutral[actions]].tolist()
    return next((action for action in dame if in_danger_after(action) <= len(endangered)), None)


def _outer_stones(now: Count, sign: int) -> list[int]:
    """One colour's living chains at the edge of its area. Only dead stones could capture the others, in vain."""
    outer = (chain for chain in chains(now.living) if (now.area[border(chain, now.stones)] != sign).any())
    return [stone for chain in outer for stone in chain if now.living[stone] == sign]


class _Reader:
    """Reads sequences of ataris against one colour. The attacker wins every ko."""

    def __init__(self, width: int, defender: int) -> None:
        self.width, self.defender, self.attacker = width, defender, opponent(defender)

    def played(self, board: np.ndarray, cell: int, colour: int) -> np.ndarray | None:
        """None for a suicide."""
        after = board.copy()
        place(after, cell, colour, self.width)
        return after if after[COLOUR, cell] == colour else None

    def endangered(self, board: np.ndarray, stones: list[int]) -> list[int]:
        """Those of the defender's stones whose chain the attacker can start from, to capture one of them."""
        heads = set(board[HEAD, stones].tolist())
        safe = [head for head in heads if board[LIBERTIES, head] > 1]
        lost = {head for head in heads if self._captures(board, [head], safe, _DEPTH)}
        return [stone for stone in stones if board[HEAD, stone] in lost]

    def defences(self, board: np.ndarray, stones: list[int]) -> set[int]:
        """The liberties of these stones' chains, and of the attacker's chains beside them that have few."""
        beside = self._beside(board, stones)
        short = beside[(board[COLOUR, beside] == self.attacker) & (board[LIBERTIES, board[HEAD, beside]] <= 2)]
        return self._liberties(board, stones) | self._liberties(board, short)

    def _captures(self, board: np.ndarray, targets: list[int], others: list[int], depth: int) -> bool:
        """Can the attacker, moving first, capture a target, or one of the `others` that comes into atari on the way?"""
        if self._with_liberties(board, targets, 1):
            return True
        for cell in self._liberties(board, self._with_liberties(board, targets, 2)) if depth else ():
            if (after := self.played(board, cell, self.attacker)) is None:
                continue
            chased = list({*targets, *self._with_liberties(after, others, 1)})
            if all(self._captures(reply, chased, others, depth - 1) for reply in self._replies(after, chased)):
                return True
        return False

    def _replies(self, board: np.ndarray, targets: list[int]) -> Iterator[np.ndarray]:
        for cell in self.defences(board, self._with_liberties(board, targets, 1)):
            if (after := self.played(board, cell, self.defender)) is not None:
                yield after

    def _with_liberties(self, board: np.ndarray, stones: list[int], number: int) -> list[int]:
        return [stone for stone in stones if board[LIBERTIES, board[HEAD, stone]] == number]

    def _liberties(self, board: np.ndarray, stones: Iterable[int]) -> set[int]:
        beside = self._beside(board, stones)
        return set(beside[board[COLOUR, beside] == EMPTY].tolist())

    def _beside(self, board: np.ndarray, stones: Iterable[int]) -> np.ndarray:
        """int [n]: the neighbours of every stone in these stones' chains."""
        chains = np.flatnonzero((board[HEAD] == board[HEAD, list(stones), None]).any(axis=0))
        return (chains[:, None] + [-self.width, -1, 1, self.width]).ravel()
