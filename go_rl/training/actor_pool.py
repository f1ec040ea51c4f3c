"""Actors in processes of their own, kept busy and supplied with the newest weights."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache

import numpy as np
import torch

from go_rl.common.errors import InputError
from go_rl.common.processes import workers
from go_rl.games import Game
from go_rl.training.actor import Actor, Harvest, Weights, merge
from go_rl.training.config import Config

ROUND_SECONDS = 0.5
_ROUNDS_AHEAD = 3  # An actor has work waiting, so it plays on while the learner is busy.


@lru_cache(maxsize=1)
def _actor(game: Game, config: Config, seed: tuple[int, ...]) -> Actor:
    torch.set_num_threads(1)
    return Actor(game, config, np.random.SeedSequence([*seed, game.size]))


def _play(game: Game, config: Config, seed: tuple[int, ...], weights: Weights | None) -> Harvest:
    return _actor(game, config, seed).play(weights, ROUND_SECONDS)


class ActorPool:
    def __init__(self, processes: list[Executor], config: Config, seed: tuple[int, ...]) -> None:
        self._processes, self._config, self._seed = processes, config, seed
        self.game: Game | None = None
        self._unsent: dict[int, Weights] = {}
        self._rounds: dict[Future[Harvest], int] = {}

    def publish(self, game: Game, weights: Weights) -> None:
        """Call it before the first `collect`. A new game makes the actors drop their unfinished ones."""
        self.game = game
        self._unsent = dict.fromkeys(range(len(self._processes)), weights)

    def collect(self, patience: float) -> Harvest:
        """What has been played since the last call, waiting up to `patience` seconds for something."""
        assert self.game is not None
        try:
            done, _ = wait(self._rounds, patience, FIRST_COMPLETED)
            harvests = [future.result() for future in done]
            self._rounds = {future: index for future, index in self._rounds.items() if future not in done}
            for index, process in enumerate(self._processes):
                for _ in range(_ROUNDS_AHEAD - list(self._rounds.values()).count(index)):
                    seed, weights = (*self._seed, index), self._unsent.pop(index, None)
                    self._rounds[process.submit(_play, self.game, self._config, seed, weights)] = index
        except BrokenProcessPool:
            raise InputError("an actor's process died, perhaps for lack of memory; the same command resumes") from None
        return merge(harvests)


@contextlib.contextmanager
def local_actors(count: int, config: Config, seed: tuple[int, ...]) -> Iterator[ActorPool]:
    with contextlib.ExitStack() as stack:
        yield ActorPool([stack.enter_context(workers(1)) for _ in range(count)], config, seed)
