"""The speed of networks, on one core."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from go_rl.benchmarks.timing import Row, rates
from go_rl.games import Go
from go_rl.nets.backends import cpu_batch
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.network import Network, NetworkConfig
from go_rl.nets.symmetric_weights import WeightTies
from go_rl.records.record import Record
from go_rl.records.sources import read_games
from go_rl.training.data.batches import load_batches
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import PACKAGED_GAMES
from go_rl.training.learner import Learner, LearnerConfig

SIZES = (NetworkConfig(3, 32), NetworkConfig(4, 48), NetworkConfig(6, 64))
SHIPPED_SIZE = NetworkConfig(10, 96)
_ENCODER = Go().default_encoder


def inference_rates() -> Iterator[Row]:
    torch.set_num_threads(1)
    for game, size in [*itertools.product([Go()], [*SIZES, SHIPPED_SIZE]), (Go(19), SHIPPED_SIZE)]:
        network, planes = Network(game, size), sample_planes(game, _ENCODER)
        WeightTies(network, 8 if size == SHIPPED_SIZE else 16).tie()
        evaluators = [make_evaluator(network, precision=each, planes=planes) for each in ("float32", "int8", "auto")]
        planes = planes[: cpu_batch(game.size)]
        calls = (partial(each, planes) for each in (TorchEvaluator(network), *evaluators))
        plain, exact, int8, int16 = rates(len(planes), *calls, rounds=5)
        name = f"{size} on {game.size}x{game.size}"
        yield Row(f"{name}, torch, evaluations a second", plain)
        yield Row(f"{name}, ONNX Runtime", exact, "torch", plain)
        yield Row(f"{name}, ONNX Runtime in int8", int8, "torch", plain)
        yield Row(f"{name}, {evaluators[-1].backend}", int16, "int8", int8)


def training_rates() -> Iterator[Row]:
    """Including the time to build each batch."""
    torch.set_num_threads(1)
    dataset, config, rng = Dataset(Go(), _ENCODER, _packaged(200)), LearnerConfig(), np.random.default_rng(0)

    def step(learner: Learner) -> None:
        indices = rng.integers(len(dataset), size=config.batch_size)
        learner.step(next(load_batches([(dataset, indices)], learner.device)), 0)

    learners = [Learner(Network(Go(), size), config, "cpu") for size in SIZES]
    for size, rate in zip(
        SIZES, rates(config.batch_size, *(partial(step, each) for each in learners), rounds=6), strict=True
    ):
        yield Row(f"{size}, samples a second", rate)


def _packaged(count: int) -> list[Record]:
    return [entry.record for entry in itertools.islice(read_games([PACKAGED_GAMES]), count) if entry.record]
