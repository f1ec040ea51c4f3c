"""Budgets of time, and the rule that stops a search early."""

import math

import pytest
from helpers import play

from go_rl import load_game
from go_rl.agents.time_manager import NARROW_RESERVE, WIDE_RESERVE, Budget, Clock, StoppingRule, TimeManager

GO = load_game()


@pytest.mark.parametrize(
    ("limit", "clock", "seconds", "planned", "most"),
    [
        (None, None, math.inf, 1.96, 1.96),
        (0.5, None, math.inf, 0.345, 0.345),
        (60, None, 5, 4.96, 4.96),
        (None, Clock(15, 1), 0.2, 0.16, 0.16),
        (15, Clock(15, 1), math.inf, 2.364815, 4.729630),
        (14.5, Clock(15, 1), 1, 0.96, 0.96),
        (1, Clock(1, 1), math.inf, 0.35, 0.35),
        (600, Clock(600, 0), math.inf, 44.348148, 88.696296),
        (0, Clock(60, 0), math.inf, 0, 0),
    ],
)
def test_best_plans_for_all_of_its_seconds_and_for_a_share_of_a_clock(limit, clock, seconds, planned, most):
    manager = TimeManager(seconds, WIDE_RESERVE, 2.0 if seconds == math.inf else seconds, clock)
    assert manager.budget(GO.initial_state(), limit)[:2] == pytest.approx((planned, most), abs=1e-6)


@pytest.mark.parametrize("clock", [Clock(15, 1), Clock(1, 1), Clock(1, 0.05), Clock(60, 0)], ids=str)
@pytest.mark.parametrize("report", [float, math.floor, math.ceil, round])
@pytest.mark.parametrize("name", ["go", "tictactoe"])
@pytest.mark.parametrize("reserve", [WIDE_RESERVE, NARROW_RESERVE], ids=["best", "others"])
def test_the_longest_searches_never_use_up_the_clock(clock, report, name, reserve):
    """`report` is how the referee rounds the time that is left."""
    manager, state, left = TimeManager(reserve=reserve, clock=clock), play("", name), clock.seconds
    for _ in range(100):
        budget = manager.budget(state, report(left))
        assert 0 <= budget.planned <= budget.most and 0 <= budget.fixed <= budget.most
        left -= (budget.most if reserve == WIDE_RESERVE else budget.fixed) + 0.002
        assert left > 0
        left += clock.increment


@pytest.mark.parametrize("reserve", [WIDE_RESERVE, NARROW_RESERVE], ids=["best", "others"])
@pytest.mark.parametrize("limit", [0.001, 0.05, 1, 1000])
def test_without_a_clock_a_budget_is_within_both_limits(reserve, limit):
    assert max(TimeManager(reserve=reserve).budget(GO.initial_state(), limit)) < limit
    assert max(TimeManager(limit, reserve).budget(GO.initial_state(), 2000)) < limit


@pytest.mark.parametrize(
    ("speeds", "value", "earliest", "latest"),
    [({1: 1}, 0, 0, 0), ({1: 1, 2: 1}, 0.99, 0.1, 0.2), ({1: 9, 2: 1}, 0, 0.8, 1), ({1: 9, 2: 8}, 0, 3, 3)],
    ids=["forced", "decided", "settled", "close"],
)
def test_a_search_lasts_longest_where_the_choice_is_close(speeds, value, earliest, latest):
    """`speeds` holds each move's visits in a millisecond."""
    rule, checks = StoppingRule(Budget(planned=1.5, most=3, fixed=1), adaptive=True), 0
    for milliseconds in range(3001):
        spent = milliseconds / 1000
        if rule.is_due(spent):
            checks += 1
            if rule.should_stop(spent, {move: speed * milliseconds for move, speed in speeds.items()}, 1, value):
                break
    assert earliest <= spent <= latest
    assert checks <= 17  # Checking after every step would take time from the search.
