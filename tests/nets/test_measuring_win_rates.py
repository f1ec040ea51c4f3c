"""scripts/measure_win_rates.py, whose results and win rates must all be for the player to move."""

import runpy
import subprocess

import numpy as np
import pytest
from helpers import ROOT, play

from go_rl.agents.networks import SHIPPED_SMALL
from go_rl.training.supervised import PACKAGED_GAMES


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(ROOT / "scripts/measure_win_rates.py"))


def test_a_trained_network_beats_a_coin(script):
    states, results = script["draw_positions"](PACKAGED_GAMES, 300, np.random.default_rng(0))
    errors = (script["network_win_rates"](SHIPPED_SMALL, states) - results) ** 2
    for player in (0, 1):
        assert errors[[state.to_play == player for state in states]].mean() < 0.25


def test_katagos_answers_for_white_are_turned_to_the_player_to_move(script, monkeypatch):
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "whiteWin 0.7\nwhiteLoss 0.1\n\n" * 2)
    assert script["katago_win_rates"]("katago", [play("E5"), play("E5 C3")]) == pytest.approx([0.8, 0.2])
