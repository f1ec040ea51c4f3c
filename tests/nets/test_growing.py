"""Taking a network to more blocks and channels, and to other boards."""

import dataclasses

import pytest
import torch
from helpers import ROOT
from run_helpers import ON_CPU, state_of

from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint

SMALL = ROOT / "checkpoints/go9-small.pt"  # 3x32


@pytest.mark.parametrize(("blocks", "channels"), [(5, 32), (3, 40), (8, 36)])
def test_a_grown_network_computes_the_same_function_in_play_and_in_training(blocks, channels):
    small = load_checkpoint(SMALL)
    large = small.adapted(small.game, dataclasses.replace(small.config, blocks=blocks, channels=channels))
    planes = torch.from_numpy(sample_planes(small.game, small.encoder)[::8]) / 64
    for training in (False, True):
        torch.testing.assert_close(*(each.module.train(training)(planes) for each in (large, small)), atol=1e-4, rtol=0)


def test_every_new_weight_learns(go_rl, games_file, tmp_path):
    """The records are 5x5 games, so the network also moves to that board."""
    settings = [*ON_CPU, "--set", "network.blocks=5", "--set", "network.channels=40"]
    command = ["train-supervised", "--run", tmp_path, "--init", SMALL, "--data", games_file, *settings]
    code, _, errors = go_rl(*command, "--set", "steps=1")
    assert (code, "may be much weaker on 5x5" in errors) == (0, True)
    before = state_of(tmp_path)["learner"]["network"]
    assert go_rl(*command, "--set", "steps=5")[0] == 0
    after, network = state_of(tmp_path)["learner"]["network"], load_checkpoint(tmp_path / "latest.pt")
    assert (network.game.size, str(network.config)) == (5, "5x40")
    assert all((before[name] != after[name]).float().mean() > 0.5 for name in before if name.endswith("0.weight"))


def test_a_network_has_the_same_outputs_whichever_size_it_was_loaded_for():
    native = load_checkpoint(SMALL)
    moved = load_checkpoint(SMALL, native.game.resized(13))
    planes = sample_planes(moved.game, moved.encoder)[::32]
    expected = native.module(torch.from_numpy(planes) / 64)["policy"].detach().numpy()
    assert TorchEvaluator(moved)(planes).logits == pytest.approx(expected, abs=1e-5)
