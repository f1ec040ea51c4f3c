"""Runs that grow: from stage to stage, and from board to board."""

import pytest
from run_helpers import ON_CPU, same_weights, state_of

from go_rl.games import Go
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.training.actors import games
from go_rl.training.actors.curriculum import board_size
from go_rl.training.actors.games import SelfPlayConfig

RECIPE = """
game = "go:size=5"
network = {blocks = 1, channels = 8}
learner.batch_size = 16
search.simulations = 3
selfplay = {games = 4, search_value_share = 0}

[[stages]]
samples = 160
network = {blocks = 2, channels = 16}
learner.batch_size = 32
search.simulations = 5
selfplay.search_value_share = 1
"""


@pytest.fixture
def growing(tmp_path):
    """Flags for a run whose second stage begins after 10 steps."""
    (tmp_path / "growing.toml").write_text(RECIPE)
    return ["--config", tmp_path / "growing.toml", *ON_CPU]


def shape(run):
    return str(load_checkpoint(run / "latest.pt").config)


def test_a_run_grows_unless_it_is_nearly_over_and_then_does_when_extended(go_rl, tmp_path, growing):
    runs = tmp_path / "one", tmp_path / "two"
    for run, on_resuming in zip(runs, (growing, []), strict=True):
        command = ["train-selfplay", "--run", run, "--actors", 0]
        assert go_rl(*command, *growing, "--set", "steps=12")[0] == 0
        assert shape(run) == "1x8"
        assert "begins, with a 2x16 network" in go_rl(*command, *on_resuming, "--set", "steps=90")[2]
        assert shape(run) == "2x16"
    assert same_weights(*runs)
    errors = go_rl(*command, "--set", "steps=95", "--set", "search.simulations=2", "--set", "network.blocks=2")[2]
    assert ("search.simulations changes from 5 to 2" in errors, shape(run)) == (True, "2x16")
    assert "cannot become 1" in go_rl(*command, "--set", "steps=99", "--set", "network.blocks=1")[2]


@pytest.mark.slow
def test_actors_follow_a_growing_network(go_rl, tmp_path, growing):
    settings = ["--set", "steps=300", "--set", "selfplay.reuse=0.5"]
    code, _, errors = go_rl("train-selfplay", "--run", tmp_path / "run", *growing, *settings)
    assert (code, "is lost" in errors, shape(tmp_path / "run")) == (0, False, "2x16")


def test_a_new_stage_reaches_the_batches_and_the_games_in_progress(go_rl, tmp_path, growing, monkeypatch):
    shares, targets = [], games.blended_targets
    monkeypatch.setattr(
        games, "blended_targets", lambda *each: shares.append(each[2].search_value_share) or targets(*each)
    )
    assert go_rl("train-selfplay", "--run", tmp_path / "run", *growing, "--actors", 0, "--set", "steps=90")[0] == 0
    assert (shares[0], shares[-1]) == (0, 1)
    state = state_of(tmp_path / "run")
    assert state["replay"]["samples_used"] == state["learner"]["samples_seen"] == 10 * 16 + 80 * 32


@pytest.mark.parametrize(("settings", "grown"), [([], "2x16"), (["--set", "network.blocks=1"], "1x8")])
def test_records_grow_a_network_too_unless_it_is_set(go_rl, tmp_path, games_file, growing, settings, grown):
    run = tmp_path / "run"
    assert (
        go_rl("train-supervised", "--run", run, "--data", games_file, *growing, "--set", "steps=30", *settings)[0] == 0
    )
    assert (shape(run), state_of(run)["learner"]["samples_seen"]) == (grown, 10 * 16 + 20 * 32)


@pytest.mark.parametrize(
    ("progress", "minutes", "samples", "size"),
    [
        (0, 3, 0, 5),
        (0.2, 3, 50_000, 7),  # A slow machine moves on by the time,
        (0.45, 3, 100_000, 9),
        (0.001, 480, 200_000, 7),  # and a long run by its samples.
        (0.002, 480, 400_000, 9),
    ],
)
def test_small_boards_end_with_their_share_of_the_run_or_their_samples(progress, minutes, samples, size):
    assert board_size(Go(), SelfPlayConfig(), progress, minutes, samples) == size
