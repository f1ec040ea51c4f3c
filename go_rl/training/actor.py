"""An actor: self-play on whatever runs the network fastest where it stands."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from go_rl.games import Game
from go_rl.nets.hardware import find_device
from go_rl.nets.model import Network
from go_rl.nets.onnx_backend import OnnxEvaluator
from go_rl.nets.torch_backend import CudaGraphEvaluator, TorchEvaluator, half_precision
from go_rl.records.record import Record
from go_rl.search.evaluator import CachedEvaluator, Evaluator
from go_rl.training.config import Config
from go_rl.training.selfplay import SelfPlay

Weights = dict[str, np.ndarray]


class Harvest(NamedTuple):
    records: list[Record]
    evaluations: int  # leaves searched, whether or not a cache knew them


def weights_of(network: Network) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


class Actor:
    """One self-play loop for each thread, all on one network. Unfinished games carry on between calls."""

    def __init__(self, game: Game, config: Config, seed: np.random.SeedSequence) -> None:
        self._device = find_device(config.device)
        self._loops = [
            SelfPlay(game, config.search, config.selfplay, np.random.default_rng(each))
            for each in seed.spawn(config.selfplay.threads)
        ]
        self._network = Network(game, config.network).eval().to(self._device)
        self._evaluators: list[Evaluator] = [TorchEvaluator(self._network) for _ in self._loops]
        if self._device.type == "cuda":
            self._network = half_precision(self._network, self._device)
            self._evaluators = [CudaGraphEvaluator(self._network, config.selfplay.games) for _ in self._loops]
        self._threads = ThreadPoolExecutor(len(self._loops))

    def play(self, weights: Weights | None, seconds: float) -> Harvest:
        """Take new weights, if any, and play for about this long."""
        if weights is not None:
            self._load(weights)
        deadline = time.monotonic() + seconds

        def work(loop: SelfPlay, evaluator: Evaluator) -> Harvest:
            records, before = [], loop.evaluations
            while time.monotonic() < deadline:
                records += loop.play(evaluator)
            return Harvest(records, loop.evaluations - before)

        return merge(list(self._threads.map(work, self._loops, self._evaluators)))

    def _load(self, weights: Weights) -> None:
        self._network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        if self._device.type == "cpu":
            frozen = OnnxEvaluator(self._network)
            self._evaluators = [CachedEvaluator(frozen) for _ in self._loops]
        elif self._device.type == "cuda":
            torch.cuda.synchronize(self._device)  # The threads' streams do not wait for this one.


def merge(harvests: list[Harvest]) -> Harvest:
    records = [record for harvest in harvests for record in harvest.records]
    return Harvest(records, sum(harvest.evaluations for harvest in harvests))
