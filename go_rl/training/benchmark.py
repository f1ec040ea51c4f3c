"""How close self-play comes to its limit: the bare forward pass of the same network at the same batch."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from go_rl.nets.hardware import find_device
from go_rl.nets.inference import fast_evaluators
from go_rl.nets.model import Network
from go_rl.nets.onnx_backend import sample_planes
from go_rl.search.evaluator import Evaluator
from go_rl.training.actor import weights_of
from go_rl.training.actor_pool import local_actors
from go_rl.training.config import Config


def forward_rate(network: Network, config: Config, threads: int, seconds: float) -> float:
    """Evaluations a second, with so many threads doing nothing else."""
    evaluators = fast_evaluators(network, find_device(config.device), threads, config.selfplay.games)
    planes = sample_planes(network.game).take(np.arange(config.selfplay.games), axis=0, mode="wrap")
    torch.set_num_threads(1)

    def work(evaluator: Evaluator) -> float:
        started, evaluations = time.monotonic(), 0
        while time.monotonic() < started + seconds:
            evaluations += len(evaluator(planes).values)
        return evaluations / (time.monotonic() - started)

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, evaluators))


def selfplay_rate(network: Network, config: Config, actors: int, seconds: float) -> float:
    """Positions a second that reach the network, so cache hits do not count. No learner runs."""
    with local_actors(actors, config, seed=(0,)) as pool:
        pool.publish(network.game, weights_of(network))
        while not pool.collect(patience=1).records:  # Start-up, and the first games' openings, are not timed.
            pass
        started, evaluations = time.monotonic(), 0
        while time.monotonic() < started + seconds:
            evaluations += pool.collect(patience=1).evaluations
        return evaluations / (time.monotonic() - started)
