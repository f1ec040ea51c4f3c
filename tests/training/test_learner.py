import numpy as np
import pytest
import torch
from run_helpers import self_play

from go_rl import load_game
from go_rl.nets.network import Network, NetworkConfig
from go_rl.training.data.dataset import Dataset
from go_rl.training.learner import Learner, LearnerConfig
from go_rl.training.threads import ThreadTuner

GAME = load_game("go:size=5")


@pytest.fixture(scope="module")
def samples():
    return Dataset(GAME, GAME.default_encoder, self_play(GAME, 8)).samples(np.arange(99))


@pytest.fixture
def on_avx2(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr("go_rl.training.learner.has_fast_bf16", lambda device: False)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def new_learner(channels, mixed_sizes=()):
    torch.manual_seed(0)
    network = Network(GAME, NetworkConfig(1, channels))
    network.mixed_sizes = list(mixed_sizes)
    return Learner(network, LearnerConfig(), "cpu")


def step_in_threads(learner, samples, threads, repeatable=False):
    """Returns the size of each batch that the network saw."""
    batches = []
    learner.network.module.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    learner.use_threads(threads, repeatable)
    learner._threads = ThreadTuner({threads})
    learner.step(samples, progress=0.95)
    return sorted(batches)


@pytest.mark.parametrize(
    ("channels", "threads", "repeatable", "parts"),
    [
        (64, 2, False, [49, 50]),
        (64, 8, False, [33] * 3),
        (64, 1, False, [99]),
        (64, 2, True, [99]),
        (8, 2, False, [99]),
    ],
)
def test_threads_share_a_batch_where_that_is_faster(samples, on_avx2, channels, threads, repeatable, parts):
    assert step_in_threads(new_learner(channels), samples, threads, repeatable) == parts


@pytest.mark.parametrize(("threads", "parts"), [(1, [33] * 3), (2, [49, 50]), (8, [33] * 3)])
def test_a_batch_too_large_for_the_caches_is_split_evenly_among_threads(samples, on_avx2, monkeypatch, threads, parts):
    monkeypatch.setattr("go_rl.training.batch_parts._PART_FEATURES", 1000)
    assert step_in_threads(new_learner(8), samples, threads) == parts


def test_with_fixed_statistics_the_parts_add_up_to_the_whole_gradient(samples, on_avx2):
    gradients = []
    for threads in (1, 2):
        learner = new_learner(64, mixed_sizes=[3])
        assert len(step_in_threads(learner, samples, threads)) == threads
        gradients.append(torch.cat([each.grad.flatten() for each in learner.network.module.parameters()]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[0].norm()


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

    monkeypatch.setattr("go_rl.training.learner.CudaGraphStep", record)
    learner._uses_graphs = True
    for size, progress in [(3, 0), (3, 0), (5, 0), (3, 0), (5, 0), (3, 0), (5, 0.95), (5, 0.95)]:
        learner.step(samples._replace(planes=samples.planes[..., :size, :size]), progress)
    assert recorded == [3, 5, 3, 5]
