"""The back ends give the network's outputs."""

import timeit

import numpy as np
import onnx
import pytest
import torch
from run_helpers import TINY

from go_rl import load_game
from go_rl.agents.networks import SHIPPED, SHIPPED_SMALL, shipped_network, shipped_onnx
from go_rl.nets.backends import onnx_trace
from go_rl.nets.backends.evaluators import Inference, cpu_evaluator, disagreement
from go_rl.nets.backends.onnx_backend import OnnxEvaluator
from go_rl.nets.backends.onnx_export import quantise
from go_rl.nets.backends.onnx_trace import trace
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig, as_float_planes
from go_rl.records.sources import read_games
from go_rl.training.data.dataset import Dataset
from go_rl.training.supervised import PACKAGED_GAMES


def test_outputs_are_the_same_alone_in_a_batch_and_after_saving(checkpoint, tmp_path):
    network = load_checkpoint(checkpoint)
    planes = sample_planes(network.game, network.encoder)[::16]
    together = TorchEvaluator(network)(planes).pack()
    save_checkpoint(network, tmp_path / "again.pt")
    exact = OnnxEvaluator(trace(network, planes[:2], ["evaluation"]), int8=False)
    for evaluator in (TorchEvaluator(load_checkpoint(tmp_path / "again.pt")), exact):
        alone = np.concatenate([evaluator(position[None]).pack() for position in planes])
        assert alone == pytest.approx(together, abs=1e-5)


def test_int8_and_the_shipped_copy_are_close_to_torch_on_real_positions():
    network = load_checkpoint(SHIPPED)
    entries = read_games([PACKAGED_GAMES])
    dataset = Dataset(network.game, network.game.default_encoder, [next(entries).record for _ in range(10)])
    planes, quantised = dataset.samples(np.arange(0, len(dataset), 3)).planes, cpu_evaluator(network)
    assert 0.001 < disagreement(quantised(planes), TorchEvaluator(network)(planes)) < 0.08
    shipped = OnnxEvaluator(shipped_onnx(SHIPPED).read_bytes(), int8=True)  # from scripts/export_shipped.py
    assert disagreement(shipped(planes), TorchEvaluator(network)(planes)) < 0.06
    exact = network.module(as_float_planes(torch.from_numpy(planes)))["ownership"].detach().numpy()
    assert np.abs(shipped.ownership(planes) - exact).mean() < 0.03
    assert quantised(planes[:1]).pack() == pytest.approx(quantised(planes).pack()[:1], abs=1e-4)


@pytest.mark.parametrize("size", [5, 13, 19])
def test_a_shipped_copy_is_close_to_torch_on_other_boards(size):
    game = load_game(f"go:size={size}")
    network, path = load_checkpoint(shipped_network(game), game), shipped_onnx(shipped_network(game))
    planes = sample_planes(game, network.encoder)[2::8]
    assert disagreement(OnnxEvaluator(path.read_bytes(), int8=True)(planes), TorchEvaluator(network)(planes)) < 0.08


def test_int8_is_tested_on_positions_that_did_not_calibrate_it():
    network = load_checkpoint(SHIPPED_SMALL)
    planes = sample_planes(network.game, network.encoder, TorchEvaluator(network))
    assert cpu_evaluator(network, planes).model.int8
    planes[:96] = 0  # Ranges that fit these are useless in a game.
    assert not cpu_evaluator(network, planes).model.int8


@pytest.mark.parametrize(("vnni", "portable", "largest"), [(True, False, 127), (True, True, 64), (False, False, 64)])
def test_weights_have_eight_bits_only_where_they_cannot_saturate(checkpoint, monkeypatch, vnni, portable, largest):
    monkeypatch.setattr("go_rl.nets.backends.onnx_export.has_vnni", lambda: vnni)
    network = load_checkpoint(checkpoint)
    planes = sample_planes(network.game, network.encoder)
    model = onnx.load_from_string(quantise(trace(network, planes[:2], ["evaluation"]), planes, True, portable))
    weights = [onnx.numpy_helper.to_array(each) for each in model.graph.initializer]
    assert max(np.abs(each).max() for each in weights if each.dtype == np.int8) == largest


@pytest.mark.parametrize(("int8_seconds", "backend"), [(0.5, "int8"), (0.9, "float32")])
def test_an_actor_uses_int8_only_where_it_is_clearly_faster(checkpoint, monkeypatch, int8_seconds, backend):
    monkeypatch.setattr(timeit, "timeit", lambda call, number: int8_seconds if call.func.model.int8 else 1.0)
    network = load_checkpoint(checkpoint)
    inference = Inference(network, torch.device("cpu"), threads=1, batch_size=8, timed=True)
    models = [inference.load(network.module.state_dict()) for _ in range(2)]
    assert [model.int8 for model in models] == [backend == "int8"] * 2
    assert inference.backend == f"ONNX Runtime ({backend})"


def test_a_value_only_network_has_a_uniform_prior():
    game = load_game("go:size=5")
    network = Network(game, NetworkConfig(1, 8, policy=False))
    evaluation = cpu_evaluator(network)(sample_planes(game, network.encoder)[:5])
    assert evaluation.logits.shape == (5, 26)
    assert not evaluation.logits.any()
    assert evaluation.values.any()


def test_self_play_runs_in_int8_on_its_newest_weights_without_torchs_old_exporter(go_rl, tmp_path, monkeypatch):
    export, exports = torch.onnx.export, []

    def later_export(*arguments, **options):
        if "dynamo" in options:
            raise TypeError("export() got an unexpected keyword argument 'dynamo'")
        exports.append(export(*arguments, **options))
        return exports[-1]

    monkeypatch.setattr(torch.onnx, "export", later_export)
    monkeypatch.setattr(onnx_trace, "_has_old_exporter", onnx_trace._has_old_exporter.__wrapped__)
    monkeypatch.setattr(onnx_trace, "_graphs", {})
    settings = ["--game", "tictactoe", "--actors", 0, *TINY, "--set", "steps=20"]
    code, output, errors = go_rl("train-selfplay", "--run", tmp_path, *settings)
    assert (code, output, "ONNX Runtime (int8)" in errors) == (0, "", True)
    network = load_checkpoint(tmp_path / "latest.pt")
    planes = sample_planes(network.game, network.encoder)
    exact = OnnxEvaluator(trace(network, planes[:2], ["evaluation", "ownership"]), int8=False)
    assert exact(planes).pack() == pytest.approx(TorchEvaluator(network)(planes).pack(), abs=1e-4)
    assert len(exports) == 1  # Its graph was made before training, and has been given the new weights.


@pytest.mark.parametrize("portable", [True, False])
def test_rounding_keeps_the_sum_of_every_kernel(portable):
    network = load_checkpoint(SHIPPED_SMALL)
    planes = sample_planes(network.game, network.encoder)
    exact = trace(network, planes[:2], ["evaluation"])
    stored = {
        each.name: onnx.numpy_helper.to_array(each)
        for model in (exact, quantise(exact, planes, True, portable))
        for each in onnx.load_from_string(model).graph.initializer
    }
    names = [name for name, array in stored.items() if array.shape[2:] == (3, 3) and array.dtype == np.float32]
    assert len(names) == 7
    for name in names:
        errors = stored[f"{name}_quantized"] - stored[name] / stored[f"{name}_scale"][:, None, None, None]
        assert np.abs(errors.sum(axis=(2, 3))).max() < 1.001
