"""Flat Monte Carlo: the same number of random playouts after each legal move, and no tree."""

import contextlib

import numpy as np

from go_rl.agents.base import TimedAgent, require_unfinished
from go_rl.games import State
from go_rl.search.timer import OutOfTime, Timer

POINTS = (0, 5, 6)  # for a loss, a draw and a win: valuing a draw so highly, it needs fewer playouts to stop losing
SAFE_PLAYOUTS = 6300  # the fewest hundreds at which it loses under one game of tic-tac-toe in a million
_AT_ONCE = 4096


class FlatMonteCarloAgent(TimedAgent):
    def __init__(self, playouts: int, uniform: bool, rng: np.random.Generator) -> None:
        self._playouts, self._uniform, self._rng = playouts, uniform, rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        timer, root = Timer(self._deadline(time_limit)), state.as_batch()
        legal = root.legal_mask()
        if not self._uniform and (winning := root.winning_mask(legal)).any():
            return int(self._rng.choice(np.flatnonzero(winning)))
        actions = self._rng.permutation(np.flatnonzero(legal))  # Ties go to the first.
        children = root.take(np.zeros_like(actions))
        children.advance(actions)
        counts = np.zeros((len(actions), 3), np.int64)  # losses, draws and wins
        with contextlib.suppress(OutOfTime):
            # The moves take turns, so they have had equal shares whenever time runs out.
            for portion in timer.portions(self._playouts * len(actions) if len(actions) > 1 else 0, _AT_ONCE):
                moves = np.arange(portion.start, portion.stop) % len(actions)
                playouts = children.take(moves)
                playouts.play_out(self._rng, take_wins=not self._uniform)
                np.add.at(counts, (moves, 1 + np.sign(playouts.payoffs() * root.signs()).astype(int)), 1)
        return int(actions[np.argmax(counts @ POINTS / counts.sum(axis=1).clip(1))])
