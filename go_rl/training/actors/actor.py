"""An actor: self-play on one or more threads, with the fastest inference that its device offers."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from go_rl.games import Game
from go_rl.nets.backends.devices import find_device
from go_rl.nets.backends.evaluators import Backend, make_evaluator
from go_rl.nets.backends.hardware import keep_freed_memory
from go_rl.nets.backends.sample_planes import SAMPLE_COUNT
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.search.cache import USUAL_CAPACITY, CachedEvaluator
from go_rl.search.evaluator import Evaluation, Evaluator, in_batches
from go_rl.training.actors.games import SelfPlay
from go_rl.training.config import Config

_CACHE_PER_GAME = 200  # in evaluations
_CPU_BATCH = 512  # The activations of more positions fall out of the processor's caches.

Weights = dict[str, np.ndarray]


class Update(NamedTuple):
    """What the learner sends to actors. Within a session, the config changes only from stage to stage."""

    config: Config
    weights: Weights
    openings: Sequence[Record] = ()  # the beginnings of recorded games, from which some games go on


class SelfPlayBatch(NamedTuple):
    """What actors report: the games that ended, and the work that they did."""

    records: list[Record]
    evaluations: int  # by the network, not counting cache hits
    backends: frozenset[str] = frozenset()  # on which the network ran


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
    """Plays on the game's board, and on each that the config mixes in. Unfinished games carry on between calls."""

    def __init__(self, game: Game, seed: np.random.SeedSequence) -> None:
        keep_freed_memory()
        self._game, self._seed = game, seed
        self._boards: dict[int, _Board] = {}

    def play(self, update: Update | None, seconds: float) -> SelfPlayBatch:
        """Play for about this long, or with 0 seconds for one call of `SelfPlay.play`. The first needs an update."""
        if update:
            self._shares = update.config.size_shares(self._game)
            for size in self._shares:
                if size not in self._boards:
                    self._boards[size] = _Board(self._game.resized(size), self._seed, update)
                self._boards[size].take_in(update)
        furthest_behind = min(self._shares, key=lambda size: self._boards[size].searches / self._shares[size])
        return self._boards[furthest_behind].play(seconds)


class _Board:
    """Self-play on one board size: a loop for each thread, all on one network."""

    def __init__(self, game: Game, seed: np.random.SeedSequence, first: Update) -> None:
        config, self._game = first.config, game
        self._network, self._device = self._new_network(config), find_device(config.device)
        self._evaluator: Backend | None = None
        encoder, openings = self._network.encoder, self._own(first.openings)
        self._threads = [
            _SearchThread(SelfPlay(game, encoder, config.search, config.selfplay, rng, openings))
            for rng in map(np.random.default_rng, seed.spawn(config.selfplay.threads))
        ]
        self._pool = ThreadPoolExecutor(len(self._threads))

    @property
    def searches(self) -> int:
        return sum(thread.loop.full_searches for thread in self._threads)

    def play(self, seconds: float) -> SelfPlayBatch:
        assert self._evaluator
        deadline = time.monotonic() + seconds
        each = self._pool.map if len(self._threads) > 1 else map  # A debugger can follow a single thread.
        played = merge(list(each(lambda thread: thread.play(deadline), self._threads)))
        return played._replace(backends=frozenset([self._evaluator.backend]))

    def take_in(self, update: Update) -> None:
        config, recent = update.config, self._threads[0].recent_planes
        if config.network != self._network.config:
            self._network = self._new_network(config)
        self._network.module.load_state_dict({name: torch.tensor(array) for name, array in update.weights.items()})
        self._evaluator = make_evaluator(
            self._network,
            self._device,
            config.precision,
            planes=np.stack(recent) if len(recent) == SAMPLE_COUNT else None,
            threads=len(self._threads),
            batch_size=config.selfplay.games,
            replacing=self._evaluator,
        )
        evaluator = in_batches(self._evaluator, _CPU_BATCH) if self._device.type == "cpu" else self._evaluator
        cache_capacity = max(USUAL_CAPACITY, _CACHE_PER_GAME * config.selfplay.games)
        for thread in self._threads:
            thread.use(evaluator, cache_capacity, self._network.encoder.history)
            thread.loop.change(config.search, config.selfplay, self._own(update.openings))

    def _new_network(self, config: Config) -> Network:
        with torch.random.fork_rng(devices=[]):  # Its random weights are replaced before it plays.
            return Network(self._game, config.network)

    def _own(self, openings: Sequence[Record]) -> list[Record]:
        return [each for each in openings if each.size == self._game.size]
