import numpy as np
import pytest
import torch
from run_helpers import self_play

from go_rl import load_game
from go_rl.nets.network import Network, NetworkConfig
from go_rl.training.data.dataset import Dataset
from go_rl.training.learner import Learner, LearnerConfig

GAME = load_game("go:size=5")


@pytest.fixture(scope="module")
def samples():
    return Dataset(GAME, GAME.default_encoder, self_play(GAME, 8)).samples(np.arange(99))


def new_learner(channels, mixed_sizes=()):
    torch.manual_seed(0)
    network = Network(GAME, NetworkConfig(1, channels))
    network.mixed_sizes = list(mixed_sizes)
    return Learner(network, LearnerConfig(), "cpu")


def test_the_number_of_threads_changes_only_the_rounding(samples):
    results, before = [], torch.get_num_threads()
    for threads in (1, 3):
        torch.manual_seed(0)
        learner = Learner(Network(GAME, NetworkConfig(1, 64)), LearnerConfig(), "cpu", "float32")
        learner.use_threads(threads, fixed=True)
        learner.step(samples, progress=0)
        module = learner.network.module
        results.append([*(each.grad for each in module.parameters()), *module.buffers()])
    torch.set_num_threads(before)
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("mixed_sizes", "moves"), [([3], [True, False, True]), ([], [True, True, True])])
def test_only_a_run_on_several_sizes_ends_with_fixed_statistics(samples, mixed_sizes, moves):
    learner, moved = new_learner(8, mixed_sizes), []
    means = learner.network.module.trunk[0][1].running_mean
    for progress in (0.5, 0.95, 0.5):  # Extending the run takes its progress back.
        learner.step(samples, progress)
        before = means.clone()
        learner.step(samples, progress)
        moved.append(not torch.equal(before, means))
    assert moved == moves


def test_the_statistics_that_are_fixed_are_the_averaged_ones(samples):
    learner = new_learner(8, mixed_sizes=[3])
    for _ in range(3):
        learner.step(samples, progress=0.5)
    means, averaged = (each.module.trunk[0][1].running_mean for each in (learner.network, learner.averaged))
    expected = averaged.clone()
    assert not torch.equal(means, expected)
    learner.step(samples, progress=0.95)
    assert torch.equal(means, expected)


def test_graphs_are_dropped_for_a_larger_board_and_for_fixed_statistics(samples, monkeypatch):
    learner, recorded = new_learner(8, mixed_sizes=[3]), []

    def record(step, batch, device):
        recorded.append(batch.planes.shape[-1])
        return lambda batch: {}

    monkeypatch.setattr("go_rl.training.parallel.cuda_step.CudaGraphStep", record)
    learner._uses_graphs = True
    for size, progress in [(3, 0), (3, 0), (5, 0), (3, 0), (5, 0), (3, 0), (5, 0.95), (5, 0.95)]:
        learner.step(samples._replace(planes=samples.planes[..., :size, :size]), progress)
    assert recorded == [3, 5, 3, 5]
