"""Any number of games in two arrays: a million Records would take a gigabyte more."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np

from go_rl.games import Move
from go_rl.records.record import Ending, Record, Result
from go_rl.records.sources import Entry

_GAME = np.dtype([
    ("size", np.int8),
    ("komi", np.float64),  # Here and below, NaN is unknown.
    ("outcome", np.int8),  # an index of _OUTCOMES
    ("lead", np.float64),
    ("stones", np.int16),  # in the setup
    ("length", np.int32),  # in moves
    ("rating", np.float32),  # the weaker player's
    ("fingerprint", np.uint64),
])  # fmt: skip
_OUTCOMES = [None, *((winner, ending) for winner in (0, 1, None) for ending in get_args(Ending))]


class Skips(dict[str, tuple[int, str]]):
    """For each reason, how many games were skipped, and where the first was."""

    def add(self, reason: str, count: int, first: str) -> None:
        before, first = self.get(reason, (0, first))
        self[reason] = (before + count, first)

    def lines(self) -> list[str]:
        return [f"{count:,} skipped because {reason} (first: {first})" for reason, (count, first) in self.items()]


@dataclass(frozen=True, eq=False)
class Table:
    """The G usable games of some input, and a count of the others."""

    games: np.ndarray  # _GAME [G]
    moves: np.ndarray  # int16 [M, 2]: each game's setup stones, then its moves
    sources: list[str]  # [G]
    skips: Skips = field(default_factory=Skips)

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Table":
        moves, sources, skips = bytearray(), [], Skips()

        def rows() -> Iterator[tuple]:
            for source, record, skipped in entries:
                if record is None or skipped:
                    reason, _, details = str(skipped).partition(" (")
                    skips.add(reason, 1, f"{source}: {details[:-1]}" if details else source)
                else:
                    setup, played = np.array(sorted(record.setup), np.int16).tobytes(), record.moves.tobytes()
                    moves.extend(setup + played)
                    sources.append(source)
                    yield (
                        *_facts(record),
                        int.from_bytes(hashlib.blake2b(setup + b"|" + played, digest_size=8).digest()),
                    )

        games = np.fromiter(rows(), _GAME)
        return cls(games, np.frombuffer(moves, np.int16).reshape(-1, 2), sources, skips)

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        if len(tables) < 2:
            return tables[0] if tables else cls.of([])
        skips = Skips()
        for table in tables:
            for reason, (count, first) in table.skips.items():
                skips.add(reason, count, first)
        games, moves = np.concatenate([each.games for each in tables]), np.concatenate([each.moves for each in tables])
        return cls(games, moves, [source for table in tables for source in table.sources], skips)

    def records(self, rows: np.ndarray) -> Iterator[Record]:
        """The games at these int [N] rows, without their ratings."""
        for row in rows:
            size, komi, outcome, lead, stones, length, *_ = self.games[row].item()
            moves = self.moves[self._ends[row] - stones - length : self._ends[row]]
            ended = _OUTCOMES[outcome]
            result = Result(ended[0], ended[1], None if math.isnan(lead) else lead) if ended else None
            setup = tuple(map(Move._make, moves[:stones].tolist()))
            yield Record(size, None if math.isnan(komi) else komi, moves[stones:], result, setup)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.games["stones"] + self.games["length"], dtype=np.int64)


def _facts(record: Record) -> tuple:
    """A row of _GAME up to its fingerprint. numpy stores None as NaN."""
    result, (black, white) = record.result, record.ratings
    outcome, lead = (_OUTCOMES.index(result[:2]), result.lead) if result else (0, None)
    rating = None if black is None or white is None else min(black, white)
    return record.size, record.komi, outcome, lead, len(record.setup), len(record.moves), rating
