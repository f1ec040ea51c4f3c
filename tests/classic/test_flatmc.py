"""Flat Monte Carlo, and the exact odds that it loses."""

import pytest
from flatmc_odds import FlatMonteCarloOdds
from helpers import play

from go_rl import load_agent, load_game
from go_rl.classic.flatmc import SAFE_PLAYOUTS


@pytest.fixture(scope="module")
def odds():
    return FlatMonteCarloOdds(load_game("tictactoe"))


@pytest.mark.slow
def test_flatmc_loses_as_often_as_calculated(odds):
    agent, opponent = load_agent("flatmc:playouts=100", load_game("tictactoe"), seed=0), odds.worst_opponent(100, 1)
    losses = 0
    for _ in range(400):
        state = play("", "tictactoe")
        while not state.is_terminal:
            state = state.play((opponent, agent)[state.to_play].get_move(state))
        losses += state.winner == 0
    assert losses / 400 == pytest.approx(opponent.win_rate, abs=0.07)
    assert 0.2 < opponent.win_rate < 0.4


@pytest.mark.slow
def test_the_default_playouts_lose_under_one_game_in_a_million(odds):
    assert 0.5e-6 < odds.loss_rate(SAFE_PLAYOUTS) < 1e-6


@pytest.mark.parametrize(("name", "replies"), [("flatmc", "A2 B1 B3 C2"), ("flatmc:uniform=true", "A3 C1")])
def test_only_uniform_playouts_walk_into_the_fork(name, replies):
    state = play("A1 B2 C3", "tictactoe")
    assert state.game.vertex(load_agent(name, state.game, seed=0).get_move(state)) in replies


def test_flatmc_passes_to_win():
    state = play("B2 pass", "go:size=3,komi=0.5")
    assert load_agent("flatmc", state.game).get_move(state) == state.game.action("pass")
