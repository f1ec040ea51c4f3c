"""The data loader: from indices of positions to augmented batches."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import numpy as np
import torch

from go_rl.common.processes import thread_count
from go_rl.games import Game
from go_rl.games.symmetry import transform, transform_planes
from go_rl.training.data.game_store import Samples
from go_rl.training.parallel import distributed


class Positions(Protocol):
    """A dataset, or a window of the replay buffer."""

    game: Game

    def samples(self, indices: np.ndarray) -> Samples: ...


class Mixture:
    """Two sets of positions of one game. An index i below 0 stands for position -1 - i of the second.

    In a batch, those must come last.
    """

    def __init__(self, first: Positions, second: Positions) -> None:
        self.game, self._first, self._second = first.game, first, second

    def samples(self, indices: np.ndarray) -> Samples:
        wanted = (self._first, indices[indices >= 0]), (self._second, -1 - indices[indices < 0])
        parts = [positions.samples(some) for positions, some in wanted if len(some)]
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def load_batches(picks: Iterable[tuple[Positions, np.ndarray]], device: torch.device) -> Iterator[Samples]:
    """An augmented batch for each pair of positions and int [B] indices. For a GPU, threads build them in advance."""

    def build(positions: Positions, indices: np.ndarray) -> Samples:
        return augment(positions.samples(distributed.own_part(indices)), positions.game)

    if device.type == "cpu":
        yield from itertools.starmap(build, picks)
        return
    threads = min(6, thread_count())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Samples]] = deque()
        for pick in picks:
            pending.append(pool.submit(build, *pick))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def augment(samples: Samples, game: Game, first: int = 0) -> Samples:
    """Apply the game's symmetries to the rows in turn, from its `first` one on, in place.

    If the rows are in random order, or `first` is random, each row gets a random symmetry.
    """
    for index, symmetry in enumerate(game.symmetries):
        rows = slice((index - first) % len(game.symmetries), None, len(game.symmetries))
        samples.planes[rows] = transform_planes(samples.planes[rows], symmetry)
        for values in (samples.legal, samples.policies, samples.replies, samples.ownership):
            values[rows] = transform(values[rows], game.size, symmetry)
    return samples


def shuffled_indices(count: int, batch_size: int, seen: int, seed: int) -> Iterator[np.ndarray]:
    """Endless batches that visit each of `count` indices once per epoch, starting after `seen` samples.

    They step through the indices by a stride near the golden section that is coprime to `count`. Unlike a stored
    permutation, that takes no memory, and resuming needs only `seen`.
    """
    stride = next(step for step in itertools.count(round(count * 0.381966)) if math.gcd(step, count) == 1)
    offset = np.random.default_rng(seed).integers(count)
    for first in itertools.count(seen, batch_size):
        indices = (offset + np.arange(first, first + batch_size) % count * stride) % count
        yield np.random.default_rng([seed, first]).permutation(indices)  # A row's place picks its symmetry.
