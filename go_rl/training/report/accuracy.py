"""How well a network predicts the moves and winners of recorded games."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from go_rl.arena.statistics import Tally
from go_rl.common.processes import thread_count
from go_rl.games import require_go
from go_rl.nets.backends import cpu_batch
from go_rl.nets.backends.devices import find_device
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.sample_planes import SAMPLE_COUNT
from go_rl.nets.checkpoint import fit_to_game, load_checkpoint
from go_rl.nets.network import Network
from go_rl.records.collection import Collection, Filters
from go_rl.training.data.dataset import Dataset

_GPU_BATCH = 512

Interval = tuple[float, float]  # 95%


class Accuracy(NamedTuple):
    positions: int
    move_accuracy: float  # how often the likeliest legal move was played
    winner_accuracy: float | None  # over the games won by count or resignation; None without any
    value_error: float | None  # mean squared, over the games with a value
    move_interval: Interval
    winner_interval: Interval | None

    def __str__(self) -> str:
        shares = [f"{self.move_accuracy:.1%} of moves ({_percents(self.move_interval)})"]
        if self.winner_interval:
            shares.append(f"{self.winner_accuracy:.1%} of winners ({_percents(self.winner_interval)})")
        return f"{' and '.join(shares)} predicted, over {self.positions:,} positions, with 95% intervals."


def _percents(interval: Interval) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _interval(right: np.ndarray, games: np.ndarray) -> Interval:
    """For the share of bool [N] that is true. Positions of the same one of int [N] games tend to be right together.

    They then count as fewer, by the design effect of Kish (1965), "Survey sampling".
    """
    tally, deviations = Tally(int(right.sum()), 0, int((~right).sum())), right - right.mean()
    together, alone = np.square(np.bincount(games, deviations)).sum(), np.square(deviations).sum()
    tally.repeats = int(len(right) * (1 - alone / together)) if together > alone else 0
    return tally.interval


class Predictions(NamedTuple):
    """A network's predictions at N recorded positions. Values are for the player to move."""

    turns: np.ndarray  # int [N]: the moves made before each
    right: np.ndarray  # bool [N]: whether the likeliest legal move was played
    values: np.ndarray  # float32 [N]: the network's
    results: np.ndarray  # float32 [N]: the game's; NaN where it is unknown, or if the network has no value
    games: np.ndarray  # int [N]: the record of each

    def accuracy(self) -> Accuracy:
        won, known = np.abs(self.results) == 1, ~np.isnan(self.results)
        winners = np.sign(self.values[won]) == self.results[won]
        return Accuracy(
            len(self.right),
            float(np.mean(self.right)),
            float(np.mean(winners)) if won.any() else None,
            float(np.mean((self.values[known] - self.results[known]) ** 2)) if known.any() else None,
            _interval(self.right, self.games),
            _interval(winners, self.games[won]) if won.any() else None,
        )

    def accuracy_by_move(self, width: int = 5) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each run of `width` moves: the mean move number, and the shares of moves and of winners predicted."""
        won = np.abs(self.results) == 1
        winners = np.where(won, np.sign(self.values) == self.results, np.nan)
        groups = self.turns // width
        return _means(groups, self.turns + 1), _means(groups, self.right), _means(groups, winners)

    def calibration(self, bins: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """For each band of predicted win rates: their mean, and the share of those games that was won."""
        known = ~np.isnan(self.results)
        predicted, scored = (self.values[known] + 1) / 2, (self.results[known] + 1) / 2
        bands = np.minimum(predicted * bins, bins - 1).astype(int)
        return _means(bands, predicted), _means(bands, scored)


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """One for each group that occurs, in order. A NaN is left out, and a group with nothing else is NaN."""
    members, known = np.unique(groups, return_inverse=True)[1], ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(members, np.where(known, values, 0)) / np.bincount(members, known)


def predict(
    network: Network, dataset: Dataset, indices: np.ndarray, device: str = "cpu", precision: str = "auto"
) -> Predictions:
    """At int [N] positions of the dataset."""
    found, threads = find_device(device), thread_count()
    batch_size = cpu_batch(dataset.game.size) if found.type == "cpu" else _GPU_BATCH
    planes = dataset.samples(np.random.default_rng(0).integers(len(dataset), size=SAMPLE_COUNT)).planes
    with _one_torch_thread():
        evaluator = make_evaluator(network, found, precision, planes=planes, threads=2, batch_size=batch_size)

        def predict_batch(some: np.ndarray) -> tuple[np.ndarray, ...]:
            samples, (games, turns) = dataset.samples(some), dataset.locate(some)
            logits, values, *_ = evaluator(samples.planes)
            right = np.where(samples.legal, logits, -np.inf).argmax(1) == samples.policies.argmax(1)
            results = samples.values if "value" in network.heads else np.full(len(values), np.nan)
            return turns, right, values, results, games

        batches = np.split(indices, range(batch_size, len(indices), batch_size))
        with ThreadPoolExecutor(threads) as pool:
            done = list(tqdm(pool.map(predict_batch, batches), "evaluating", len(batches), leave=False, disable=None))
    return Predictions(*map(np.concatenate, zip(*done, strict=True)))


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """On a busy machine, torch's threads spend most of their time waiting for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def load_for_evaluation(
    checkpoint: Path, data: list[Path], trust: bool, size: int | None, player: str
) -> tuple[Network, Dataset]:
    """The usable games of one board size, by default the network's own. Only a named player's moves are targets."""
    network = load_checkpoint(checkpoint, trust=trust)
    game = require_go(network.game, f"records are games of Go, so {checkpoint} must be for Go")
    network = fit_to_game(network, game.resized(size or game.size), checkpoint)
    collection, filters = Collection(data), Filters(player)
    rows, table = collection.choose(network.game.size, filters if player else None), collection.table
    return network, Dataset(network.game, network.encoder, table.records(rows), sides=filters.sides(table.games[rows]))
