"""Reading a set of games, filtering them, and splitting them for training and validation."""

import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.settings import setting
from go_rl.records.cache import cached
from go_rl.records.record import Record
from go_rl.records.sgf import MOST_MOVES
from go_rl.records.sources import NO_MOVES, ParsedGame, find_files
from go_rl.records.table import RecordTable, Skips, name_hash, read_table

_log = logging.getLogger(__name__)

_LARGE_FILE = 10**6
_ENOUGH_HELD_OUT = 30  # games


@dataclass(frozen=True)
class Filters:
    """Which of the records in `--data` a run learns from."""

    player: str = setting("", "If given, only this player's games are used, and only their own moves are learned")
    min_rating: int = setting(0, "If above 0, both players must be known to have at least this rating", 0)
    min_komi: float = setting(
        -1000.0, "The lowest komi. If either bound is set, games without komi are skipped", -1000, 1000
    )
    max_komi: float = setting(1000.0, "The highest komi", -1000, 1000)
    min_moves: int = setting(1, "The fewest moves in a game, passes included", 1)
    max_moves: int = setting(MOST_MOVES, "The most moves in a game", 1)

    def sides(self, games: np.ndarray) -> np.ndarray:
        """bool [G, 2]: whether Black's moves are wanted in each of a table's games, and White's."""
        return games["players"] == name_hash(self.player) if self.player else np.ones((len(games), 2), np.bool_)

    def exclusions(self, games: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each reason to skip a table's games, and the bool [G] mask of those to which it applies."""
        rating, komi, length = games["rating"], games["komi"], games["length"]
        if self.player:
            yield f"neither player is {self.player!r}", np.logical_not(self.sides(games).any(axis=1))
        if self.min_rating:
            yield "a player's rating is unknown", np.isnan(rating)
            yield f"a player is rated below {self.min_rating}", rating < self.min_rating
        if (self.min_komi, self.max_komi) != (Filters.min_komi, Filters.max_komi):
            yield "its komi is unknown", np.isnan(komi)
        yield f"its komi is below {self.min_komi:g}", komi < self.min_komi
        yield f"its komi is above {self.max_komi:g}", komi > self.max_komi
        yield f"it has fewer than {self.min_moves} moves", length < self.min_moves
        yield f"it has more than {self.max_moves} moves", length > self.max_moves


class Collection:
    """All the games in some files, folders and archives, after any `given` records."""

    def __init__(self, paths: Sequence[Path], given: Sequence[Record] = ()) -> None:
        self._paths, self._given = paths, given
        own = [RecordTable.of(ParsedGame(each.source or "a given record", each) for each in given)] if given else []
        # A large file is cached by itself, so that adding another does not make it be read again.
        groups = itertools.groupby(find_files(paths), lambda file: file if _is_large(file) else None)
        self.table = RecordTable.join(own + [cached(list(files), read_table) for _, files in groups])
        if len(self.table.games) == 0:
            raise self._nothing_usable(self.table.skips)

    @property
    def commonest_size(self) -> int:
        return int(np.bincount(self.table.games["size"]).argmax())

    def choose(
        self, size: int, filters: Filters | None = None, also: Sequence[int] = (), positions: bool = False
    ) -> np.ndarray:
        """The table's rows for a board size, and `also` for others. Filters remove duplicates too. Logs the skips.

        With `positions`, it keeps records that have only set-up stones.
        """
        games, skips = self.table.games, Skips(self.table.skips)
        kept = np.ones(len(games), np.bool_)

        def skip(reason: str, mask: np.ndarray) -> None:
            if len(rows := np.flatnonzero(kept & mask)):
                skips.add(reason, len(rows), self.table.sources[rows[0]])
                kept[rows] = False

        sizes = [size, *also]
        skip(f"the board is not {' or '.join(f'{each}x{each}' for each in sizes)}", ~np.isin(games["size"], sizes))
        if not positions:
            skip(NO_MOVES, games["length"] == 0)
        if filters:
            for reason, mask in filters.exclusions(games):
                skip(reason, mask)
            repeats = kept.copy()
            repeats[np.flatnonzero(kept)[np.unique(games["fingerprint"][kept], return_index=True)[1]]] = False
            skip("it repeats another game", repeats)
        counts = {each: int((games["size"][kept] == each).sum()) for each in sizes}
        if not counts[size]:
            skip(f"the board is not {size}x{size}", kept)
            raise self._nothing_usable(skips)
        read = " and ".join(f"{count:,} games of {each}x{each}" for each, count in counts.items())
        _log.info("\n  ".join([f"Read {read}.", *skips.lines()]))
        return np.flatnonzero(kept)

    def records(self, rows: np.ndarray) -> Iterator[Record]:
        """At ascending rows. The given ones keep all that they have."""
        yield from (self._given[row] for row in rows[rows < len(self._given)])
        yield from self.table.records(rows[rows >= len(self._given)])

    def marks(self, rows: np.ndarray) -> np.ndarray:
        """int32 [N]: short fingerprints, by which a network remembers the games that it has learned."""
        return self.table.games["fingerprint"][rows].astype(np.int32)

    def split(self, rows: np.ndarray, share: float, learned: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Training and validation rows. Fingerprints decide, so the games' order does not.

        A small collection gives up a tenth of its games, if that is more than `share`. A game whose mark is among the
        `learned` is never held out, and nor is the only game.
        """
        fingerprints = self.table.games["fingerprint"][rows]
        ranked = rows[np.argsort(fingerprints, kind="stable")]
        least = min(math.ceil(len(rows) / 10), _ENOUGH_HELD_OUT) if share else 0
        count = min(max(least, int((fingerprints < share * 2**64).sum())), len(rows) - 1)
        is_new = np.ones(len(rows), np.bool_) if learned is None else ~np.isin(self.marks(ranked), learned)
        # If the network has learned all of the usual ones, the next new game must do.
        held_out = np.isin(
            rows, ranked[:count][is_new[:count]] if is_new[:count].any() else ranked[is_new][: min(count, 1)]
        )
        return rows[~held_out], rows[held_out]

    def _nothing_usable(self, skips: Skips) -> InputError:
        reasons = "; ".join(skips.lines()) or "no SGF files"
        return InputError(f"no usable game in {', '.join(map(str, self._paths)) or 'the records'}: {reasons}")


def _is_large(file: str) -> bool:
    return os.path.isfile(file) and os.path.getsize(file) > _LARGE_FILE
