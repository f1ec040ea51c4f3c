"""An actor: self-play on one or more threads, with the fastest inference that its device offers."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from go_rl.games import Game
from go_rl.nets.backends.evaluators import Inference
from go_rl.nets.backends.hardware import find_device, keep_freed_memory
from go_rl.nets.backends.onnx_backend import OnnxModel
from go_rl.nets.backends.sample_planes import SAMPLE_COUNT
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.search.cache import USUAL_CAPACITY, CachedEvaluator
from go_rl.search.evaluator import Evaluation, Evaluator
from go_rl.training.actors.games import SelfPlay
from go_rl.training.config import Config

_CACHE_PER_GAME = 200  # in evaluations

Weights = dict[str, np.ndarray]
Models = dict[int, OnnxModel]  # by board size


class Update(NamedTuple):
    """What the learner sends to actors. Within a session, the config changes only as `Growth` changes it."""

    config: Config
    weights: Weights
    openings: Sequence[Record] = ()  # the beginnings of recorded games, from which some games go on
    portable: bool = False  # Must a model of the weights run on other machines too?
    models: Models | None = None  # what another actor has made of the weights


class SelfPlayBatch(NamedTuple):
    """What actors report: the games that ended, and the work that they did."""

    records: list[Record]
    evaluations: int  # by the network, not counting cache hits
    backends: frozenset[str] = frozenset()  # on which the network ran
    models: Models | None = None  # those that the actor has just made


def merge(batches: list[SelfPlayBatch]) -> SelfPlayBatch:
    records = [record for batch in batches for record in batch.records]
    backends = frozenset(backend for batch in batches for backend in batch.backends)
    return SelfPlayBatch(records, sum(batch.evaluations for batch in batches), backends)


def weights_of(network: Network) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.module.state_dict().items()}


class _SearchThread:
    """One thread's games, and its count of evaluations."""

    def __init__(self, loop: SelfPlay) -> None:
        self.loop, self._evaluations = loop, 0
        self.recent_planes: deque[np.ndarray] = deque(maxlen=SAMPLE_COUNT)  # one position of each batch

    def use(self, evaluator: Evaluator, cache_capacity: int, history: range) -> None:
        def counted(planes: np.ndarray) -> Evaluation:
            self.recent_planes.append(planes[self._evaluations % len(planes)].copy())
            self._evaluations += len(planes)
            return evaluator(planes)

        self._evaluator = CachedEvaluator(counted, cache_capacity, ignored=history)

    def play(self, deadline: float) -> SelfPlayBatch:
        before = self._evaluations
        records = self.loop.play(self._evaluator)
        while time.monotonic() < deadline:
            records += self.loop.play(self._evaluator)
        return SelfPlayBatch(records, self._evaluations - before)


class Actor:
    """Plays on the game's board, and on each that the config mixes in. Unfinished games carry on between calls.

    Only a `timed` actor lets a measurement of speed choose its back end.
    """

    def __init__(self, game: Game, seed: np.random.SeedSequence, timed: bool = True) -> None:
        keep_freed_memory()
        self._game, self._seed, self._timed = game, seed, timed
        self._boards: dict[int, _Board] = {}

    def play(self, update: Update | None, seconds: float) -> SelfPlayBatch:
        """Play for about this long, or with 0 seconds for one call of `SelfPlay.play`. The first needs an update."""
        models = {}
        if update:
            self._shares = update.config.size_shares(self._game)
            for size in self._shares:
                if size not in self._boards:
                    self._boards[size] = _Board(self._game.resized(size), self._seed, self._timed)
                if model := self._boards[size].take_in(update):
                    models[size] = model
        furthest_behind = min(self._shares, key=lambda size: self._boards[size].searches / self._shares[size])
        return self._boards[furthest_behind].play(seconds)._replace(models=models)


class _Board:
    """Self-play on one board size: a loop for each thread, all on one network."""

    def __init__(self, game: Game, seed: np.random.SeedSequence, timed: bool) -> None:
        self._game, self._seed, self._timed = game, seed, timed
        self._config: Config | None = None

    @property
    def searches(self) -> int:
        return sum(thread.loop.full_searches for thread in self._threads)

    def play(self, seconds: float) -> SelfPlayBatch:
        deadline = time.monotonic() + seconds
        each = self._pool.map if len(self._threads) > 1 else map  # A debugger can follow a single thread.
        played = merge(list(each(lambda thread: thread.play(deadline), self._threads)))
        return played._replace(backends=frozenset([self._inference.backend]))

    def take_in(self, update: Update) -> OnnxModel | None:
        """Returns the model, if it has made one."""
        (config, weights, openings, portable, models), old = update, self._config
        openings = [each for each in openings if each.size == self._game.size]
        self._config, selfplay = config, config.selfplay
        if old is None or old.network != config.network:
            with torch.random.fork_rng(devices=[]):  # Its random weights are replaced before it plays.
                network = Network(self._game, config.network)
            device, self._encoder = find_device(config.device), network.encoder
            self._inference = Inference(network, device, selfplay.threads, selfplay.games, self._timed)
        if old is None:
            rngs = map(np.random.default_rng, self._seed.spawn(selfplay.threads))
            loops = (SelfPlay(self._game, self._encoder, config.search, selfplay, rng, openings) for rng in rngs)
            self._threads, self._pool = list(map(_SearchThread, loops)), ThreadPoolExecutor(selfplay.threads)

        model, recent = None, self._threads[0].recent_planes
        if models and self._game.size in models:
            self._inference.load_model(models[self._game.size])
        else:
            tensors = {name: torch.tensor(array) for name, array in weights.items()}
            model = self._inference.load(tensors, np.stack(recent) if len(recent) == SAMPLE_COUNT else None, portable)
        for thread, evaluator in zip(self._threads, self._inference.evaluators, strict=True):
            thread.use(evaluator, max(USUAL_CAPACITY, _CACHE_PER_GAME * selfplay.games), self._encoder.history)
            thread.loop.change(config.search, selfplay, openings)
        return model
