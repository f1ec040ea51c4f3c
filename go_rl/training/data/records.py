"""The records of `--data`, as both training loops use them."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from go_rl.common.files import PACKAGED
from go_rl.games import Game, Go
from go_rl.games.base import Encoder
from go_rl.records.collection import Collection
from go_rl.records.record import Record
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.parallel import distributed

PACKAGED_GAMES = PACKAGED / "data" / "selfplay9.tar.xz"
_LOWEST_EVEN_KOMI = 4  # Even games have had 4.5 or more since komi came into use.

Datasets = dict[int, Dataset]  # by board size


class TrainingRecords:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    @cached_property
    def _collection(self) -> Collection:
        return Collection(self.paths)  # Reading is slow, and a finished run does not need it.

    def game_for(self, initial: Game | None) -> Game:
        """The game of the first network if any record has its size. Otherwise the board is the records' commonest."""
        if not self.paths:
            return initial or Go()
        if initial and (not isinstance(initial, Go) or initial.size in self._collection.table.games["size"]):
            return initial
        return (initial or Go()).resized(self._collection.commonest_size)

    def datasets(self, game: Game, config: Config, encoder: Encoder) -> tuple[Datasets, Datasets]:
        """For training, and for validation: of the game's own size, and of each mixed one that has records."""
        if not self.paths:
            return {}, {}
        collection = self._collection
        rows = collection.choose(game.size, config.data, also=config.listed_sizes())
        sizes, training, validation = collection.table.games["size"][rows], {}, {}
        for size in np.unique(sizes).tolist():
            kept, held_out = collection.split(rows[sizes == size], config.validation_share)
            board, records, shifted = game.resized(size), collection.table.records, config.shifted_komi_share
            learned = records(kept) if config.low_komi_results else map(_without_low_komi_result, records(kept))
            training[size] = Dataset(board, encoder, learned, endings=True, shifted_komi_share=shifted)
            validation[size] = Dataset(board, encoder, records(held_out))
        distributed.require_same(sum(map(len, training.values())), "--data must hold the same games on every machine")
        return training, validation


def _without_low_komi_result(record: Record) -> Record:
    """A handicap or a low komi only evens out the players, so the result cannot show what it is worth."""
    is_even = record.komi is not None and record.komi >= _LOWEST_EVEN_KOMI
    return record if is_even else dataclasses.replace(record, result=None)
