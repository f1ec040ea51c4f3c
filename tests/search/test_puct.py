"""PUCT, first-play urgency and the lower confidence bound, against cases worked by hand."""

import numpy as np
import pytest
from bandit import FIRST, BanditSearch

from go_rl.search.config import PlayingConstants
from go_rl.search.forest import empty_forest
from go_rl.search.policies import puct_policy


def test_each_simulation_takes_the_move_with_the_highest_score():
    """A move scores Q + prior * sqrt(N) / (1 + n). Until it is visited, its Q is the root's mean minus 0.2.

    N   mean    move 0   move 1   move 2
    1   0        0.300    0.100    0
    2   0        0.354    0.224    0.083
    3   0        0.289    0.320    0.146
    4   0.075    0.333    0.600    0.275
    5   0.120    0.373    0.524    0.367
    6   0.150    0.408    0.484    0.440
    7   0.171    0.441    0.459    0.501
    """
    settings = {"rule": "puct", "simulations": 7, "exploration": 1, "first_play_reduction": 0.2}
    search = BanditSearch([0.5, 0.3, 0.2], [0, 0.3, -0.5], **settings)
    assert search.steps == [[0], [0], [1], [1], [1], [1], [2]]
    assert search.target == pytest.approx([2 / 7, 4 / 7, 1 / 7])
    assert (search.action, search.action_value) == (1, pytest.approx(0.3))


@pytest.mark.parametrize(
    ("c_puct", "reduction", "second_move"), [(1, 0.33, 1), (1, 0.35, 0), (2.1, 0.5, 0), (2.15, 0.5, 1)]
)
def test_first_play_urgency_is_the_parents_mean_minus_the_reduction(c_puct, reduction, second_move):
    """After one visit to move 0, the root's mean is (0.5 + 0.1) / 2 = 0.3.

    Move 0 scores 0.1 + c_puct * 0.6 * sqrt(2) / 2, and move 1 scores 0.3 - reduction + c_puct * 0.4 * sqrt(2).
    So move 1 is tried if reduction < 0.2 + 0.1414 * c_puct.
    """
    settings = {"rule": "puct", "simulations": 2, "exploration": c_puct, "first_play_reduction": reduction}
    assert BanditSearch([0.6, 0.4], [0.1, 0], value=0.5, **settings).steps == [[0], [second_move]]


@pytest.mark.parametrize(
    ("visits", "q", "chosen"),
    [
        ([100, 25], [0.3, 0.36], 1),  # 0.3 - 0.5 / 10 < 0.36 - 0.5 / 5
        ([100, 25], [0.3, 0.34], 0),  # 0.3 - 0.5 / 10 > 0.34 - 0.5 / 5
        ([96, 17], [0.3, 0.9], 1),
        ([96, 16], [0.3, 0.9], 0),  # A sixth of the most visits is too few.
    ],
)
def test_the_move_played_has_the_highest_lower_confidence_bound(visits, q, chosen):
    forest = empty_forest(trees=1, nodes_each=3, actions=2)
    forest.children[0], forest.visits[:] = [1, 2], [1 + sum(visits), *visits]
    forest.totals[1:] = -np.multiply(visits, q)[:, None]  # A child's totals are for the opponent.
    config = PlayingConstants(caution=0.5).search_config(sum(visits))
    (action,), (target,), (value,), _ = puct_policy(forest, FIRST, FIRST, config)
    assert (action, value) == (chosen, pytest.approx(q[chosen]))
    assert target == pytest.approx(np.divide(visits, sum(visits)))


@pytest.mark.parametrize(("weighting", "mean"), [(0, 0.1), (0.5, 0.1485), (1, 0.1939)])
def test_value_weighting_counts_the_poorer_move_for_less(weighting, mean):
    """The root's own estimate is 0.3. Its two moves get a visit each, with Q = 0.4 and -0.4, whose mean is 0.

    Their weights are sigmoid(±0.4 * 1.84) = 0.676 and 0.324, to the power of the weighting. With a power of 1, the
    root's mean is (0.3 + 2 * 0.4 * (0.676 - 0.324)) / 3.
    """
    settings = {"rule": "puct", "simulations": 2, "exploration": 10, "value_weighting": weighting}
    search = BanditSearch([0.5, 0.5], [0.4, -0.4], value=0.3, **settings)
    assert search.visits == [1, 1]
    assert search.search.forest.totals[0] / 3 == pytest.approx([mean] * 3, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "mean"),
    [
        ({}, (0.3 + 0.4 - 0.4) / 3),
        ({"doubt_weighting": 1}, (0.3 + 0.4 / 4 - 0.4 / 2) / 1.75),
        ({"doubt_weighting": 0.5}, (0.3 + 0.4 / 2 - 0.4 / 2**0.5) / (1.5 + 2**-0.5)),
        ({"own_weight": 0.5}, 0.5 * 0.3 / 2.5),
    ],
)
def test_an_evaluation_counts_inversely_to_the_error_that_the_network_expects(settings, mean):
    settings |= {"rule": "puct", "simulations": 2, "exploration": 100}
    search = BanditSearch([0.5, 0.5], [0.4, -0.4], value=0.3, doubts=np.log([4, 2]), **settings)
    assert search.visits == [1, 1]
    assert search.search.forest.totals[0] / 3 == pytest.approx([mean] * 3)


def test_of_two_equal_moves_the_doubtful_one_gets_more_visits():
    settings = {"rule": "puct", "simulations": 80, "first_play_reduction": 0, "doubt_weighting": 1}
    assert BanditSearch([0.5, 0.5], [0, 0], doubts=np.log([1, 3]), **settings).visits == pytest.approx([20, 60], abs=1)


@pytest.mark.parametrize(("temperature", "visits"), [(1, [54, 6]), (2, [45, 15])])
def test_policy_temperature_spreads_the_visits_of_equally_good_moves(temperature, visits):
    """The visits follow the priors' odds, which are 9 to 1, or their square root."""
    settings = {"rule": "puct", "simulations": 60, "first_play_reduction": 0, "policy_temperature": temperature}
    assert BanditSearch([0.9, 0.1], [0, 0], **settings).visits == pytest.approx(visits, abs=1)
