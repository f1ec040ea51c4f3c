"""Gumbel search (Danihelka et al., 2022) against cases worked by hand."""

import numpy as np
import pytest
from bandit import BanditSearch

from go_rl.search.evaluator import Evaluation
from go_rl.search.q_transforms import completed_q

PRIORS, Q = [0.4, 0.3, 0.15, 0.1, 0.05], [-0.2, 0.1, 0.3, 0.9, 0.2]


@pytest.mark.parametrize(
    ("moves", "candidates", "budget", "rounds", "visits"),
    [
        # There are ceil(log2(candidates)) phases. A phase of m candidates has max(1, budget // (phases * m)) rounds.
        (20, 4, 8, [4, 2, 2], [3, 3, 1, 1]),  # 8 // 8 = 1 round of four, then 8 // 4 = 2 rounds of two
        (20, 4, 32, [4] * 4 + [2] * 8, [12, 12, 4, 4]),  # 32 // 8 = 4, then 32 // 4 = 8
        (20, 6, 11, [6, 3, 2], [3, 3, 2, 1, 1, 1]),  # the default: three phases of one round
        (20, 8, 24, [8] + [4] * 2 + [2] * 4, [7, 7, 3, 3, 1, 1, 1, 1]),  # 24 // 24, 24 // 12, 24 // 6
        (20, 16, 32, [16, 8, 4, 4], [4] * 4 + [2] * 4 + [1] * 8),  # The budget ends before a phase of two.
        # 200 // 64 = 3, 200 // 32 = 6, 200 // 16 = 12 and 200 // 8 = 25. The last two share the 6 visits left over.
        (20, 16, 200, [16] * 3 + [8] * 6 + [4] * 12 + [2] * 28, [49] * 2 + [21] * 2 + [9] * 4 + [3] * 8),
        (20, 2, 6, [2, 2, 2], [3, 3]),
        (20, 1, 5, [1] * 5, [5]),
        (20, 8, 3, [3], [1, 1, 1]),  # fewer simulations than candidates
        (4, 16, 8, [4, 2, 2], [3, 3, 1, 1]),  # fewer moves than candidates
    ],
)
def test_sequential_halving_evaluates_each_round_together(moves, candidates, budget, rounds, visits):
    """Both the prior and Q fall from each move to the next, so the first moves stay."""
    priors, q = np.linspace(2, 1, moves), np.linspace(0.5, -0.5, moves)
    search = BanditSearch(priors, q, candidates=candidates, simulations=budget)
    assert search.steps == [list(range(count)) for count in rounds]
    assert search.visits == visits + [0] * (moves - len(visits))


@pytest.mark.parametrize(("budget", "odds"), [(2, 2.773), (20, 3.320), (100, 7.389)])
def test_the_target_trusts_q_more_as_the_visits_grow(budget, odds):
    """The priors are equal, and Q differs by 0.2. At 1, 10 and 50 visits each, that is 1.02, 1.2 and 2 logits."""
    better, worse = BanditSearch([0.5, 0.5], [0.1, -0.1], candidates=2, simulations=budget, value_scale=0.1).target
    assert better / worse == pytest.approx(odds, abs=1e-3)


@pytest.mark.parametrize(("move_noise", "action"), [(1.0, 2), (0.4, 0)])
def test_noise_picks_the_candidates_but_may_count_for_less_among_them(move_noise, action):
    """Move 2 is 1.79 logits behind move 0, and has 3 of noise."""
    settings = {"candidates": 2, "simulations": 4, "move_noise": move_noise}
    search = BanditSearch([0.6, 0.3, 0.1], [0, 0, 0], noise=np.array([0, 0, 3.0]), **settings)
    assert (search.visits, search.action) == ([2, 0, 2], action)


def test_completed_q_gives_unvisited_moves_the_mixed_value():
    q, visits = np.array([[0.6, -0.2, 0], [0, 0, 0]]), np.array([[3, 1, 0], [0, 0, 0]])
    completed = completed_q(q, visits, np.array([[0.2, 0.6, 0.2]] * 2), estimates=np.array([0.5, -0.3]))
    # The visited moves' mean is (0.2 * 0.6 - 0.6 * 0.2) / 0.8 = 0, so the mixed value is (0.5 + 4 * 0) / 5.
    assert completed[0] == pytest.approx([0.6, -0.2, 0.1])
    assert completed[1] == pytest.approx([-0.3] * 3)


@pytest.mark.parametrize(("noise", "winner"), [(0, 2), (1, 1)])
def test_the_move_includes_the_noise_and_the_target_does_not(noise, winner):
    """With no noise on move 1:

    logit + noise            -0.92  -1.20  -1.40  -3.30  -2.00   Move 3, though best, is not among the four sampled.
    + 0.1 * (50 + 1) * Q     -1.94  -0.69   0.13         -0.98   Moves 1 and 2 get two more visits each.
    + 0.1 * (50 + 3) * Q            -0.67   0.19                 Move 2 wins. With a noise of 1, move 1 has 0.33.
    """
    search = BanditSearch(PRIORS, Q, 0.4, [0, noise, 0.5, -1, 1], candidates=4, simulations=8, value_scale=0.1)
    assert search.steps == [[0, 1, 2, 4], [1, 2], [1, 2]]
    assert (search.action, search.action_value) == (winner, pytest.approx(Q[winner]))

    visited_mean = (0.4 * -0.2 + 0.3 * 0.1 + 0.15 * 0.3 + 0.05 * 0.2) / 0.9
    mixed_value = (0.4 + 8 * visited_mean) / (1 + 8)
    weights = PRIORS * np.exp(5.3 * np.array([-0.2, 0.1, 0.3, mixed_value, 0.2]))
    assert search.target == pytest.approx(weights / weights.sum(), rel=1e-5)


def test_a_dropped_candidate_is_not_played_even_if_it_scores_best_in_the_end():
    """After 1 visit, move 2 has 0.1 * 51 * 0.5 = 2.55, below the others' noise. After 3 it would have 2.65."""
    search = BanditSearch(
        [1] * 4, [0, 0, 0.5, 0], noise=[2.6, 2.58, 0, 0], candidates=4, simulations=8, value_scale=0.1
    )
    assert (search.visits, search.action, search.target.argmax()) == ([3, 3, 1, 1], 0, 2)


@pytest.mark.parametrize(("moves", "budget", "visits"), [(6, 16, [6, 5]), (6, 23, [9, 8]), (8, 31, [11, 10])])
def test_a_move_that_the_last_visit_refutes_is_not_played(moves, budget, visits):
    class Refuted(BanditSearch):
        def evaluate(self, planes):
            logits, values, *_ = super().evaluate(planes)
            is_last = self.search.forest.visits[0] == budget
            return Evaluation(logits, *[-values if is_last else values] * 2, 0 * values)

    q, settings = [0.5, 0.45] + [0] * (moves - 2), {"candidates": moves, "simulations": budget}
    assert BanditSearch([1] * moves, q, **settings).action == 0
    search = Refuted([1] * moves, q, **settings)
    assert (search.visits[:2], search.action) == (visits, 1)
