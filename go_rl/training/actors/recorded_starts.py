"""The recorded positions from which some self-play games go on."""

import numpy as np

from go_rl.games import Game
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.search.evaluator import Evaluator, in_batches
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import Datasets

_STARTS = 512  # with each set of weights
_JUDGED, _MISJUDGED = 1024, 32  # Of so many random positions, so many count as misjudged.


def openings_for(
    board: Game, network: Network, records: Datasets, config: Config, rng: np.random.Generator
) -> list[Record]:
    """`recorded_starts` for each size that is played beside this board, and has records."""
    openings = []
    for size in sorted(config.size_shares(board).keys() & records.keys()):
        evaluator = TorchEvaluator(network.on_board(records[size].game))
        openings += recorded_starts(records[size], evaluator, config.selfplay.misjudged_share, rng)
    return openings


def recorded_starts(
    dataset: Dataset, evaluator: Evaluator, misjudged_share: float, rng: np.random.Generator
) -> list[Record]:
    """Random positions, and this share of those whose value is furthest from the game's result.

    A network that is sure of the wrong winner has often misread a fight, an eye space or a seki. The result only
    selects the position, so a game that was lost by a later blunder does no harm.
    """
    indices = rng.integers(len(dataset), size=_STARTS)
    if misjudged := round(misjudged_share * _STARTS):
        judged = rng.integers(len(dataset), size=_JUDGED)
        samples = dataset.samples(judged)
        errors = np.nan_to_num(abs(in_batches(evaluator, 64)(samples.planes).values - samples.values))
        indices[:misjudged] = rng.choice(judged[np.argsort(errors)[-_MISJUDGED:]], misjudged)
    return dataset.openings(indices)
