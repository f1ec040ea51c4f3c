"""The records of a supervised run, as datasets."""

from pathlib import Path

from go_rl.games import Go
from go_rl.records.collection import split, usable_games
from go_rl.training.dataset import Dataset
from go_rl.training.run import Run


def read_datasets(run: Run, data: list[Path]) -> tuple[Dataset, Dataset]:
    """For training and for validation. A run without a game is prepared for the commonest size."""
    records = usable_games(data, run.game.size if run.game else None, drop_repeats=True)
    if run.game is None:
        run.prepare(Go(records[0].size))
    datasets = Dataset(run.learner.network.game), Dataset(run.learner.network.game)
    for dataset, part in zip(datasets, split(records, run.config.validation_share), strict=True):
        dataset.add(part)
    return datasets
