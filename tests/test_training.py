import dataclasses
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import pytest
import torch
from helpers import can_lose, random_records
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from go_rl import load_agent, load_game
from go_rl.common.settings import as_table, override, read_config
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.model import Network
from go_rl.records.record import Result
from go_rl.records.sgf import write_record
from go_rl.training.config import Config

ROOT = Path(__file__).parent.parent
ON_CPU = ["--set", "device=cpu"]  # The defaults for a GPU are far too large for a miniature.
TINY = [*ON_CPU, "--set", "network.blocks=1", "--set", "network.channels=8", "--set", "learner.batch_size=32"]


def curves(run):
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def state_of(run):
    return torch.load(run / "state.pt")


def test_self_play_learns_not_to_lose_at_tictactoe(go_rl, tmp_path):
    game, run = load_game("tictactoe"), tmp_path / "run"
    settings = [*ON_CPU, "--set", "steps=900"]
    assert go_rl("train-selfplay", "--run", run, "--game", game, *settings)[0] == 0
    save_checkpoint(Network(game, load_checkpoint(run / "latest.pt").config), tmp_path / "untrained.pt")
    for path, beatable in ((run / "latest.pt", False), (tmp_path / "untrained.pt", True)):
        agent = load_agent(f"puct:checkpoint={path},visits=24", game, seed=0)
        assert any(can_lose(agent, game.initial_state(), player) for player in (0, 1)) == beatable


def test_the_whole_go_pipeline_in_miniature(go_rl, games_file, tmp_path):
    first, second, third = (tmp_path / name for name in ("from records", "self-play", "from self-play"))
    assert go_rl("train-supervised", "--run", first, "--data", games_file, *TINY, "--set", "steps=30")[0] == 0
    assert go_rl("train-selfplay", "--run", second, "--init", first / "latest.pt", *ON_CPU, "--set", "steps=30")[0] == 0
    assert {"loss/policy", "loss/value", "loss/ownership", "loss/margin", "loss/reply"} <= set(curves(second))
    assert {"throughput/games_per_second", "games/length", "games/black_wins", "strength/elo_above_start"} <= set(
        curves(second)
    )
    assert load_checkpoint(next((second / "snapshots").iterdir())).config.channels == 8

    arguments = ["--data", second / "games", "--config", "value-only", *TINY, "--set", "steps=30"]
    assert go_rl("train-supervised", "--run", third, *arguments)[0] == 0
    assert "loss/policy" not in curves(third)
    _, output, _ = go_rl("evaluate", second / "latest.pt", "--data", games_file, "--json")
    assert json.loads(output)["positions"] == games_file.read_text().count(";") - 60

    agents = (
        f"puct:checkpoint={third / 'latest.pt'},visits=8",
        f"alphabeta:heuristic=learned,checkpoint={second / 'latest.pt'}",
    )
    _, output, _ = go_rl("match", *agents, "--game", "go:size=5", "--games", 2, "--json")
    assert (json.loads(output)["games"], json.loads(output)["forfeits"]) == (2, 0)


def test_supervised_training_learns_what_is_there(go_rl, tmp_path):
    (tmp_path / "games.sgf").write_text("(;SZ[5]RE[B+R];B[cc];W[];B[])(;SZ[5]RE[W+T];B[cc];W[];B[];W[])")
    go_rl("train-supervised", "--run", tmp_path / "run", "--data", tmp_path / "games.sgf", *TINY, "--set", "steps=150")
    _, output, _ = go_rl("evaluate", tmp_path / "run/latest.pt", "--data", tmp_path / "games.sgf", "--json")
    result = json.loads(output)
    assert (result["positions"], result["move_accuracy"], result["winner_accuracy"]) == (7, 1, 1)


def test_coin_flip_winners_are_not_predicted_in_validation(go_rl, tmp_path, rng):
    game, run = load_game("go:size=5"), tmp_path / "run"
    records = [
        dataclasses.replace(each, result=Result(int(rng.integers(2)), "resignation"))
        for each in random_records(game, 60, 14)
    ]
    (tmp_path / "games.sgf").write_bytes(b"".join(write_record(record, game) for record in records) * 3)
    settings = ["--config", "value-only", "--set", "validation_share=0.5", "--set", "steps=300"]
    settings += ["--set", "learner.batch_size=64"]
    go_rl("train-supervised", "--run", run, "--data", tmp_path / "games.sgf", *settings)
    assert curves(run)["loss/value"][-1].value < 0.5  # It has learned its own games by heart.
    assert curves(run)["validation/value_error"][-1].value > 0.95


