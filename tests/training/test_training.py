import dataclasses
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import filelock
import pytest
from helpers import can_lose, random_records
from run_helpers import ON_CPU, TINY, curves, events, same_weights

from go_rl import load_agent, load_game, play_match
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.records.record import Result
from go_rl.records.sgf import write_record


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def test_self_play_learns_not_to_lose_at_tictactoe(go_rl, tmp_path):
    """About one seed in fourteen leaves a losing line, and processors round differently, so one of three must do."""
    game = load_game("tictactoe")

    def is_beatable(steps, seed):
        run = tmp_path / f"{steps}-{seed}"
        arguments = ["--run", run, "--game", "tictactoe", *ON_CPU, "--set", f"steps={steps}", "--actors", 0]
        assert go_rl("train-selfplay", *arguments, "--seed", seed)[0] == 0
        agent = load_agent(f"puct:checkpoint={run / 'latest.pt'},visits=24", game, seed=0)
        return any(can_lose(agent, game.initial_state(), player) for player in (0, 1))

    assert is_beatable(steps=1, seed=0)
    assert not all(is_beatable(900, seed) for seed in range(3))


def test_a_seeded_short_run_learns_small_go(go_rl, tmp_path):
    """On 3x3, the centre is worth 9 points and a side 3, so at this komi only the centre wins.

    The policy must find it, and win without any search. Processors round differently, so any seed must do.
    """
    name = "go:size=3,komi=4.5"
    for run, steps in (("before", 1), ("after", 600)):
        arguments = ["--run", tmp_path / run, "--game", name, *ON_CPU, "--set", f"steps={steps}", "--actors", 0]
        assert go_rl("train-selfplay", *arguments)[0] == 0
    before, after = (f"policy:checkpoint={tmp_path / run / 'latest.pt'}" for run in ("before", "after"))
    game = load_game(name)
    opening = next(load_agent(after, game).analyse(game.initial_state()))
    assert (game.vertex(opening.candidates[0].action), opening.win_rate > 0.8) == ("B2", True)
    wins = [
        play_match(agent, "rave:playouts=200", game=game, games=40).tally(colour=0).wins for agent in (before, after)
    ]
    assert (wins[0] < 10, wins[1]) == (True, 20)


def test_the_whole_go_pipeline_in_miniature(go_rl, games_file, tmp_path):
    first, second, third = (tmp_path / name for name in ("from records", "self-play", "from self-play"))
    assert go_rl("train-supervised", "--run", first, "--data", games_file, *TINY, "--set", "steps=30")[0] == 0
    arguments = ["--run", second, "--init", first / "latest.pt", *ON_CPU, "--set", "steps=30"]
    with ThreadPoolExecutor(1) as thread:  # as a notebook might
        assert thread.submit(go_rl, "train-selfplay", *arguments).result()[0] == 0
    assert {"loss/policy", "loss/value", "loss/ownership", "loss/margin", "loss/reply"} <= set(curves(second))
    assert {"throughput/games_per_second", "games/length", "games/black_wins", "strength/elo"} <= set(curves(second))
    assert set(events(second).Tags()["images"]) == {"pictures/opening_policy", "pictures/recent_game"}
    assert b"steps | `30`" in events(second).Tensors("config/text_summary")[0].tensor_proto.string_val[0]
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
    (tmp_path / "games.sgf").write_text("(;SZ[5]KM[7.5]RE[B+R];B[cc];W[];B[])(;SZ[5]KM[7.5]RE[W+T];B[cc];W[];B[];W[])")
    settings = [*TINY, "--set", "network.channels=16", "--set", "steps=150", "--set", "validation_share=0"]
    go_rl("train-supervised", "--run", tmp_path / "run", "--data", tmp_path / "games.sgf", *settings)
    _, output, _ = go_rl("evaluate", tmp_path / "run/latest.pt", "--data", tmp_path / "games.sgf", "--json")
    result = json.loads(output)
    assert (result["positions"], result["move_accuracy"], result["winner_accuracy"]) == (7, 1, 1)


@pytest.mark.slow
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

    errors = go_rl(*command, "--set", "steps=20", "--minutes", 3)[2]
    assert ("steps changes from 10 to 20" in errors, "--minutes changes from 10.0 to 3.0" in errors) == (True, True)
    assert same_weights(tmp_path / "whole", tmp_path / "halves")


def test_another_runs_games_are_other_data(go_rl, games_file, tmp_path):
    for run in ("one", "two"):
        shutil.copytree(games_file.parent, tmp_path / run / "games")
    command = ["train-supervised", "--run", tmp_path / "run", *TINY, "--set", "steps=1", "--data"]
    assert go_rl(*command, tmp_path / "one" / "games")[0] == 0
    assert "choose another --run" in go_rl(*command, tmp_path / "two" / "games")[2]
