"""The records of a supervised run, as datasets."""

from pathlib import Path

from go_rl.games import Go
from go_rl.records.collection import Collection
from go_rl.training.dataset import Dataset
from go_rl.training.run import Run


def read_datasets(run: Run, data: list[Path]) -> tuple[Dataset, Dataset]:
    """For training and for validation. A run without a game is prepared for the commonest size."""
    collection = Collection(data)
    if run.game is None:
        run.prepare(Go(collection.commonest_size))
    game = run.learner.network.game
    datasets, chosen = (Dataset(game), Dataset(game)), collection.choose(game.size, run.config.data)
    for dataset, rows in zip(datasets, collection.split(chosen, run.config.validation_share), strict=True):
        dataset.add(collection.table.records(rows))
    return datasets
