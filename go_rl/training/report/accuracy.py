"""How well a network predicts the moves and winners of recorded games."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from go_rl.common.processes import thread_count
from go_rl.games import require_go
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.hardware import find_device
from go_rl.nets.checkpoint import fit_to_game, load_checkpoint
from go_rl.nets.network import Network
from go_rl.records.collection import Collection, Filters
from go_rl.search.evaluator import Evaluator
from go_rl.training.data.dataset import Dataset

_BATCH = 128


class Accuracy(NamedTuple):
    positions: int
    move_accuracy: float  # how often the likeliest legal move was played
    winner_accuracy: float | None  # over the games won by count or resignation; None without any
    value_error: float | None  # mean squared, over the games with a value

    def __str__(self) -> str:
        winners = "" if self.winner_accuracy is None else f" and {self.winner_accuracy:.1%} of winners"
        return f"{self.move_accuracy:.1%} of moves{winners} predicted, over {self.positions:,} positions."


class Predictions(NamedTuple):
    """A network's predictions at N recorded positions. Values are for the player to move."""

    turns: np.ndarray  # int [N]: the moves made before each
    right: np.ndarray  # bool [N]: whether the likeliest legal move was played
    values: np.ndarray  # float32 [N]: the network's
    results: np.ndarray  # float32 [N]: the game's; NaN where it is unknown, or if the network has no value
    surprises: np.ndarray  # float [N]: the policy's loss, the negative logarithm of the played move's probability

    def loss(self) -> float:
        """The policy's, plus the win rate's squared error, which one surprising game cannot dominate."""
        return float(self.surprises.mean()) + (self.accuracy().value_error or 0.0) / 4

    def accuracy(self) -> Accuracy:
        won, known = np.abs(self.results) == 1, ~np.isnan(self.results)
        return Accuracy(
            len(self.right),
            float(np.mean(self.right)),
            float(np.mean(np.sign(self.values[won]) == self.results[won])) if won.any() else None,
            float(np.mean((self.values[known] - self.results[known]) ** 2)) if known.any() else None,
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
    network: Network, evaluator: Evaluator, dataset: Dataset, indices: np.ndarray, threads: int = 1
) -> Predictions:
    """At those of int [N] positions whose move is a target, by an evaluator of the network."""

    def predict_batch(first: int) -> list[np.ndarray]:
        some = indices[first : first + _BATCH]
        samples = dataset.samples(some)
        (logits, values, _), played = evaluator(samples.planes), samples.policies > 0
        right = np.where(samples.legal, logits, -np.inf).argmax(1) == played.argmax(1)
        results = samples.values if "value" in network.heads else np.full(len(values), np.nan)
        surprises = np.logaddexp.reduce(logits, 1, initial=-np.inf, where=samples.legal | played) - (
            logits * played
        ).sum(1)
        return [each[played.any(axis=1)] for each in (dataset.locate(some)[1], right, values, results, surprises)]

    firsts = range(0, len(indices), _BATCH)
    with ThreadPoolExecutor(threads) as pool:
        results = (pool.map if threads > 1 else map)(predict_batch, firsts)
        batches = list(tqdm(results, "evaluating", len(firsts), leave=False, disable=None, delay=5))
    return Predictions(*map(np.concatenate, zip(*batches, strict=True)))


def predict_all(network: Network, dataset: Dataset, device: str = "cpu", precision: str = "float32") -> Predictions:
    evaluator = make_evaluator(network, find_device(device), precision, threads=2, batch_size=_BATCH)
    return predict(network, evaluator, dataset, np.arange(len(dataset)), thread_count())


def evaluate(
    checkpoint: Path, data: list[Path], trust: bool, device: str, precision: str, size: int | None, player: str
) -> Accuracy:
    """Over the usable games of one board size, by default the network's own: at every position, or at one player's."""
    network = load_checkpoint(checkpoint, trust=trust)
    game = require_go(network.game, f"records are games of Go, so {checkpoint} must be for Go")
    network = fit_to_game(network, game.resized(size or game.size), checkpoint)
    collection, filters = Collection(data), Filters(player)
    rows, table = collection.choose(network.game.size, filters if player else None), collection.table
    dataset = Dataset(network.game, network.encoder, table.records(rows), sides=filters.sides(table.games[rows]))
    return predict_all(network, dataset, device, precision).accuracy()
