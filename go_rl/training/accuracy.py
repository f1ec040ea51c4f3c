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
from go_rl.records.collection import usable_games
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


def measure(evaluator: Evaluator, dataset: Dataset, indices: np.ndarray, show: bool = False) -> Accuracy:
    right_moves, guesses, results = 0, [], []
    for first in tqdm(range(0, len(indices), 128), desc="evaluating", leave=False, disable=None if show else True):
        samples = dataset.samples(indices[first : first + 128])
        logits, values, _ = evaluator(samples.planes)
        right_moves += int(np.sum(np.where(samples.legal, logits, -np.inf).argmax(1) == samples.policies.argmax(1)))
        guesses.append(values.copy())
        results.append(samples.values)
    guess, result = np.concatenate(guesses), np.concatenate(results)
    won, known = np.abs(result) == 1, ~np.isnan(result)
    return Accuracy(
        len(indices),
        right_moves / len(indices),
        float(np.mean(np.sign(guess[won]) == result[won])) if won.any() else None,
        float(np.mean((guess[known] - result[known]) ** 2)) if known.any() else None,
    )


def evaluate(checkpoint: Path, data: list[Path]) -> Accuracy:
    """Over every position of the usable games, in float32."""
    network = load_checkpoint(checkpoint)
    if not isinstance(network.game, Go):
        raise InputError(f"{checkpoint} was made for {network.game.kind}, and records are games of Go")
    dataset = Dataset(network.game)
    dataset.add(usable_games(data, network.game.size, drop_repeats=False))
    return measure(TorchEvaluator(network.to(find_device())), dataset, np.arange(len(dataset)), show=True)
