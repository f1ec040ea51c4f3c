"""Runs that are killed, interrupted, or out of room. GO_RL_KILLS=20 makes the random kills a longer trial."""

import errno
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from run_helpers import (
    TINY,
    curves,
    has_learned_past,
    kill_and_see_nothing_stay,
    same_weights,
    started,
    state_of,
    steps_of,
    wait_until,
)

from go_rl import load_game
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.learner import Learner
from go_rl.training.setup.folder import RunFolder

KILLS = int(os.environ.get("GO_RL_KILLS", 2))
HASTY = """
import sys, torch, go_rl.cli, go_rl.training.run as run
run.SAVE_SECONDS, run.LOG_SECONDS = 0.3, 0.05
torch.set_num_threads(1)
torch.set_num_threads = lambda count: None
sys.exit(go_rl.cli.main())
"""


def assert_curves_go_on(run):
    assert curves(run)["loss/value"][-1].step == steps_of(run)
    assert (np.diff([point.step for point in curves(run)["loss/value"]]) > 0).all()
    assert all((np.diff([point.step for point in points]) >= 0).all() for points in curves(run).values())


def assert_each_game_is_saved_once(run):
    games = [line for path in (run / "games").iterdir() for line in path.read_text().splitlines()]
    game = load_game("go:size=5")
    replay = ReplayBuffer(game, game.default_encoder)
    replay.load_state_dict(state_of(run)["replay"])
    assert replay.games_added == len(games)
    long_games = [game for game in games if game.count(";") > 20]  # Short ones repeat by chance.
    assert len(set(long_games)) == len(long_games) > 20


def kill_at_random(arguments, run, rng):
    """A quarter of the kills fall anywhere in the start of a session, and the others once it is learning."""
    start_up, log = 0, run.with_name("log")
    for kill in range(KILLS):
        before, began = steps_of(run), time.monotonic()
        with started([sys.executable, "-c", HASTY, *arguments, "--run", run], log) as process:
            if kill % 4 == 2:
                time.sleep(rng.uniform(0.3, 1) * start_up)
            else:
                wait_until(lambda: process.poll() is not None or steps_of(run) > before)  # noqa: B023
                start_up = time.monotonic() - began
                time.sleep(rng.uniform(0, 0.6))
            assert process.poll() in (None, 0), log.read_text()
            kill_and_see_nothing_stay(process)
        assert load_checkpoint(run / "latest.pt").game.size == 5
        assert steps_of(run) >= before


@pytest.mark.slow
def test_supervised_training_is_killed_at_random_and_ends_where_it_would_have(go_rl, games_file, tmp_path, rng):
    command = ["train-supervised", "--data", games_file, *TINY, "--set", f"steps={100 * KILLS}"]
    kill_at_random(command, tmp_path / "killed", rng)
    assert [go_rl(*command, "--run", tmp_path / name)[0] for name in ("killed", "whole")] == [0, 0]
    assert same_weights(tmp_path / "killed", tmp_path / "whole")
    assert_curves_go_on(tmp_path / "killed")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_self_play_is_killed_at_random_then_interrupted_and_goes_on_with_new_games(tmp_path, rng):
    run, log = tmp_path / "run", tmp_path / "log"
    command = ["train-selfplay", "--game", "go:size=5", *TINY, "--set", "selfplay.small_share=0", "--minutes", 600]
    kill_at_random([*command, "--actors", 1], run, rng)
    before, script = state_of(run), ROOT / "scripts/train_selfplay.py"
    lost = curves(run)["loss/value"][-1].step
    with started([sys.executable, script, *command[1:], "--run", run], log, start_new_session=True) as process:
        wait_until(lambda: process.poll() is not None or has_learned_past(run, lost + 300))  # some 80 games
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does: to the actors too
        assert process.wait() == 130
    assert ("Traceback" in log.read_text(), "same command resumes" in log.read_text()) == (False, True)
    after = state_of(run)
    assert after["learner"]["adam"]["state"][0]["step"] == after["learner"]["steps"] > before["learner"]["steps"]
    assert after["schedule"]["seconds"] > before["schedule"]["seconds"]
    assert_each_game_is_saved_once(run)
    assert_curves_go_on(run)


def test_a_kill_at_any_write_leaves_a_run_that_ends_the_same(go_rl, games_file, tmp_path, monkeypatch):
    command = ["train-supervised", "--data", games_file, *TINY, "--set", "steps=3", "--set", "validation_share=0"]
    whole, copies, replace = tmp_path / "whole", [], Path.replace

    def replace_after_copying(partial, path):
        if whole in path.parents:
            copies.append(shutil.copytree(whole, tmp_path / str(len(copies))))  # what a kill would leave
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", replace_after_copying)
    monkeypatch.setattr("go_rl.training.run.LOG_SECONDS", 0)
    go_rl(*command, "--run", whole)
    assert len(copies) >= 6
    for copy in copies:
        assert go_rl(*command, "--run", copy)[0] == 0
        assert same_weights(copy, whole)
        assert list(copy.rglob("*.partial")) == []
        assert_curves_go_on(copy)


@pytest.mark.parametrize(
    "command", [["train-supervised"], ["train-selfplay", "--actors", 0, "--set", "selfplay.reuse=100"]]
)
def test_a_run_saves_more_often_than_once_a_minute(go_rl, games_file, tmp_path, monkeypatch, command):
    steps, saves, step = [], [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *arguments: steps.append(step(*arguments)))
    monkeypatch.setattr(time, "perf_counter", lambda: 7.0 * len(steps))  # Each step takes 7 seconds.
    monkeypatch.setattr(RunFolder, "save", lambda folder, state, network: saves.append(state["schedule"]["seconds"]))
    go_rl(*command, "--run", tmp_path, "--data", games_file, *TINY, "--minutes", 3, "--config", "value-only")
    assert saves[-1] >= 180
    assert np.diff(saves).max() < 45


def test_a_full_disk_leaves_the_last_good_state(go_rl, games_file, tmp_path, monkeypatch):
    command, sync = ["train-supervised", "--run", tmp_path, "--data", games_file, *TINY, "--set", "steps=4"], os.fsync

    def fill_up(descriptor):
        if (tmp_path / "tensorboard").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        code, _, errors = go_rl(*command)
    assert (code, "No space left" in errors, "latest.pt" in errors, "last good state" in errors) == (1, *[True] * 3)
    assert (load_checkpoint(tmp_path / "latest.pt").game.size, steps_of(tmp_path)) == (5, 0)
    assert (go_rl(*command)[0], steps_of(tmp_path)) == (0, 4)


@pytest.mark.parametrize("steps", [1, 5])  # After one step the weights are still finite, but no output is.
def test_a_nan_ends_the_run_and_leaves_a_good_checkpoint(go_rl, games_file, tmp_path, steps):
    settings = [*TINY, "--set", f"steps={steps}", "--set", "learner.adam_rate=1e18"]
    code, _, errors = go_rl("train-supervised", "--run", tmp_path, "--data", games_file, *settings)
    assert (code, "NaN" in errors, steps_of(tmp_path)) == (1, True, 0)
    assert load_checkpoint(tmp_path / "latest.pt").game.size == 5
