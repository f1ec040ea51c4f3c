import dataclasses

import numpy as np
import pytest
import torch
from helpers import ROOT
from run_helpers import self_play

from go_rl import load_game
from go_rl.common.errors import InputError
from go_rl.nets.backends.cuda_backend import FusedBlock, half_precision
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.network import InferenceView
from go_rl.nets.resnet import Block
from go_rl.training.actors.actor import Actor, Update, weights_of
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.learner import Learner, LearnerConfig
from go_rl.training.parallel import cuda_step

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def test_what_a_cuda_graph_records_also_runs_on_a_cpu():
    """The network is a trained one. An untrained one answers all positions alike, to within float16's tolerance."""
    network = load_checkpoint(ROOT / "checkpoints/go9-small.pt")
    planes = sample_planes(network.game, network.encoder)[::8]
    view = InferenceView(half_precision(network, torch.device("cpu")), ["evaluation"], torch.float16)
    with torch.no_grad():
        (found,) = view(torch.from_numpy(planes))
    expected = TorchEvaluator(network)(planes).pack()
    assert found.numpy() == pytest.approx(expected, abs=0.1)
    assert expected.std(axis=0).mean() > 1


@pytest.mark.parametrize("pooling", [False, True])
def test_a_fused_block_computes_what_its_block_does(monkeypatch, pooling):
    """Plain operations stand in for cuDNN's kernels."""

    def convolution_add_relu(features, weight, added, factor, bias, *geometry):
        return (torch.conv2d(features, weight, bias, *geometry) + factor * added).relu()

    monkeypatch.setattr(torch, "cudnn_convolution_relu", lambda *arguments: torch.conv2d(*arguments).relu())
    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", convolution_add_relu)
    torch.manual_seed(0)
    block, features = Block(8, pooling), torch.randn(4, 8, 5, 5)
    with torch.no_grad():
        block(features * 3 + 1)  # This moves the statistics from their first values.
        fused = FusedBlock(block.eval())
        torch.testing.assert_close(fused(features), block(features))
    weight = fused.to(torch.float16).first[0]
    assert (weight.dtype, weight.is_contiguous(memory_format=torch.channels_last)) == (torch.float16, True)


def test_compiling_without_triton_names_the_setting(monkeypatch):
    monkeypatch.setattr(cuda_step, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"learner\.compile needs Triton"):
        cuda_step.compile_blocks(Block(8, pooling=False))


@needs_gpu
def test_a_cuda_graph_agrees_with_the_cpu_and_follows_new_weights(checkpoint):
    network = load_checkpoint(checkpoint)
    planes, evaluator = sample_planes(network.game, network.encoder), None
    for count in (128, 48, 3):
        network.module.trunk[3].first[1].running_mean -= 0.3
        network.module.trunk[3].second[1].running_var *= 0.5
        evaluator = make_evaluator(network, torch.device("cuda"), batch_size=48, replacing=evaluator)
        expected = TorchEvaluator(network)(planes[:count]).pack()
        assert evaluator(planes[:count]).pack() == pytest.approx(expected, abs=0.02)


@needs_gpu
def test_a_cuda_graph_keeps_its_weights_alive(checkpoint):
    network = load_checkpoint(checkpoint)
    planes, evaluator = (sample_planes(network.game, network.encoder), make_evaluator(network, torch.device("cuda")))
    before = evaluator(planes).pack()
    network.module.board_head[2].bias.data += 1
    other = make_evaluator(network, torch.device("cuda"))
    assert np.array_equal(evaluator(planes).pack(), before)
    assert not np.array_equal(other(planes).pack(), before)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_each_thread_of_an_actor_plays_its_own_games(checkpoint, device):
    network = load_checkpoint(checkpoint)
    config = dataclasses.replace(Config(device, network=network.config), selfplay=SelfPlayConfig(games=4, threads=2))
    actor = Actor(load_game("go:size=5"), np.random.SeedSequence(0))
    records = actor.play(Update(config, weights_of(network)), 0.01).records
    while len(records) < 16:
        records += actor.play(None, 0.05).records
    long_games = [record.moves.tobytes() for record in records if len(record.moves) > 10]  # Short ones may repeat.
    assert len(set(long_games)) == len(long_games) > 8


@needs_gpu
def test_a_run_moves_between_the_gpu_and_the_cpu(go_rl, games_file, tmp_path):
    for steps, device in enumerate(["cuda", "cpu", "cuda"], 1):
        settings = ["--set", f"device={device}", "--set", f"steps={3 * steps}", "--set", "learner.batch_size=32"]
        code, _, errors = go_rl("train-supervised", "--run", tmp_path, "--data", games_file, *settings)
        assert (code, f"on {device}" in errors) == (0, True)
    assert {tensor.device.type for tensor in torch.load(tmp_path / "latest.pt")["weights"].values()} == {"cpu"}


@needs_gpu
@pytest.mark.parametrize("compiled", [False, True])
def test_recorded_steps_learn_what_a_cpu_does(checkpoint, compiled):
    """The batches and the rates change after a recording. Uncompiled, so do their size and the kind of statistics."""
    start = load_checkpoint(checkpoint)
    start.mixed_sizes = [3]
    dataset, moved = Dataset(start.game, start.encoder, self_play(start.game, 16)), []
    for device in ("cpu", "cuda"):
        learner, rng = Learner(start.copy(), LearnerConfig(compile=compiled), device), np.random.default_rng(0)
        for step in range(40):
            count = 128 if compiled or step % 3 else 64
            progress = step / 49 if compiled else step / 40  # Statistics are fixed from 0.9.
            learner.step(dataset.samples(rng.integers(len(dataset), size=count)), progress)
        pairs = zip(learner.averaged.module.parameters(), start.module.parameters(), strict=True)
        moved.append(torch.cat([(new.cpu() - old).flatten() for new, old in pairs]))
    assert (moved[0] - moved[1]).norm() < 0.25 * moved[0].norm()
