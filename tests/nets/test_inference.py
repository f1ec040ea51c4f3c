"""The back ends give the network's outputs."""

import numpy as np
import onnx
import pytest
from run_helpers import TINY

from go_rl import load_game
from go_rl.agents.networks import SHIPPED, SHIPPED_SMALL
from go_rl.nets.backends.evaluators import disagreement, make_evaluator
from go_rl.nets.backends.onnx_backend import OnnxEvaluator
from go_rl.nets.backends.onnx_export import quantise, trace
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig
from go_rl.records.sources import read_games
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import PACKAGED_GAMES


def test_outputs_are_the_same_alone_in_a_batch_and_after_saving(checkpoint, tmp_path):
    network = load_checkpoint(checkpoint)
    planes = sample_planes(network.game, network.encoder)[::16]
    together = TorchEvaluator(network)(planes).pack()
    save_checkpoint(network, tmp_path / "again.pt")
    exact = OnnxEvaluator(trace(network, planes[:2], ["evaluation"]), int8=False)
    for evaluator in (TorchEvaluator(load_checkpoint(tmp_path / "again.pt")), exact):
        alone = np.concatenate([evaluator(position[None]).pack() for position in planes])
        assert alone == pytest.approx(together, abs=1e-5)


def test_int8_is_close_to_torch_on_real_positions():
    network = load_checkpoint(SHIPPED)
    entries = read_games([PACKAGED_GAMES])
    dataset = Dataset(network.game, network.game.default_encoder, [next(entries).record for _ in range(10)])
    planes, quantised = dataset.samples(np.arange(0, len(dataset), 3)).planes, make_evaluator(network, precision="int8")
    assert 0.001 < disagreement(quantised(planes), TorchEvaluator(network)(planes)) < 0.08
    assert quantised(planes[:1]).pack() == pytest.approx(quantised(planes).pack()[:1], abs=1e-4)


def test_int8_is_tested_on_positions_that_did_not_calibrate_it():
    network = load_checkpoint(SHIPPED_SMALL)
    planes = sample_planes(network.game, network.encoder, TorchEvaluator(network))
    assert "int8" in make_evaluator(network, planes=planes).backend
    planes[:96] = 0  # Ranges that fit these are useless in a game.
    assert "float32" in make_evaluator(network, planes=planes).backend


@pytest.mark.parametrize(("vnni", "largest"), [(True, 127), (False, 64)])
def test_weights_have_eight_bits_only_where_they_cannot_saturate(checkpoint, monkeypatch, vnni, largest):
    monkeypatch.setattr("go_rl.nets.backends.onnx_export.has_vnni", lambda: vnni)
    network = load_checkpoint(checkpoint)
    planes = sample_planes(network.game, network.encoder)
    model = onnx.load_from_string(quantise(trace(network, planes[:2], ["evaluation"]), planes, True))
    weights = [onnx.numpy_helper.to_array(each) for each in model.graph.initializer]
    assert max(np.abs(each).max() for each in weights if each.dtype == np.int8) == largest


@pytest.mark.parametrize(
    ("game", "precision", "used"),
    [
        ("go:size=5", "auto", "int8"),
        ("go:size=5", "float32", "float32"),
        ("tictactoe", "auto", "float32"),
        ("tictactoe", "int8", "int8"),
    ],
)
def test_precision_alone_chooses_the_arithmetic(game, precision, used):
    network = Network(load_game(game), NetworkConfig(1, 8))
    assert make_evaluator(network, precision=precision).backend == f"ONNX Runtime ({used})"


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_an_actor_plays_in_the_runs_precision(go_rl, tmp_path, precision):
    settings = ["--game", "go:size=3", "--actors", 0, *TINY, "--set", "steps=1", "--set", f"precision={precision}"]
    assert f"ONNX Runtime ({precision})" in go_rl("train-selfplay", "--run", tmp_path, *settings)[2]


def test_a_value_only_network_has_a_uniform_prior():
    game = load_game("go:size=5")
    network = Network(game, NetworkConfig(1, 8, policy=False))
    evaluation = make_evaluator(network)(sample_planes(game, network.encoder)[:5])
    assert evaluation.logits.shape == (5, 26)
    assert not evaluation.logits.any()
    assert evaluation.values.any()


@pytest.mark.parametrize("vnni", [True, False])
def test_rounding_keeps_the_sum_of_every_kernel(monkeypatch, vnni):
    monkeypatch.setattr("go_rl.nets.backends.onnx_export.has_vnni", lambda: vnni)
    network = load_checkpoint(SHIPPED_SMALL)
    planes = sample_planes(network.game, network.encoder)
    exact = trace(network, planes[:2], ["evaluation"])
    stored = {
        each.name: onnx.numpy_helper.to_array(each)
        for model in (exact, quantise(exact, planes, True))
        for each in onnx.load_from_string(model).graph.initializer
    }
    names = [name for name, array in stored.items() if array.shape[2:] == (3, 3) and array.dtype == np.float32]
    assert len(names) == 7
    for name in names:
        errors = stored[f"{name}_quantized"] - stored[name] / stored[f"{name}_scale"][:, None, None, None]
        assert np.abs(errors.sum(axis=(2, 3))).max() < 1.001
