"""The int16 back end for tied weights gives torch's outputs."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from go_rl import load_game
from go_rl.agents.networks import SHIPPED, SHIPPED_19, converted_copy, load_network, shipped_network
from go_rl.common.jit import kernel
from go_rl.nets.backends.evaluators import disagreement, make_evaluator
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.tied.convert import convert
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.backends.tied.products import OUTPUTS, POINTS, multiply
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.network import ARCHITECTURES, Network, NetworkConfig, as_float_planes
from go_rl.nets.symmetric_weights import WeightTies


def tied_network(game, blocks=2, channels=16, spacing=16, **config):
    """With the running statistics of a few positions, so that every layer matters."""
    torch.manual_seed(0)
    network = Network(load_game(game), NetworkConfig(blocks, channels, **config))
    if network.module.doubt_head:
        nn.init.normal_(network.module.doubt_head.weight, std=0.1)
    WeightTies(network, spacing).tie()
    planes = sample_planes(network.game, network.encoder)[::4]
    with torch.no_grad():
        for _ in range(30):
            network.module.train()(as_float_planes(torch.from_numpy(planes)))
    network.module.eval()
    return network, planes


def assert_close_to_torch(evaluator, network, planes):
    found, expected = evaluator.all_heads(planes), TorchEvaluator(network).all_heads(planes)
    for ours, exact, tolerance in zip(found, expected, (0.02, 0.003, 0.1, 0.005, 0.002), strict=True):
        assert ours.shape == exact.shape
        assert np.abs(ours - exact).mean() < tolerance
        assert np.abs(ours - exact).max() < 10 * tolerance


@kernel
def compiled_multiply(features, rows, weights, sums):
    multiply(features, rows, weights, sums[:, 3 : 3 + POINTS])


def test_the_compiled_product_is_the_plain_one():
    rng = np.random.default_rng(0)
    features = rng.integers(-(2**15), 2**15, (40, 2 * POINTS), np.int16)
    for count in (0, 1, 33):
        rows, weights = (
            rng.integers(40, size=count, dtype=np.int32),
            rng.integers(-99, 99, (count, OUTPUTS, 2), np.int16),
        )
        found, expected = np.full((2, OUTPUTS, POINTS + 8), 7, np.int32)
        compiled_multiply(features, rows, weights, found)
        multiply(features, rows, weights, expected[:, 3 : 3 + POINTS])
        assert (found == expected).all()


def test_so_it_is_without_x86s_instruction():
    test = f"{__file__}::test_the_compiled_product_is_the_plain_one"
    subprocess.run([sys.executable, "-m", "pytest", test], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


@pytest.mark.parametrize(
    ("game", "channels", "spacing"),
    [
        ("go:size=5", 4, 16),  # no set of directions, and fewer channels than planes
        ("go:size=5", 13, 16),
        ("go:size=7,komi=-20", 24, 8),
        ("go:size=8", 48, 16),
        ("go:size=19", 32, 16),
        ("tictactoe", 16, 16),  # no pass, and no komi
    ],
)
def test_any_width_and_board_gives_torchs_outputs(game, channels, spacing):
    network, planes = tied_network(game, 3, channels, spacing)
    assert_close_to_torch(TiedEvaluator(convert(network), network.game), network, planes)


@pytest.mark.parametrize("game", ["go:size=5", "go:size=13,komi=150"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_gives_torchs_outputs(architecture, game):
    network, planes = tied_network(game, spacing=8, architecture=architecture)
    assert_close_to_torch(TiedEvaluator(convert(network), network.game), network, planes)


@pytest.mark.parametrize("size", [2, 9, 13, 19])
def test_the_shipped_copies_give_torchs_outputs(size):
    game = load_game(f"go:size={size}")
    network, evaluator = load_checkpoint(shipped_network(game), game), load_network("", game).evaluator
    planes = sample_planes(game, network.encoder)[::8]
    assert_close_to_torch(evaluator, network, planes)
    alone = np.concatenate([evaluator(position[None]).pack() for position in planes[::-1]])
    assert (alone[::-1] == evaluator(planes).pack()).all()


@pytest.mark.parametrize("path", [SHIPPED, SHIPPED_19])
def test_a_shipped_network_is_tied_and_needs_under_a_third_of_the_multiplications(path):
    network = load_checkpoint(path)
    dense = sum(each.weight.numel() for each in network.module.trunk.modules() if isinstance(each, nn.Conv2d))
    assert convert(network).filters.size == np.load(converted_copy(path))["filters"].size < dense / 3


def test_sums_do_not_overflow_when_every_weight_and_input_is_as_large_as_can_be():
    network, planes = tied_network("go:size=5", 1, 96, 8)
    for layer in network.module.trunk.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.constant_(layer.weight, 1 / layer.weight[0].numel())
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_parameters()
    assert_close_to_torch(TiedEvaluator(convert(network), network.game), network, np.full_like(planes, 64))


def hook(module):
    module.trunk[2].register_forward_hook(lambda _, inputs, output: 3 * output)


def replace_a_block(module):
    module.trunk[2] = nn.Identity()


def untie(module):
    nn.init.normal_(module.trunk[0][0].weight, std=0.1)


def weaken_one_filter(module):
    module.trunk[2].first[0].weight.data[0] *= 0.8


def hook_the_doubts(module):
    module.doubt_head.register_forward_hook(lambda _, inputs, output: 0 * output)


@pytest.mark.parametrize("change", [hook, replace_a_block, untie, weaken_one_filter, hook_the_doubts])
def test_auto_follows_a_users_change_to_the_module(change):
    network, planes = tied_network("go:size=5")
    assert make_evaluator(network).backend == "numba (int16)"
    change(network.module)
    evaluator = make_evaluator(network)
    assert evaluator.backend.startswith("ONNX Runtime")
    assert disagreement(evaluator(planes), TorchEvaluator(network)(planes)) < 0.1
