"""That the benchmarks run and are fair. No speed is tested."""

import re
import shlex
import sys

import numpy as np
import pytest
from helpers import play

from go_rl.agents.review import Mistake
from go_rl.benchmarks import counting, judgement, learning, rules, search, strength, timing
from go_rl.common.errors import InputError
from go_rl.games import Move
from go_rl.nets.network import NetworkConfig
from go_rl.records.sgf import read_sgf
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
    monkeypatch.setattr(search, "GAMES", 2)
    monkeypatch.setattr(learning, "SIZES", [NetworkConfig(1, 8)])
    monkeypatch.setattr(learning, "SHIPPED_SIZE", NetworkConfig(1, 4))
    code, output, _ = go_rl("bench", "rules", "search", "inference", "training")
    assert (code, output.count("9x9 Go on one core"), output.count("not installed")) == (0, 4, 6)
    assert "1x8 on 9x9, ONNX Runtime in int8" in output
    assert "1x4 on 19x19, numba (int16)" in output


def test_positions_are_drawn_by_kind_and_before_any_pass():
    moves = ";W[aa];B[ba];W[ca];B[da];W[ea];B[fa];W[ga];B[];W[ha];B[ia]"
    roots = ["SZ[9]KM[7]"] * 3 + ["SZ[9]KM[0.5]AB[cc][gg]", "SZ[13]KM[7]", "SZ[19]"]
    kinds = judgement.draw_positions([read_sgf(f"(;{root}{moves})".encode()) for root in roots], most=2)
    lengths = {kind: [len(state.moves) for state in states] for kind, states in kinds.items()}
    assert lengths == {"9x9, even": [6, 6], "9x9, handicap": [6], "13x13, even": [6]}


def test_katagos_answers_for_white_are_turned_to_the_player_to_move():
    states, answer = [play("E5"), play("E5 C3")], "whiteWin 0.7\nwhiteLoss 0.1\nwhiteLead 4.5\n\n"
    for _ in range(2):  # The second answer comes from the cache.
        assert np.ravel(judgement.by_katago(engine(2 * answer), states)) == pytest.approx([0.8, 0.2, 4.5, -4.5])
    with pytest.raises(InputError, match="did not answer"):
        judgement.by_katago(engine(answer), states)


def test_the_gauge_gives_each_distance_from_the_judge(go_rl):
    judge, peer = (
        engine(20 * f"whiteWin {win}\nwhiteLoss 0\nwhiteLead {lead}\n\n") for win, lead in ((0, 1), (0.5, -2))
    )
    code, output, _ = go_rl("bench", "leads", "--data", PACKAGED_GAMES, "--games", 20, "--katago", judge, peer)
    assert (code, "9x9, even: 20 positions, where always 0 is 1.0 away" in output) == (0, True)
    assert re.search(r"\d  shipped\n +3.0 \+/- 0.0 +25.0 \+/- 0.0", output)


def test_the_judge_checks_each_listed_mistake_against_the_better_move(go_rl, tmp_path, monkeypatch):
    listed = [Mistake(1, Move(0, 72), (Move(0, 40),), 9.0), Mistake(2, Move(1, 80), (Move(1, 40),), 3.0)]
    monkeypatch.setattr(judgement, "review_moves", lambda record, **options: listed)
    (tmp_path / "game.sgf").write_text("(;SZ[9]KM[7];B[aa];W[ia])")
    judge = engine("".join(f"whiteWin 1\nwhiteLoss 0\nwhiteLead {lead}\n\n" for lead in (8, 1, 5, 4)))
    code, output, _ = go_rl("bench", "reviews", "--data", tmp_path, "--katago", judge)
    assert (code, "2 mistakes are listed in 1 games" in output) == (0, True)
    assert "1 lose a point or more. The median difference is 3.0 points" in output  # It finds 7 and -1.


def test_counting_tells_right_winners_from_exact_results(go_rl, tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "gnugo_lead", lambda record: -1.5)
    games = [COUNTED.format(result) for result in ("B+4.5", "B+2.5", "W+1.5", "B+R")]
    (tmp_path / "games.sgf").write_text("".join(games))
    code, output, _ = go_rl("bench", "counting", "--data", tmp_path)
    assert (code, "counting: 3 games" in output) == (0, True)
    assert "go-rl: 2 right winners, 1 exact" in output
    assert "GNU Go: 1 right winners, 1 exact" in output


@pytest.mark.parametrize("part", ["leads", "reviews", "counting"])
def test_a_gauge_asks_for_its_records(go_rl, part):
    code, _, errors = go_rl("bench", part)
    assert (code, "give --data" in errors) == (1, True)


def test_strength_trains_plays_draws_and_resumes(go_rl, tmp_path, monkeypatch):
    monkeypatch.setattr(strength, "installed_opponents", lambda katagos: [strength.Opponent("Chance", "random", 1)])
    monkeypatch.setattr(strength, "thread_count", lambda: 1)
    tiny = ["steps=1", "network.blocks=1", "network.channels=8", "selfplay.games=2", "search.simulations=1"]
    command = ["bench", "strength", "--run", tmp_path, "--minutes", 0.5, "--seeds", 2, "--games", 2, "--actors", 0]
    command += [word for each in tiny for word in ("--set", each)]
    code, output, _ = go_rl(*command)
    counts = re.search(r"0.5-minute runs. Chance, against our 1 visits: (\d) won, (\d) drawn, (\d) lost", output)
    assert (code, sum(map(int, counts.groups()))) == (0, 4)
    assert (tmp_path / "strength.png").read_bytes().startswith(b"\x89PNG")
    _, again, errors = go_rl(*command)
    assert (again, errors.count("is already finished")) == (output, 2)


def test_strength_plays_only_the_opponents_that_are_installed(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    agents = [each.agent for each in strength.installed_opponents(["katago gtp"])]
    assert (agents[0].startswith("policy:"), agents[1:]) == (True, ["gtp:katago gtp"])
