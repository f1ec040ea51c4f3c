"""Making the learner's batches: which positions each one holds, and their symmetries."""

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
from go_rl.training.data.records import Datasets
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.parallel import distributed
from go_rl.training.run import Run


class Positions(Protocol):
    """A dataset, or a window of the replay buffer."""

    game: Game

    def samples(self, indices: np.ndarray) -> Samples: ...


Pick = tuple[Positions, np.ndarray]  # a batch to build: int [B] indices into some positions


class Batches:
    """A run's batches, each of one board size. They follow its settings as it grows."""

    def __init__(self, run: Run, records: Datasets) -> None:
        self._run, self._records = run, records
        self._rng = np.random.default_rng([run.plan.seed, run.plan.session])  # All ranks draw the same batches.

    def of_records(self) -> Iterator[Samples]:
        """Endlessly, one epoch after another. A resumed run goes on with the same ones."""
        return load_batches(self._picks_of_records(), self._run.learner.device)

    def of_selfplay(self, replay: ReplayBuffer) -> Iterator[Samples]:
        """As many as are `allowed` now. Where there are records, `selfplay.record_share` of each comes from them."""
        picks = (self._pick_of_selfplay(replay) for _ in range(self.allowed(replay)))
        for samples in load_batches(picks, self._run.learner.device):
            replay.samples_used += self._from_selfplay(size=samples.planes.shape[-1])
            yield samples

    def allowed(self, replay: ReplayBuffer) -> int:
        """The learner waits for new games rather than use each position more than `selfplay.reuse` times."""
        samples = self._run.config.selfplay.reuse * replay.positions_added - replay.samples_used
        return max(0, int(samples / self._from_selfplay(replay.largest_size)))

    def _picks_of_records(self) -> Iterator[Pick]:
        run, seen = self._run, self._run.learner.samples_seen
        shares = run.config.size_shares(run.plan.game)
        while True:
            size = np.random.default_rng([seen, run.plan.seed]).choice(list(shares), p=list(shares.values()))
            indices = shuffled_indices(len(self._records[size]), run.config.learner.batch_size, seen, run.plan.seed)
            seen += len(indices)
            yield self._records[size], indices

    def _pick_of_selfplay(self, replay: ReplayBuffer) -> Pick:
        window, indices = replay.sample(self._run.config.learner.batch_size, self._rng, self._from_selfplay)
        if (records := self._records.get(window.game.size)) is None:
            return window, indices
        first = self._from_selfplay(window.game.size)
        indices[first:] = -1 - self._rng.integers(len(records), size=len(indices) - first)
        return _Mixture(window, records), indices

    def _from_selfplay(self, size: int) -> int:
        """How many samples of a batch of this board size come from self-play."""
        config = self._run.config
        record_share = config.selfplay.record_share if size in self._records else 0
        return math.ceil(config.learner.batch_size * (1 - record_share))


class _Mixture:
    """Two sets of positions of one game. An index i below 0 stands for position -1 - i of the second.

    In a batch, those must come last.
    """

    def __init__(self, first: Positions, second: Positions) -> None:
        self.game, self._first, self._second = first.game, first, second

    def samples(self, indices: np.ndarray) -> Samples:
        wanted = (self._first, indices[indices >= 0]), (self._second, -1 - indices[indices < 0])
        parts = [positions.samples(some) for positions, some in wanted if len(some)]
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def load_batches(picks: Iterable[Pick], device: torch.device) -> Iterator[Samples]:
    """An augmented batch for each pick. For a GPU, threads build them in advance."""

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


def shuffled_indices(count: int, batch_size: int, seen: int, seed: int) -> np.ndarray:
    """int [batch_size]: the batch after `seen` samples. Such batches visit each of `count` indices once per epoch.

    They step through the indices by a stride near the golden section that is coprime to `count`. Unlike a stored
    permutation, that takes no memory, and resuming needs only `seen`.
    """
    stride = next(step for step in itertools.count(round(count * 0.381966)) if math.gcd(step, count) == 1)
    offset = np.random.default_rng(seed).integers(count)
    indices = (offset + np.arange(seen, seen + batch_size) % count * stride) % count
    return np.random.default_rng([seed, seen]).permutation(indices)  # A row's place picks its symmetry.
