"""Several threads in one tree."""

import itertools
import threading
import time
import zlib

import numpy as np
import pytest
from helpers import as_network, play

from go_rl.agents.neural import PuctAgent
from go_rl.games.base import PLANE_UNIT
from go_rl.search.cache import CachedEvaluator
from go_rl.search.evaluator import Evaluation
from go_rl.search.forest import NONE, VALUE

START = play("B2", "go:size=4")


def stone_values(planes):
    """float [B]: a value that differs between positions, but not between symmetries or orders of moves."""
    return np.array([zlib.crc32(each[:9].sum(axis=(1, 2), dtype=int).tobytes()) / 2**32 - 0.5 for each in planes])


def slow_evaluator(planes):
    time.sleep(0.0002)
    return Evaluation(np.zeros((len(planes), 17), np.float32), *[stone_values(planes).astype(np.float32)] * 3)


def agent(evaluator, rng, threads=3):
    return PuctAgent(START.game, as_network(evaluator, START.game), 1, rng, threads=threads)


def test_the_tree_is_whole_at_every_pause_and_each_node_has_its_own_evaluation(rng):
    for search in agent(slow_evaluator, rng)._search(START, 1500, np.inf):
        assert not search.forest.in_flight.any()
        assert sum(search.move_visits().values()) == search.visits - 1
    forest, states = search.forest, {0: START}
    assert search.visits == 1501
    for parent in range(forest.sizes[0]):
        for action in np.flatnonzero(forest.children[parent] != NONE):
            child = forest.children[parent, action]
            state = states[child] = states[parent].play(action)
            if not state.is_terminal:
                (expected,) = stone_values((state.observe()[None] * PLANE_UNIT).astype(np.int8))
                assert forest.estimates[child, VALUE] == pytest.approx(expected)


def test_the_network_runs_in_several_threads_at_once(rng):
    meeting, met = threading.Barrier(2), []

    def evaluate(planes):
        if not met:
            try:
                met.append(meeting.wait(0.002))
            except threading.BrokenBarrierError:
                meeting.reset()
        return slow_evaluator(planes)

    assert any(met for _ in agent(evaluate, rng, threads=2).analyse(START, visits=5000))


@pytest.mark.parametrize("failing_call", [0, 1, 2, 3, 20])
def test_an_error_in_any_thread_is_raised_and_the_agent_still_works(failing_call, rng):
    calls, before = itertools.count(), threading.active_count()

    def evaluate(planes):
        if next(calls) == failing_call:
            raise ZeroDivisionError
        return slow_evaluator(planes)

    failing = agent(evaluate, rng)
    with pytest.raises(ZeroDivisionError):
        list(failing.analyse(START, visits=200))
    assert threading.active_count() <= before
    assert [*failing.analyse(START, visits=50)][-1].visits == 50


def test_a_cached_evaluation_survives_another_batch_that_takes_its_slot():
    first, second, third = np.arange(3, dtype=np.int8).reshape(3, 1, 1, 1, 1)

    def evaluate(planes):
        if planes.item() == 1:
            cache(third)
        return Evaluation.unpack(planes.reshape(1, 1).repeat(4, axis=1).astype(np.float32))

    cache = CachedEvaluator(evaluate, capacity=1)
    cache(first)
    assert cache(np.concatenate([first, second])).values.tolist() == [0, 1]
