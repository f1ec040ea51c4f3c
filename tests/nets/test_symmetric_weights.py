import numpy as np
import pytest
import torch
from helpers import random_records
from run_helpers import TINY

from go_rl import load_game
from go_rl.games.symmetry import transform, transform_planes
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.training.data.dataset import Dataset
from go_rl.training.learner import Learner, LearnerConfig

GAME = load_game("go:size=5")


def asymmetry(network):
    """How far the outputs are from turning with the board. It uses the statistics of a batch of all orientations."""
    some = sample_planes(GAME, network.encoder)[5::16]
    trial = network.copy()
    trial.module.train()
    outputs = TorchEvaluator(trial)(np.concatenate([transform_planes(some, each) for each in range(8)])).pack()
    parts = np.split(outputs, 8)
    return max(np.abs(transform(parts[0], 5, each) - parts[each]).max() for each in range(8))


def train(learner, steps):
    dataset = Dataset(GAME, learner.network.encoder, random_records(GAME, 2))
    for _ in range(steps):
        learner.step(dataset.samples(np.arange(16)), progress=0)


@pytest.mark.parametrize(("channels", "spacing"), [(8, 16), (22, 16), (22, 8)])
def test_a_tied_network_stays_equivariant_while_it_learns_and_grows(channels, spacing):
    torch.manual_seed(0)
    network = Network(GAME, NetworkConfig(2, channels))
    assert asymmetry(network) > 0.1
    WeightTies(network, spacing).tie()
    learner = Learner(network, LearnerConfig(), "cpu")
    train(learner, 10)
    losses = learner.recent_measures()
    learner.change(learner.config, NetworkConfig(3, 32))
    train(learner, 40)  # past a refresh of Muon's whitening
    assert learner.recent_measures()["loss/policy"] < losses["loss/policy"]
    assert asymmetry(learner.network) < 0.01
    assert ties_of(learner.network).spacing == spacing


def test_init_keeps_the_ties_of_an_older_network(go_rl, games_file, tmp_path):
    older = Network(GAME, NetworkConfig(1, 16))
    WeightTies(older, 8).tie()
    save_checkpoint(older, tmp_path / "older.pt")
    options = ["--init", tmp_path / "older.pt", "--set", "network.channels=32", "--set", "steps=2"]
    assert go_rl("train-supervised", "--run", tmp_path / "run", "--data", games_file, *options)[0] == 0
    assert ties_of(load_checkpoint(tmp_path / "run/latest.pt")).spacing == 8


def test_ties_last_through_init_and_resuming_but_trained_weights_are_never_tied(go_rl, games_file, tmp_path):
    def is_tied(run, steps, *options):
        command = ["train-supervised", "--run", tmp_path / run, "--data", games_file, "--set", f"steps={steps}"]
        assert go_rl(*command, *options)[0] == 0
        return bool(ties_of(load_checkpoint(tmp_path / run / "latest.pt")))

    wider = ["--init", tmp_path / "first/latest.pt", *TINY, "--set", "network.channels=16"]
    assert is_tied("first", 20, *TINY)
    assert is_tied("first", 40)
    assert is_tied("wider", 20, *wider)
    assert not is_tied("first", 80, "--set", "learner.tie_weights=false")
    assert not is_tied("first", 90, "--set", "learner.tie_weights=true")
    assert not is_tied("wider and untied", 1, *wider)