def test_a_run_is_extended_exactly_and_never_overwritten(go_rl, games_file, tmp_path):
    constant_rate = [*TINY, "--set", "learner.decay_share=0.001", "--data", games_file]
    go_rl("train-supervised", "--run", tmp_path / "whole", *constant_rate, "--set", "steps=20")
    command = ["train-supervised", "--run", tmp_path / "halves", *constant_rate]
    go_rl(*command, "--set", "steps=10")
    before = contents(tmp_path)
    code, _, errors = go_rl(*command, "--set", "steps=10")
    assert (code, "already finished" in errors) == (0, True)
    (tmp_path / "other.sgf").touch()
    for other in (["--game", "go:size=5,komi=3"], ["--set", "network.blocks=2"], ["--data", tmp_path / "other.sgf"]):
        assert go_rl(*command, *other, "--set", "steps=20")[0] == 1
    assert "training is supervised" in go_rl("train-selfplay", "--run", tmp_path / "halves")[2]
    with filelock.FileLock(tmp_path / "halves" / ".lock"):
        assert "in use" in go_rl(*command)[2]
    (tmp_path / "other.sgf").unlink()
    assert contents(tmp_path) == before

    assert "steps changes from 10 to 20" in go_rl(*command, "--set", "steps=20")[2]
    whole, halves = (load_checkpoint(tmp_path / name / "latest.pt").state_dict() for name in ("whole", "halves"))
    assert all(torch.equal(whole[name], halves[name]) for name in whole)


def test_a_nan_ends_the_run_and_leaves_a_good_checkpoint(go_rl, games_file, tmp_path):
    settings = [*TINY, "--set", "steps=5", "--set", "learner.adam_rate=1e30"]
    code, _, errors = go_rl("train-supervised", "--run", tmp_path, "--data", games_file, *settings)
    assert (code, "NaN" in errors) == (1, True)
    assert load_checkpoint(tmp_path / "latest.pt").game.size == 5


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_saves_and_the_same_run_resumes_with_new_games(go_rl, tmp_path):
    run = tmp_path / "run"
    arguments = ["--run", run, "--game", "go:size=5", *TINY]
    command = [sys.executable, ROOT / "scripts/train_selfplay.py", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not ((run / "tensorboard").exists() and "loss/value" in curves(run)):
                time.sleep(0.2)
        finally:
            process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors, "same command resumes" in errors) == (130, False, True)
    before = state_of(run)
    steps = before["learner"]["steps"]

    assert go_rl("train-selfplay", *arguments, "--set", f"steps={steps + 400}")[0] == 0
    after = state_of(run)
    assert after["learner"]["adam"]["state"][0]["step"] == after["learner"]["steps"] == steps + 400
    assert after["seconds"] > before["seconds"]
    games = [line for path in (run / "games").iterdir() for line in path.read_text().splitlines()]
    first, rows = after["replay"][5]["columns"]["start"]
    assert first + len(rows) == len(games)
    long_games = [game for game in games if game.count(";") > 20]  # Short ones repeat by chance.
    assert len(set(long_games)) == len(long_games) > 50
    assert (np.diff([point.step for point in curves(run)["loss/value"]]) > 0).all()


@pytest.mark.parametrize("preset", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.stem)
def test_every_preset_changes_something_and_is_valid(preset):
    assert override(Config(), read_config(preset.stem)) != Config()


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    assert [key for key in as_table(Config()) if f"`{key}`" not in manual] == []


def test_a_config_may_come_from_windows(tmp_path):
    (tmp_path / "my config.toml").write_bytes(b"\xef\xbb\xbf[learner]\r\nmuon_rate = 1\r\n")
    assert override(Config(), read_config(str(tmp_path / "my config.toml"))).learner.muon_rate == 1.0
