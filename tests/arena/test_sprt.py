import json
import math

import numpy as np
import pytest

from go_rl import play_match, play_tournament
from go_rl.arena.runners import RunnerPool
from go_rl.arena.sprt import SequentialTest
from go_rl.common.errors import InputError

UNEVEN = {"game": "tictactoe", "opening": "random:1", "sprt": (0, 100)}


def run_to_the_end(rng, elo, bounds, decided_by_opening):
    """Some openings decide both games of their pair, one for each player."""
    test, share = SequentialTest(bounds), 1 / (1 + 10 ** (-elo / 400))
    chance = 0.5 + (share - 0.5) / (1 - decided_by_opening)
    while test.passed is None:
        test.add(0.5 if rng.random() < decided_by_opening else rng.binomial(2, chance) / 2)
    return test


@pytest.mark.parametrize("decided_by_opening", [0, 0.5])
@pytest.mark.parametrize("bounds", [(0, 100), (-50, 0)])
def test_each_kind_of_error_happens_about_once_in_twenty(bounds, decided_by_opening, rng):
    for elo, wrong in zip(bounds, (True, False), strict=True):
        tests = [run_to_the_end(rng, elo, bounds, decided_by_opening) for _ in range(400)]
        assert 0.01 < np.mean([test.passed == wrong for test in tests]) < 0.08


def test_it_takes_as_many_games_as_the_manual_says(rng):
    assert 240 < np.mean([2 * run_to_the_end(rng, 0, (0, 50), 0).pairs for _ in range(200)]) < 330


def test_the_ratio_is_close_to_that_of_independent_games():
    test, high = SequentialTest((0, 30)), 1 / (1 + 10 ** (-30 / 400))
    for share in [1] * 300 + [0.5] * 495 + [0] * 205:
        test.add(share)
    assert test.llr == pytest.approx(1095 * math.log(2 * high) + 905 * math.log(2 * (1 - high)), rel=0.03)


def test_a_few_equal_results_decide_nothing():
    for share in (0, 0.5, 1):
        test = SequentialTest((0, 50))
        for _ in range(4):
            test.add(share)
            assert test.passed is None


def test_a_match_stops_when_it_is_decided_either_way():
    won, lost = play_match("minimax", "random", **UNEVEN), play_match("random", "minimax", **UNEVEN)
    assert (won.summary()["sprt"]["passed"], lost.summary()["sprt"]["passed"]) == (True, False)
    assert 4 <= won.tally().games < 60 and 4 <= lost.tally().games < 60
    assert "minimax over its opponent is above +0" in str(won) and "random over its opponent is below +100" in str(lost)


def test_draws_count_half():
    results = play_match("a=alphabeta:depth=9", "b=alphabeta:depth=9", game="tictactoe", games=4, sprt=(-80, 80))
    assert results.tally().draws == 4 and results.summary()["sprt"]["llr"] == pytest.approx(0)


def test_the_order_in_which_games_end_changes_nothing(monkeypatch):
    expected, play = play_match("minimax", "random", games=60, **UNEVEN).summary(), RunnerPool.play
    monkeypatch.setattr(RunnerPool, "play", lambda self, schedule, entrants: play(self, schedule[::-1], entrants))
    assert play_match("minimax", "random", games=60, **UNEVEN).summary() == expected


def test_it_resumes_and_then_plays_no_more(tmp_path):
    assert "undecided" in str(play_match("minimax", "random", games=3, run=tmp_path, **UNEVEN))
    resumed = play_match("minimax", "random", run=tmp_path, **UNEVEN).summary()
    assert resumed == play_match("minimax", "random", **UNEVEN).summary()
    assert play_match("minimax", "random", run=tmp_path, **UNEVEN).summary() == resumed
    assert len(list(tmp_path.glob("games/*.sgf"))) == resumed["games"]
    assert play_match("random", "minimax", run=tmp_path, **UNEVEN).summary()["sprt"]["passed"] is False


def test_the_command_takes_a_negative_bound_and_stops_its_jobs(go_rl):
    code, out, _ = go_rl("match", "minimax", "random", "--game=tictactoe", "--sprt", -50, 50, "--jobs=2", "--json")
    summary = json.loads(out)
    assert code == 0 and summary["sprt"]["elo"] == [-50, 50] and summary["sprt"]["passed"] and summary["games"] < 60


@pytest.mark.parametrize("sprt", [(30, 0), (5, 5), (0, math.nan), (0, math.inf), 30, "05", ("0", "5"), (0, 1, 2)])
def test_bad_bounds_are_refused(sprt):
    with pytest.raises(InputError, match="a lower and a higher Elo"):
        play_match("random", "greedy", sprt=sprt)


def test_it_needs_two_agents():
    with pytest.raises(InputError, match="two agents, not 3"):
        play_tournament(["random", "greedy", "uct"], sprt=(0, 30))
