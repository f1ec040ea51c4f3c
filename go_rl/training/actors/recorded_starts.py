"""The recorded positions from which some self-play games go on."""

import numpy as np

from go_rl.records.record import Record
from go_rl.search.evaluator import Evaluator, in_batches
from go_rl.training.data.dataset import Dataset

_STARTS = 512  # with each set of weights
_JUDGED, _MISJUDGED = 1024, 32  # Of so many random positions, so many count as misjudged.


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
