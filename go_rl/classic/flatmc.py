"""Flat Monte Carlo (Abramson, 1990): the same number of random playouts after each legal move, and no tree."""

import contextlib

import numpy as np

from go_rl.classic.deadline import Deadline, OutOfTime
from go_rl.classic.lookahead import after
from go_rl.games import Batch
from go_rl.games.playouts import play_out

POINTS = (0, 5, 6)  # for a loss, a draw and a win. With draws valued so highly, fewer playouts suffice to avoid losses.
SAFE_PLAYOUTS = 6300  # the fewest, in hundreds, with which it loses under one game of tic-tac-toe in a million
_BATCH_SIZE = 4096


def flat_monte_carlo(root: Batch, playouts: int, uniform: bool, deadline: Deadline, rng: np.random.Generator) -> int:
    """The best action in one unfinished state. Unless `uniform`, every player takes an immediate win.

    A uniform opponent often misses the win after its own fork, so any number of uniform playouts can walk into one.
    """
    legal = root.legal_mask()
    if not uniform and (winning := root.winning_mask(legal)).any():
        return int(rng.choice(np.flatnonzero(winning)))
    actions = rng.permutation(np.flatnonzero(legal))  # Ties go to the first.
    children = after(root, actions)
    counts = np.zeros((len(actions), 3), np.int64)  # losses, draws and wins
    with contextlib.suppress(OutOfTime):
        # Playouts cycle through the moves, so each has had an equal share whenever time runs out.
        for part in deadline.batches(playouts * len(actions) if len(actions) > 1 else 0, _BATCH_SIZE):
            moves = np.arange(part.start, part.stop) % len(actions)
            games = children.take(moves)
            play_out(games, rng, take_wins=not uniform)
            np.add.at(counts, (moves, 1 + np.sign(games.outcomes() * root.signs()).astype(int)), 1)
    return int(actions[np.argmax(counts @ POINTS / counts.sum(axis=1).clip(1))])
