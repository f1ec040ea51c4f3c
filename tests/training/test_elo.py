import hashlib

import pytest
import torch
from helpers import WorkClock

from go_rl import load_game
from go_rl.training.report.elo import ANCHOR, EloRater


def test_the_anchor_never_changes():
    """A new one would move every rating, and old runs' curves could no longer be compared with new ones."""
    assert hashlib.sha256(ANCHOR.read_bytes()).hexdigest().startswith("fc85f59d")


def test_a_random_player_is_rated_near_zero_and_the_anchor_far_above(monkeypatch):
    monkeypatch.setattr("go_rl.agents.networks.SHIPPED", None)
    elo = EloRater(load_game("go:size=5"), torch.device("cpu"), seed=(0,))
    assert abs(elo.rate(elo.opponent(1.0))[0]) < 200
    assert elo.rate(elo.opponent(0.0))[0] > 600


def test_a_slow_rating_is_followed_by_a_long_wait_even_after_resuming(monkeypatch):
    game, clock = load_game("go:size=2"), WorkClock(monkeypatch)
    elo, resumed = (EloRater(game, torch.device("cpu"), seed=(0,)) for _ in range(2))
    assert elo.interval(60) == 60
    random = elo.opponent(1.0)
    elo.rate(random._replace(evaluator=clock.charging(random.evaluator, seconds=1)))
    resumed.load_state_dict(elo.state_dict())
    assert resumed.interval(60) == pytest.approx(20 * clock.now)
