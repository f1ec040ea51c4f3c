import dataclasses
import threading

import numpy as np
import pytest
import torch
from helpers import ROOT
from run_helpers import self_play

from go_rl import load_agent, load_game
from go_rl.agents.networks import SHIPPED
from go_rl.common.errors import InputError
from go_rl.common.settings import override
from go_rl.nets.backends import devices, evaluators
from go_rl.nets.backends.cuda_backend import FusedBlock, half_precision
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.network import InferenceView, Network
from go_rl.nets.resnet import Block
from go_rl.training.actors import pool
from go_rl.training.actors.actor import Actor, Update, weights_of
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import PACKAGED_GAMES
from go_rl.training.learner import Learner, LearnerConfig
from go_rl.training.parallel import cuda_step
from go_rl.training.setup.recipes import Recipe, read_recipe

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


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_gpu_recipe_plays_learns_and_grows_in_one_process(go_rl, tmp_path, monkeypatch, device):
    players, play = set(), Actor.play

    def noted(actor, *arguments):
        players.add(threading.current_thread().name)
        return play(actor, *arguments)

    monkeypatch.setattr(Actor, "play", noted)
    monkeypatch.setattr(evaluators, "_through_onnx", lambda network, *_: TorchEvaluator(network))
    monkeypatch.setattr(pool, "Worker", None)  # Starting a process would fail.
    recipe = read_recipe("gpu")
    small = {"network.blocks": 1, "network.channels": 8, "learner.batch_size": 16, "selfplay.games": 4, "steps": 12}
    shrunk = Recipe("", recipe.settings | small | {"device": device}, {32: {"network.blocks": 2}})
    (tmp_path / "gpu.toml").write_text(shrunk.as_toml())
    run = ["--run", tmp_path / "run", "--config", tmp_path / "gpu.toml", "--game", "go:size=5", "--actors", 2]
    code, _, errors = go_rl("train-selfplay", *run)
    assert (code, "is lost" in errors, load_checkpoint(tmp_path / "run/latest.pt").config.blocks) == (0, False, 2)
    assert any(name.startswith("actor") for name in players)
    assert not any(each.name.startswith("actor") for each in threading.enumerate())


@pytest.mark.parametrize(("name", "size"), [("gpu", 11), ("gpu-19x19", 19), ("gpu-fine-tune", 19)])
def test_a_gpu_recipe_ends_at_the_shipped_size_within_half_of_8_gb(name, size):
    """Most of the memory holds what the backward pass needs, which is counted here for a batch of two."""
    recipe, game, shipped = read_recipe(name), load_game(f"go:size={size}"), load_checkpoint(SHIPPED).config
    config = Config(network=shipped) if name == "gpu-fine-tune" else Config()
    for settings in (recipe.settings, *recipe.stages.values()):
        config = override(config, settings)
    assert config.network == shipped
    network, kept = Network(game, config.network), {}

    def keep(tensor):
        if tensor.shape[:1] == (2,):
            kept[tensor.data_ptr()] = tensor.nbytes
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network.module.train()(torch.zeros(2, network.encoder.planes, size, size))
    assert 1e9 < sum(kept.values()) / 2 * config.learner.batch_size < 4.3e9  # in float32, as on a card without bf16


@pytest.mark.parametrize(("seconds", "right", "chosen"), [(1, True, "cpu:0"), (3, True, "cpu"), (1, False, "cpu")])
def test_auto_takes_apples_gpu_only_if_it_is_right_and_faster(monkeypatch, capsys, seconds, right, chosen):
    """cpu:0 stands in for it."""

    def check(network, device):
        if not right:
            raise InputError("mps computes another gradient")

    find, timings = devices.find_device, iter([seconds, 2])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "find_device", lambda name: find(name.replace("mps", "cpu:0")))
    monkeypatch.setattr(devices, "beats_cpu", devices.beats_cpu.__wrapped__)
    monkeypatch.setattr(devices, "check_gradient", check)
    monkeypatch.setattr(devices, "_gradient_seconds", lambda *_: next(timings))
    assert str(find("auto")) == chosen
    assert ("another gradient" in capsys.readouterr().err) == (not right)


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=needs_gpu)])
def test_an_agent_analyses_on_its_device(checkpoint, device):
    game = load_checkpoint(checkpoint).game
    agents = [load_agent(f"policy:checkpoint={checkpoint},device={each}", game) for each in ("cpu", device)]
    here, there = (next(each.analyse(game.initial_state())) for each in agents)
    assert there.win_rate == pytest.approx(here.win_rate, abs=0.02)
    assert there.ownership == pytest.approx(here.ownership, abs=0.05)


def test_a_device_that_is_not_there_is_named(go_rl, games_file, tmp_path):
    for command in (
        ["match", "best:device=cuda:99", "random"],
        ["review", games_file, "--to", tmp_path / "reviewed", "--device", "cuda:99"],
        ["evaluate", SHIPPED, "--data", PACKAGED_GAMES, "--positions", 1, "--device", "cuda:99"],
    ):
        code, _, errors = go_rl(*command)
        assert (code, "device 'cuda:99' is not available" in errors) == (1, True)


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
