import json
import os
import runpy
import shutil
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import play

import go_rl as package
from go_rl.training.report.accuracy import Predictions

TINY = {"device": "cpu", "network.blocks": 1, "network.channels": 8, "learner.batch_size": 16}

pytestmark = pytest.mark.usefixtures("go_rl")  # It keeps training to one thread.


def test_a_run_is_trained_extended_and_loaded_in_order(tmp_path, games_file):
    for steps in (2, 10):
        latest = package.train_supervised(tmp_path / "run", games_file, settings={**TINY, "steps": steps})
    assert [each.steps for each in package.load_run(tmp_path / "run")] == [2, 10]
    assert package.load_run(str(tmp_path / "run"))[-1] == latest == package.load_checkpoint(tmp_path / "run/latest.pt")
    shutil.rmtree(tmp_path / "run/snapshots")
    assert package.load_run(tmp_path / "run") == [latest]
    with pytest.raises(ValueError, match="holds no run"):
        package.load_run(tmp_path)


def test_predictions_agree_with_the_evaluate_command(go_rl, checkpoint, games_file):
    predictions = package.load_checkpoint(checkpoint).predict(package.read_records(games_file))
    expected = json.loads(go_rl("evaluate", checkpoint, "--data", games_file, "--json")[1])
    _, (moves,), (winners,) = predictions.accuracy_by_move(width=1000)
    assert (moves, winners) == pytest.approx((expected["move_accuracy"], expected["winner_accuracy"]))


def test_held_out_records_are_those_of_trainings_validation(monkeypatch, capsys, tmp_path, games_file):
    monkeypatch.setattr("go_rl.training.config.Config.validation_share", 0.3)
    positions = sum(len(record.moves) for record in package.read_records(games_file, held_out=True))
    package.train_supervised(tmp_path, games_file, settings={**TINY, "steps": 1, "validation_share": 0.3})
    assert f"over {positions} positions" in capsys.readouterr().err


def test_curves_leave_out_what_a_result_does_not_tell():
    predictions = Predictions(
        turns=np.array([0, 1, 2, 3, 6]),
        right=np.array([True, False, True, True, False]),
        values=np.array([0.8, 1.0, -0.5, 0.2, 0.9]),
        results=np.array([1, -1, -1, 0, np.nan]),
        games=np.zeros(5, int),
    )
    np.testing.assert_allclose(predictions.accuracy_by_move(2), [[1.5, 3.5, 7], [0.5, 1, 0], [0.5, 1, np.nan]])
    np.testing.assert_allclose(predictions.calibration(3), [[0.25, 0.6, 0.95], [0, 0.5, 0.5]])


def test_a_checkpoint_evaluates_at_any_komi_and_with_a_notice_on_any_size(checkpoint, capsys):
    network, state = package.load_checkpoint(checkpoint), play("C3")
    assert network.evaluate(play("C3", "go:size=5,komi=0.5"), visits=7).visits == 7
    assert capsys.readouterr().err == ""
    assert network.evaluate(state).ownership.shape == (9, 9)
    assert "trained on 5x5 go, and may be much weaker on 9x9 go" in capsys.readouterr().err


def answers(network, records):
    state = play("C3", "go:size=5")
    agent, greedy = (
        package.load_agent("best:level=7", state.game, 0, checkpoint=network),
        package.load_agent("alphabeta:depth=1", state.game, 0, heuristic=network),
    )
    return [
        network.evaluate(state).win_rate,
        network.predict(records).values.tolist(),
        state.observe(network.encoder).tolist(),
        next(agent.analyse(state)).win_rate,
        greedy.search(state).value,
    ]


def test_a_checkpoint_keeps_its_weights_when_its_file_is_replaced_or_deleted(tmp_path, games_file):
    run, records = tmp_path / "run", package.read_records(games_file)[:2]
    before = package.train_supervised(run, games_file, settings={**TINY, "steps": 2})
    listed, expected = package.load_run(run)[-1], answers(before, records)
    after = package.train_supervised(run, games_file, settings={**TINY, "steps": 10})
    assert answers(before, records) == expected != answers(after, records)
    shutil.rmtree(run)
    assert answers(listed, records) == expected


@pytest.mark.parametrize("trainer", ["supervised", "selfplay"])
def test_training_starts_from_the_weights_that_a_checkpoint_holds(trainer, tmp_path, checkpoint, games_file):
    def train(run, init):
        settings = {"device": "cpu", "learner.batch_size": 16, "steps": 2, "validation_share": 0}
        if trainer == "supervised":
            return package.train_supervised(run, games_file, init=init, settings=settings)
        return package.train_selfplay(
            run, init=init, settings={**settings, "selfplay.games": 8, "search.simulations": 3}, actors=0
        )

    (run := tmp_path / "run").mkdir()
    held, state = package.load_checkpoint(shutil.copy(checkpoint, run / "latest.pt")), play("C3", "go:size=5")
    shutil.rmtree(run)  # The new run will write a file of the same name.
    win_rates = [each.evaluate(state).win_rate for each in (train(run, held), train(tmp_path / "other", checkpoint))]
    assert win_rates[0] == win_rates[1] != held.evaluate(state).win_rate


def test_a_damaged_file_does_not_hide_the_rest_of_a_run(tmp_path, games_file, capsys):
    for steps in (2, 10):
        package.train_supervised(tmp_path, games_file, settings={**TINY, "steps": steps})
    first, last = sorted(tmp_path.glob("snapshots/*.pt"))
    for damaged in (first, tmp_path / "latest.pt"):
        damaged.write_bytes(damaged.read_bytes()[:500])
        assert [each.steps for each in package.load_run(tmp_path)] == [10]
        assert f"{damaged} is damaged" in capsys.readouterr().err
    (tmp_path / "latest.pt").unlink()
    assert [each.path for each in package.load_run(tmp_path)] == [last]
    last.unlink()
    with pytest.raises(ValueError, match="is damaged"):
        package.load_run(tmp_path)


@pytest.mark.parametrize("is_imported_first", [False, True])
def test_importing_the_package_switches_off_onnx_runtimes_telemetry(is_imported_first, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    monkeypatch.setitem(sys.modules, "onnxruntime", runtime := Mock())
    if not is_imported_first:
        del sys.modules["onnxruntime"]
    runpy.run_path(package.__file__)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert runtime.disable_telemetry_events.called == ("onnxruntime" in sys.modules) == is_imported_first
