"""That the benchmarks run and are fair. No speed is tested."""

import re
import shlex
import sys

import pytest
from helpers import play

from go_rl.agents.networks import SHIPPED_SMALL
from go_rl.api import read_records
from go_rl.benchmarks import counting, learning, rules, search, timing, win_rates
from go_rl.common.errors import InputError
from go_rl.nets.network import NetworkConfig
from go_rl.training.data.records import PACKAGED_GAMES

# Black has three columns of five and White two, and the white stone on A3 is dead.
COUNTED = "(;SZ[5]RU[Chinese]KM[0.5]RE[{}]AB[ca:ce]AW[da:de][ac];B[ab];W[];B[])"


def engine(answer):
    """A command that stands in for KataGo."""
    return shlex.join([sys.executable, "-c", f"import sys; sys.stdin.read(); print({answer!r})"])


def test_each_task_is_rated_by_its_quickest_round(monkeypatch):
    readings = iter([0, 4, 4, 5, 5, 7, 7, 10])
    monkeypatch.setattr(timing.time, "process_time", lambda: next(readings))
    assert timing.rates(10, list, None, list, rounds=2) == [5, None, 10]


@pytest.mark.slow
def test_the_parts_run_and_name_the_peers_that_are_missing(go_rl, monkeypatch):
    for module in (rules, search):
        monkeypatch.setattr(module, "installed", lambda *names: False)
    monkeypatch.setattr(learning, "SIZES", [NetworkConfig(1, 8)])
    code, output, _ = go_rl("bench", "rules", "search", "inference", "training")
    assert (code, output.count("9x9 Go on one core"), output.count("not installed")) == (0, 4, 4)
    assert "1x8, ONNX Runtime in int8" in output


def test_a_trained_network_beats_a_coin_for_either_player():
    states, results = win_rates.draw_positions(read_records(), 300)
    errors = (win_rates.network_win_rates(str(SHIPPED_SMALL), states, trust=False) - results) ** 2
    for player in (0, 1):
        assert errors[[state.to_play == player for state in states]].mean() < 0.25


def test_katagos_answers_for_white_are_turned_to_the_player_to_move():
    states, answer = [play("E5"), play("E5 C3")], "whiteWin 0.7\nwhiteLoss 0.1\n\n"
    assert win_rates.katago_win_rates(engine(2 * answer), states) == pytest.approx([0.8, 0.2])
    with pytest.raises(InputError, match="did not answer"):
        win_rates.katago_win_rates(engine(answer), states)


def test_an_engine_that_always_says_even_has_the_error_of_a_coin(go_rl):
    katago = engine(20 * "whiteWin 0.5\nwhiteLoss 0.5\n\n")
    code, output, _ = go_rl("bench", "win-rates", "--data", PACKAGED_GAMES, "--games", 20, "--katago", katago)
    assert (code, "at 20 positions" in output) == (0, True)
    assert re.search(r"\+0.0000 \+/- 0.0000  shipped\n  0.2500 .* KataGo", output)


def test_counting_tells_right_winners_from_exact_results(go_rl, tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "gnugo_lead", lambda record: -1.5)
    games = [COUNTED.format(result) for result in ("B+4.5", "B+2.5", "W+1.5", "B+R")]
    (tmp_path / "games.sgf").write_text("".join(games))
    code, output, _ = go_rl("bench", "counting", "--data", tmp_path)
    assert (code, "counting: 3 games" in output) == (0, True)
    assert "go-rl: 2 right winners, 1 exact" in output
    assert "GNU Go: 1 right winners, 1 exact" in output


@pytest.mark.parametrize("part", ["win-rates", "counting"])
def test_a_gauge_asks_for_its_records(go_rl, part):
    code, _, errors = go_rl("bench", part)
    assert (code, "give --data" in errors) == (1, True)
