"""The cache of evaluations."""

import numpy as np
import pytest
from helpers import play

from go_rl import load_game
from go_rl.games.base import PLANE_UNIT
from go_rl.search.cache import CachedEvaluator
from go_rl.search.evaluator import Evaluation


@pytest.mark.parametrize("capacity", [1, 3, 50_000])
def test_the_cache_answers_as_its_evaluator_does_and_asks_again_only_when_full(capacity, rng):
    asked = []

    def evaluate(planes):
        asked.extend(planes.ravel().tolist())
        return Evaluation.unpack(planes.repeat(4, axis=1).astype(np.float32))

    cached = CachedEvaluator(evaluate, capacity)
    for _ in range(30):
        rows = rng.permutation(8)[:4].astype(np.int8)
        assert cached(rows[:, None]).values.tolist() == rows.tolist()
    assert (sorted(asked) == list(range(8))) == (capacity > 8)


def test_the_cache_tells_apart_planes_that_differ_in_one_entry():
    planes = PLANE_UNIT * np.eye(24 * 81, dtype=np.int8)
    cached = CachedEvaluator(lambda rows: Evaluation.unpack(rows.argmax(axis=1)[:, None].repeat(4, axis=1)))
    for row in range(len(planes)):
        assert cached(planes[[row]]).values[0] == row


@pytest.mark.parametrize("capacity", [1000, 1024])
def test_the_cache_uses_all_of_its_slots(capacity, rng):
    asked = []

    def evaluate(planes):
        asked.append(len(planes))
        return Evaluation.unpack(np.zeros((len(planes), 4), np.float32))

    cached, planes = CachedEvaluator(evaluate, capacity), PLANE_UNIT * rng.integers(2, size=(20_000, 64), dtype=np.int8)
    cached(planes)
    cached(planes)
    assert asked == [20_000, 20_000 - capacity]


def test_the_order_of_the_moves_need_not_matter_but_the_position_does():
    encoder, asked = load_game().default_encoder, []

    def evaluate(planes):
        asked.append(len(planes))
        return Evaluation.unpack(np.full((len(planes), 4), len(asked), np.float32))

    cached = CachedEvaluator(evaluate, ignored=encoder.history)
    batches = [play(moves).as_batch() for moves in ("C3 G7 E5 D6", "E5 D6 C3 G7", "E5 D6 C3 G6", "C3 G7 E5 D6 pass")]
    assert [cached(encoder.encode(each, each.legal_mask())).values[0] for each in batches] == [1, 1, 2, 3]
