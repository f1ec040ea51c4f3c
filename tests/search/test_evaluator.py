"""The wrappers of an evaluator."""

import numpy as np
from helpers import play

from go_rl import load_game
from go_rl.games.base import PLANE_UNIT
from go_rl.games.go.planes import LAST_MOVES
from go_rl.search.evaluator import Evaluation, in_batches, in_random_symmetry


def test_a_random_symmetry_is_undone(rng):
    def names_the_last_move(planes):
        logits = np.pad(planes[:, LAST_MOVES].reshape(-1, 81) / PLANE_UNIT, ((0, 0), (0, 1)))
        return Evaluation(logits, *np.zeros((3, 1)))

    batch, evaluator = play("B1").as_batch(), in_random_symmetry(names_the_last_move, load_game(), rng)
    assert {
        evaluator(batch.game.default_encoder.encode(batch, batch.legal_mask())).logits.argmax() for _ in range(40)
    } == {1}


def test_a_large_batch_is_evaluated_in_parts():
    sizes, planes = [], np.arange(7, dtype=np.int8)[:, None]

    def evaluate(part):
        sizes.append(len(part))
        return Evaluation.unpack(part.repeat(4, axis=1))

    assert in_batches(evaluate, 3)(planes).values.tolist() == list(range(7))
    assert sizes == [3, 3, 1]
