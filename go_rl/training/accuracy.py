"""How well a network predicts the moves and winners of recorded games."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from go_rl.common.errors import InputError
from go_rl.games import Go
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.hardware import find_device
from go_rl.nets.torch_backend import TorchEvaluator
from go_rl.records.collection import Collection
from go_rl.search.evaluator import Evaluator
from go_rl.training.dataset import Dataset


class Accuracy(NamedTuple):
    positions: int
    move_accuracy: float  # how often the likeliest legal move was played
    winner_accuracy: float | None  # over the games won by count or resignation; None without any
    value_error: float | None  # mean squared, over the games with a value

    def __str__(self) -> str:
        winners = "" if self.winner_accuracy is None else f" and {self.winner_accuracy:.1%} of winners"
        return f"{self.move_accuracy:.1%} of moves{winners} predicted, over {self.positions:,} positions."


class Predictions(NamedTuple):
    """For N positions. Values belong to the player to move."""

    turns: np.ndarray  # int [N]: the moves made before each
    right: np.ndarray  # bool [N]: whether the likeliest legal move was played
    values: np.ndarray  # float32 [N]: the network's
    results: np.ndarray  # float32 [N]: the game's, NaN where unknown


def predict(evaluator: Evaluator, dataset: Dataset, indices: np.ndarray, show: bool = False) -> Predictions:
    batches = []
    for first in tqdm(range(0, len(indices), 128), desc="evaluating", leave=False, disable=None if show else True):
        samples = dataset.samples(indices[first : first + 128])
        logits, values, _ = evaluator(samples.planes)
        right = np.where(samples.legal, logits, -np.inf).argmax(1) == samples.policies.argmax(1)
        batches.append((right, values.copy(), samples.values))
    return Predictions(dataset.locate(indices)[1], *map(np.concatenate, zip(*batches, strict=True)))


def measure(evaluator: Evaluator, dataset: Dataset, indices: np.ndarray, show: bool = False) -> Accuracy:
    _, right, guess, result = predict(evaluator, dataset, indices, show)
    won, known = np.abs(result) == 1, ~np.isnan(result)
    return Accuracy(
        len(indices),
        float(np.mean(right)),
        float(np.mean(np.sign(guess[won]) == result[won])) if won.any() else None,
        float(np.mean((guess[known] - result[known]) ** 2)) if known.any() else None,
    )


def evaluate(checkpoint: Path, data: list[Path]) -> Accuracy:
    """Over every position of the usable games, in float32."""
    network = load_checkpoint(checkpoint)
    if not isinstance(network.game, Go):
        raise InputError(f"{checkpoint} was made for {network.game.kind}, and records are games of Go")
    dataset, collection = Dataset(network.game), Collection(data)
    dataset.add(collection.table.records(collection.choose(network.game.size)))
    return measure(TorchEvaluator(network.to(find_device())), dataset, np.arange(len(dataset)), show=True)
