"""What a run says about itself: its status, its log and its curves."""

import json

import numpy as np
import pytest
from run_helpers import TINY, curves, events
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from go_rl import read_curves, read_status
from go_rl.training.report.accuracy import Predictions
from go_rl.training.report.curves import EventFile, curves_in
from go_rl.training.run import Run


def test_a_run_is_running_then_stopped_then_finished(go_rl, games_file, tmp_path, monkeypatch):
    command, seen, step = (
        ["train-supervised", "--run", tmp_path, "--data", games_file, *TINY, "--set", "steps=60"],
        [],
        Run.step,
    )

    def interrupt(run, samples):
        step(run, samples)
        if run.learner.steps == 30:
            seen.append(read_status(tmp_path))
            raise KeyboardInterrupt

    monkeypatch.setattr(Run, "step", interrupt)
    assert go_rl(*command)[0] == 130
    (running,), stopped = seen, json.loads(go_rl("status", tmp_path, "--json")[1])
    assert (running["state"], running["progress"]) == ("running", pytest.approx(0.5, abs=0.1))
    assert [stopped[key] for key in ("state", "progress", "samples", "elo")] == ["stopped", 0.5, 30 * 32, None]
    assert stopped["minutes_left"] == pytest.approx(stopped["minutes"])

    log, finished = go_rl(*command)[2], read_status(tmp_path)
    low, high = finished["elo_interval"]
    assert (finished["state"], finished["minutes_left"], low < finished["elo"] < high) == ("finished", 0, True)
    assert f"Elo {finished['elo']:.0f} (95% interval" in log.splitlines()[-1]
    assert "\r" not in log and log.count("% done") >= 4 and "of held-out moves" in go_rl("status", tmp_path)[1]

    ours = read_curves(tmp_path)
    assert ours["validation/loss"][0].tolist() == [0, 22, 44, 60]  # as if it had not been stopped
    assert ours["loss/policy"][1].tolist() == [point.value for point in curves(tmp_path)["loss/policy"]]
    assert len(ours["gradient/norm"][0]) > 10 and ours["learning_rate/muon"][1][-1] < 0.005
    assert 2 < ours["prediction/policy_entropy"][1][0] < np.log(26)
    overlaid = set(EventAccumulator(str(tmp_path / "tensorboard/validation")).Reload().Tags()["scalars"]) & set(ours)
    assert overlaid >= {"loss/policy", "loss/value", "prediction/move_accuracy", "prediction/winner_accuracy"}
    assert b"learner.muon_rate" in events(tmp_path).PluginTagToContent("hparams")["_hparams_/session_start_info"]


def test_a_folder_without_a_run_is_named_and_left_alone(go_rl, tmp_path):
    code, _, errors = go_rl("status", tmp_path)
    assert (code, "holds no run" in errors, list(tmp_path.iterdir())) == (1, True, [])


def test_curves_leave_out_lost_work_and_a_record_that_is_cut_short(tmp_path):
    for first, values in ((0, {1: 1.0, 2: 2.0, 3: 3.0}), (1, {2: 20.0, 4: 40.0})):
        file = EventFile(tmp_path, first)
        for step, value in values.items():
            file.add({"tag": value, "words": "text"}, step)
    last = max(tmp_path.iterdir())
    last.write_bytes(last.read_bytes()[:-5])
    assert {tag: np.array(curve).tolist() for tag, curve in curves_in(tmp_path).items()} == {"tag": [[1, 2], [1, 20]]}


def test_evaluate_draws_a_seeded_sample_whose_interval_holds_the_whole_figure(go_rl, checkpoint, games_file):
    def evaluate(*flags):
        return json.loads(go_rl("evaluate", checkpoint, "--data", games_file, "--json", *flags)[1])

    whole, sample = evaluate(), evaluate("--positions", 300)
    assert sample == evaluate("--positions", 300) != evaluate("--positions", 300, "--seed", 1)
    assert (
        sample["positions"] == 300 and sample["move_interval"][0] < whole["move_accuracy"] < sample["move_interval"][1]
    )


def test_positions_of_one_game_that_are_right_together_count_as_one():
    games = np.repeat(np.arange(100), 50)
    values = np.where(games < 50, 1.0, -1.0)
    accuracy = Predictions(games, np.arange(5000) % 2 == 0, values, np.ones(5000), games).accuracy()
    assert accuracy.winner_interval == pytest.approx((0.404, 0.596), abs=1e-3)
    assert accuracy.move_interval == pytest.approx((0.486, 0.514), abs=1e-3)
