"""Alpha-beta search in negamax form: every value belongs to the player to move."""

import math
import time

import numpy as np

from go_rl.games import Batch
from go_rl.search.heuristics import Heuristic

_GUESS = 0.999  # Scales the heuristic, so that a sure win beats any guess.


def alphabeta(
    state: Batch, depth: int, heuristic: Heuristic, rng: np.random.Generator, deadline: float = math.inf
) -> tuple[float, int]:
    """The value and best action of one unfinished state, looking `depth` moves ahead. Ties fall at random.

    Past the deadline, on `time.monotonic`, it returns the best of the moves that it has searched in full.
    """

    def search(node: Batch, depth: int, alpha: float, beta: float) -> tuple[float, int]:
        actions = rng.permutation(np.flatnonzero(node.legal_mask()[0]))
        children = node.take(np.zeros_like(actions))
        children.advance(actions)
        # One batch gives the last ply its values, and every other ply its order.
        done, guesses = children.done, -_GUESS * heuristic(children)
        if done.any():
            guesses = np.where(done, -np.sign(children.scores()) * children.signs(), guesses)
        order = np.argsort(-guesses, kind="stable")
        if depth == 1 or time.monotonic() > deadline:
            return float(guesses[order[0]]), int(actions[order[0]])
        best_value, best = -math.inf, order[0]
        for child in order:
            if done[child]:
                value = float(guesses[child])
            else:
                value = -search(children.take([child]), depth - 1, -beta, -max(alpha, best_value))[0]
            if time.monotonic() > deadline:
                break
            if value > best_value:
                best_value, best = value, child
            if best_value >= beta:
                break
        return best_value, int(actions[best])

    return search(state, depth, -1.0, 1.0)
