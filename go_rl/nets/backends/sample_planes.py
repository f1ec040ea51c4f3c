"""Input planes from a few quick games. They set the ranges of int8 activations, and test every conversion."""

import math

import numpy as np

from go_rl.games import Game
from go_rl.games.base import NO_ACTION, Encoder
from go_rl.search.evaluator import Evaluator

SAMPLE_COUNT = 128
_GAMES = 8
_MOST_ROUNDS = 100  # On a large board, several moves are drawn from each evaluation.


def sample_planes(game: Game, encoder: Encoder, evaluator: Evaluator | None = None) -> np.ndarray:
    """[SAMPLE_COUNT, P, S, S], one game after another. Moves follow the evaluator's policy, or else are random."""
    rng, batch, seen = np.random.default_rng(0), game.batch(_GAMES), []
    moves = math.ceil(1.2 * game.size**2)
    for _ in range(min(max(moves, SAMPLE_COUNT // _GAMES), _MOST_ROUNDS)):
        seen.append(encoder.encode(batch, batch.legal_mask()))
        logits = evaluator(seen[-1]).logits if evaluator else 0
        for _ in range(math.ceil(moves / _MOST_ROUNDS)):
            allowed = batch.sensible_mask(batch.legal_mask())
            actions = np.where(allowed, logits + rng.gumbel(size=allowed.shape), -np.inf).argmax(axis=1)
            batch.advance(np.where(batch.done, NO_ACTION, actions))
        batch.reset(batch.done)
    by_game = np.concatenate(np.stack(seen, axis=1))
    planes = by_game[np.linspace(0, len(by_game) - 1, SAMPLE_COUNT).astype(int)]
    for row, komi in enumerate((-32.0, 32.0)):  # the extremes of the komi plane
        start = game.start(komi).as_batch()
        planes[row] = encoder.encode(start, start.legal_mask())[0]
    return planes
