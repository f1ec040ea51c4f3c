import csv
import json
import shutil

import numpy as np
import pytest
from helpers import ROOT
from PIL import Image

from go_rl.arena.statistics import Tally
from go_rl.compare import comparison
from go_rl.compare.comparison_file import ComparisonFile, Match
from go_rl.compare.report import Run, as_text, summarise

TINY = [f"--set={each}" for each in ("device=cpu", "steps=1", "network.blocks=1", "network.channels=4")]
TINY += ["--set=learner.batch_size=8", "--games=4", "--visits=2"]

OWN = """
import torch
import go_rl

class Fill(go_rl.PlainGame):
    size = 2

    def legal_actions(self, board, player):
        return [action for action in range(4) if board.flat[action] == 0]

    def winner(self, board):
        return {1: 0, -1: 1}.get(board[1, 1]) if board.all() else None

class Net(torch.nn.Module):
    def __init__(self, game, planes):
        super().__init__()
        self.layer = torch.nn.Linear(4 * planes, 1)

    def forward(self, planes):
        return {"value": self.layer(planes.flatten(1))[:, 0].tanh()}
"""


def simulated(strengths, games, rng):
    """The summary for runs of these true ratings, float [2, seeds]."""
    elo = {Run(name, seed): each for name, row in zip("ab", strengths, strict=True) for seed, each in enumerate(row)}
    matches = {}
    for one, other in ((one, other) for one in elo for other in elo if one < other and one.variant == "a"):
        wins = int(rng.binomial(games, 1 / (1 + 10 ** ((elo[other] - elo[one]) / 400))))
        matches[one, other] = Tally(wins, 0, games - wins)
    return summarise(dict.fromkeys(elo, ROOT), matches)


@pytest.mark.parametrize(("seeds", "spread"), [(2, 100), (3, 100), (3, 0)])
def test_intervals_cover_the_chance_between_seeds_and_between_games(seeds, spread, rng):
    summaries = (simulated(rng.normal([[0], [80]], spread, (2, seeds)), 200, rng) for _ in range(150))
    intervals = np.array([summary["variants"][1]["interval"] for summary in summaries])
    assert np.mean((intervals[:, 0] < 80) & (intervals[:, 1] > 80)) > 0.92


def test_more_seeds_show_a_real_difference_and_one_seed_gives_no_interval(rng):
    assert simulated(rng.normal([[0], [200]], 50, (2, 5)), 50, rng)["variants"][1]["interval"][0] > 0
    alone = simulated([[0], [200]], 1000, rng)
    assert alone["variants"][1]["interval"] is None
    assert "One seed cannot" in as_text(alone)


def test_own_networks_are_compared_on_an_own_game_and_the_comparison_is_extended(go_rl, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    run, own = tmp_path / "run", f"network.architecture=python:{tmp_path}/own.py:Net"
    command = ["compare", "--run", run, f"--game=python:{tmp_path}/own.py:Fill", "--actors=0", *TINY]
    code, output, errors = go_rl(*command, "--seeds=2", own)
    assert (code, errors.count("Starting"), errors.count("Match ")) == (0, 2, 1)

    code, output, errors = go_rl(*command, "--seeds=1", "--json", "default", own)
    assert (code, errors.count("Starting"), errors.count("Match ")) == (0, 1, 1)
    first, second = json.loads(output)["variants"]
    assert (first["name"], first["elo"], second["name"]) == ("default", 0, own)
    assert 2 <= second["wins"] + second["draws"] + second["losses"] <= 4  # A repeated game is left out.
    rows = csv.DictReader((run / "comparison.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [float(row["elo"]) for row in rows] == [0, second["elo"]]
    assert Image.open(run / "comparison.png").format == "PNG"

    _, again, errors = go_rl(*command, "--seeds=1", "--json", "default", own)
    assert (again, errors.count("Starting"), errors.count("Match ")) == (output, 0, 0)
    assert "trained with steps 1, not 2" in go_rl(*command, "--set=steps=2", "default", own)[2]

    (tmp_path / "own.py").write_text(OWN.replace(".tanh()", ".tanh() / 2"))  # It holds the game of both variants.
    errors = go_rl(*command, "--seeds=1", "default", own)[2]
    assert (errors.count("trained anew"), errors.count("Starting"), len(list(run.glob("*/latest.pt")))) == (2, 2, 5)


def test_supervised_runs_are_compared_and_an_edited_config_is_refused(go_rl, tmp_path, games_file):
    (config := tmp_path / "slow.toml").write_text("learner.adam_rate = 0.0001")
    command = ["compare", "--run", tmp_path / "run", "--supervised", "--data", games_file, "--seeds=1", *TINY]
    code, output, _ = go_rl(*command, "default", config)
    assert (code, "slow.toml" in output) == (0, True)
    config.write_text("learner.adam_rate = 0.0002")
    assert "trained with learner.adam_rate 0.0001, not 0.0002" in go_rl(*command, "default", config)[2]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("default steps=1,network.block=2", "did you mean 'network.blocks'"),
        ("default defualt", "no config file or recipe 'defualt'"),
        ("default network.architecture=python:missing.py:Net", "no such file"),
        ("default 5x5", "must play one game"),
        ("default default", "named twice"),
        ("default --seeds 1", "nothing to be compared with"),
        ("default --data games.sgf", "no such file or folder: games.sgf"),
    ],
)
def test_a_mistake_is_reported_before_any_training(arguments, reason, go_rl, tmp_path):
    code, _, errors = go_rl("compare", "--run", tmp_path / "run", "--set=device=cpu", *arguments.split())
    assert (code, reason in errors, (tmp_path / "run").exists()) == (1, True, False)


@pytest.mark.parametrize(("shared", "used"), [([], "float32"), (["--set=precision=int8"], "int8")])
def test_all_runs_play_in_one_precision(go_rl, tmp_path, games_file, monkeypatch, shared, used):
    backends, play = [], comparison.play_networks

    def noting_play(game, *arguments):
        backends.extend(each.evaluator.backend for each in arguments[:2])
        return play(game, *arguments)

    monkeypatch.setattr(comparison, "play_networks", noting_play)
    command = ["compare", "--run", tmp_path, "--supervised", "--data", games_file, "--seeds=1", *TINY, *shared]
    assert go_rl(*command, "default", "precision=auto")[0] == 0
    assert backends == [f"ONNX Runtime ({used})"] * 2


def test_a_first_comparison_still_opens_and_forgets_a_deleted_run(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/comparison-1", tmp_path / "run")
    saved = ComparisonFile(folder)
    names = [saved.run_name(variant, 0) for variant in ("default", "network.channels=4,network.blocks=1")]
    assert (len(saved.matches), saved.matches[Match(*names, 50, 12)].games) == (21, 50)
    assert not saved.is_finished(folder / names[1])
    assert len(ComparisonFile(folder).matches) == 18
