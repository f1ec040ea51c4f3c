"""The records of `--data`, as both training loops use them."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED, file_digests
from go_rl.games import Game, Go, require_go
from go_rl.games.base import Encoder
from go_rl.records.collection import Collection
from go_rl.records.record import Record, game_of_all
from go_rl.records.sources import find_files
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.parallel import distributed

_log = logging.getLogger(__name__)

PACKAGED_GAMES = PACKAGED / "data" / "selfplay9.tar.xz"

Datasets = dict[int, Dataset]  # by board size


class Split(NamedTuple):
    training: Datasets
    held_out: Datasets
    learned: np.ndarray  # the `Collection.marks` of all that a network has learned, once it has trained on these


class TrainingRecords:
    """Those in some files, and any that a Python program has `given`."""

    def __init__(self, paths: Sequence[Path], given: Sequence[Record] = ()) -> None:
        self.paths, self.given = paths, given

    def __bool__(self) -> bool:
        return bool(self.paths or self.given)

    def check_game(self, game: Game) -> None:
        if self.paths:
            require_go(game, "records are games of Go")
        if self.given and (kind := game_of_all(self.given).kind) != game.kind:
            raise InputError(f"the records are games of {kind}, not of {game.kind}")

    @cached_property
    def _collection(self) -> Collection:
        return Collection(self.paths, self.given)  # Reading is slow, and a finished run does not need it.

    def game_for(self, initial: Game | None) -> Game:
        """The game of the first network if any record has its size. Otherwise the board is the records' commonest."""
        if not self:
            return initial or Go()
        if initial and (not isinstance(initial, Go) or initial.size in self._collection.table.games["size"]):
            return initial
        return (initial or (game_of_all(self.given) if self.given else Go())).resized(self._collection.commonest_size)

    @cached_property
    def digest(self) -> str:
        """Of the files' contents, whatever they are called, and of the given records' moves and targets."""
        digests = file_digests(map(Path, find_files(self.paths))).values()
        digest = hashlib.sha256("".join(sorted(digests)).encode())
        for record in self.given:
            for array in (record.moves, *(record.targets or ())):
                digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()

    def marks(self) -> np.ndarray | None:
        """Those of all the games. None without `--data`."""
        return self._collection.marks(np.arange(len(self._collection.table.games))) if self else None

    def datasets(
        self, game: Game, config: Config, encoder: Encoder, learned: np.ndarray | None, beside_selfplay: bool
    ) -> Split:
        """Of the game's own size, and of each mixed one that has records. No `learned` game is held out.

        Self-play shows ownership better than playouts, and leads better than records: only close games get counted.
        """
        split = Split({}, {}, np.zeros(0, np.int32) if learned is None else learned)
        if not self:
            return split
        collection, games, alone = self._collection, self._collection.table.games, not beside_selfplay
        rows = collection.choose(game.size, config.data, also=config.listed_sizes())
        for size in np.unique(games["size"][rows]).tolist():
            kept, held_out = collection.split(rows[games["size"][rows] == size], config.validation_share, learned)
            board, records, sides = game.resized(size), collection.records, config.data.sides
            split.training[size] = Dataset(
                board, encoder, records(kept), sides=sides(games[kept]), endings=alone, margins=alone
            )
            if len(held_out):
                split.held_out[size] = Dataset(board, encoder, records(held_out), sides=sides(games[held_out]))
            split = split._replace(learned=np.union1d(split.learned, collection.marks(kept)))
        if count := sum(each.games_without_result for each in split.training.values()):
            _log.info(f"{count:,} games teach only their moves: they lack a usable result, or a komi of 4 or more.")
        positions = sum(map(len, split.training.values()))
        distributed.require_same(positions, "--data must hold the same games on every machine")
        return split
