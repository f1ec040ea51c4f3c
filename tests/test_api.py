import json
import shutil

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
    monkeypatch.setattr("go_rl.api.Config.validation_share", 0.3)
    positions = sum(len(record.moves) for record in package.read_records(games_file, held_out=True))
    package.train_supervised(tmp_path, games_file, settings={**TINY, "steps": 1, "validation_share": 0.3})
    assert f"over {positions} positions" in capsys.readouterr().err


def test_curves_leave_out_what_a_result_does_not_tell():
    predictions = Predictions(
        turns=np.array([0, 1, 2, 3, 6]),
        right=np.array([True, False, True, True, False]),
        values=np.array([0.8, 1.0, -0.5, 0.2, 0.9]),
        results=np.array([1, -1, -1, 0, np.nan]),
    )
    np.testing.assert_allclose(predictions.accuracy_by_move(2), [[1.5, 3.5, 7], [0.5, 1, 0], [0.5, 1, np.nan]])
    np.testing.assert_allclose(predictions.calibration(3), [[0.25, 0.6, 0.95], [0, 0.5, 0.5]])


def test_a_checkpoint_evaluates_at_any_komi_and_with_a_notice_on_any_size(checkpoint, capsys):
    network, state = package.load_checkpoint(checkpoint), play("C3")
    assert network.evaluate(play("C3", "go:size=5,komi=0.5"), visits=7).visits == 7
    assert capsys.readouterr().err == ""
    assert network.evaluate(state).ownership.shape == (9, 9)
    assert "trained on 5x5 go, and may be much weaker on 9x9 go" in capsys.readouterr().err
