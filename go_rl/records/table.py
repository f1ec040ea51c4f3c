"""Many games packed into two arrays. As `Record` objects, a million games would take a gigabyte more."""

import contextlib
import hashlib
import math
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import get_args

import numpy as np
from tqdm import tqdm

from go_rl.common.errors import InputError
from go_rl.common.processes import Worker
from go_rl.games import Move
from go_rl.games.go.counting.rules import RULES
from go_rl.games.symmetry import SYMMETRIES, transform
from go_rl.records.record import Ending, Record, Result
from go_rl.records.sources import NO_MOVES, Content, ParsedGame, parse, unpack

_BATCH_BYTES = 250_000
_BATCHES_ALONE = 16  # The worker starts only after so many, since fewer are read before it would be ready.
_BATCHES_WAITING = 3  # the most that are queued for the worker

_GAME = np.dtype([
    ("size", np.int8),
    ("komi", np.float64),  # Here and below, NaN is unknown.
    ("outcome", np.int8),  # an index of _OUTCOMES
    ("lead", np.float64),
    ("by_area", np.bool_),
    ("rules", np.int8),  # an index of _RULES
    ("handicap", np.int16),  # 0 if it names none
    ("stones", np.int16),  # the number of setup stones
    ("length", np.int32),  # in moves
    ("next_player", np.int8),  # -1 if it names none
    ("rating", np.float32),  # the weaker player's
    ("players", np.uint32, 2),  # the `name_hash` of Black and of White
    ("fingerprint", np.uint64),
])  # fmt: skip
_RULES = [None, *RULES]
_OUTCOMES = [None, *((winner, ending) for winner in (0, 1, None) for ending in get_args(Ending))]


class Skips(dict[str, tuple[int, str]]):
    """For each reason, how many games were skipped, and where the first was."""

    def add(self, reason: str, count: int, first: str) -> None:
        before, first = self.get(reason, (0, first))
        self[reason] = (before + count, first)

    def lines(self) -> list[str]:
        return [f"{count:,} skipped because {reason} (first: {first})" for reason, (count, first) in self.items()]


@dataclass(frozen=True, eq=False)
class RecordTable:
    """The G usable games and set-up positions of some input, and a count of the others."""

    games: np.ndarray  # _GAME [G]
    moves: np.ndarray  # int16 [M, 2]: each game's setup stones, then its moves
    sources: list[str]  # [G]
    names: list[str]  # [2 * G]: Black's and White's
    skips: Skips = field(default_factory=Skips)

    @classmethod
    def of(cls, entries: Iterable[ParsedGame]) -> "RecordTable":
        moves, sources, names, skips = bytearray(), [], list[str](), Skips()

        def rows() -> Iterator[tuple]:
            for source, record, skipped in entries:
                if record is None or (skipped and not (skipped == NO_MOVES and record.setup)):
                    reason, _, details = str(skipped).partition(" (")
                    skips.add(reason, 1, f"{source}: {details[:-1]}" if details else source)
                else:
                    moves.extend(np.array(sorted(record.setup), np.int16).tobytes() + record.moves.tobytes())
                    sources.append(source)
                    names.extend(map(sys.intern, record.names))
                    yield *_columns(record), tuple(map(name_hash, record.names)), fingerprint(record)

        games = np.fromiter(rows(), _GAME)
        return cls(games, np.frombuffer(moves, np.int16).reshape(-1, 2), sources, names, skips)

    @classmethod
    def join(cls, tables: Sequence["RecordTable"]) -> "RecordTable":
        if len(tables) < 2:
            return tables[0] if tables else cls.of([])
        skips = Skips()
        for table in tables:
            for reason, (count, first) in table.skips.items():
                skips.add(reason, count, first)
        games, moves = np.concatenate([each.games for each in tables]), np.concatenate([each.moves for each in tables])
        sources = [source for table in tables for source in table.sources]
        return cls(games, moves, sources, [name for table in tables for name in table.names], skips)

    def records(self, rows: np.ndarray) -> Iterator[Record]:
        """The games at these int [N] rows, without their comments and ratings."""
        for row in rows:
            size, komi, outcome, lead, by_area, rules, handicap, stones, length, first, *_ = self.games[row].item()
            moves = self.moves[self._ends[row] - stones - length : self._ends[row]]
            ended = _OUTCOMES[outcome]
            result = Result(ended[0], ended[1], None if math.isnan(lead) else lead, by_area) if ended else None
            setup = tuple(map(Move._make, moves[:stones].tolist()))
            yield Record(
                size,
                None if math.isnan(komi) else komi,
                moves[stones:],
                result,
                setup,
                names=(self.names[2 * row], self.names[2 * row + 1]),
                next_player=None if first < 0 else first,
                source=self.sources[row],
                rules=_RULES[rules],
                handicap=handicap or None,
            )

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.games["stones"] + self.games["length"], dtype=np.int64)


def name_hash(name: str) -> int:
    """Whatever its case, and without a rating in brackets after it."""
    return zlib.crc32(re.sub(r"\(\d+\)$", "", name.strip()).strip().casefold().encode(errors="replace"))


def fingerprint(record: Record) -> int:
    """A hash that is equal for a rotated or mirrored copy, and one with fewer passes at its end.

    Checkpoints store it, so it must never change.
    """
    images, (players, actions) = _images(record.size), record.moves.T
    played = np.flatnonzero(actions < record.size**2)
    length = played[-1] + 1 if played.size else 0
    moves = 2 * images[:, actions[:length]] + players[:length]  # [8, length]
    if record.setup:
        owners, points = np.array(record.setup, np.int16).T
        moves = np.hstack([np.sort(-1 - 2 * images[:, points] - owners, axis=1), moves])
    least = min(each.tobytes() for each in moves.astype("<i2", copy=False))
    return int.from_bytes(hashlib.blake2b(bytes([record.size]) + least, digest_size=8).digest())


@cache
def _images(size: int) -> np.ndarray:
    """int16 [8, A]: each action under each symmetry."""
    return np.stack([transform(np.arange(size**2 + 1, dtype=np.int16), size, each) for each in range(SYMMETRIES)])


def _columns(record: Record) -> tuple:
    """A row of _GAME without its hashes. numpy stores None as NaN."""
    result, (black, white) = record.result, record.ratings
    outcome, lead, by_area = (_OUTCOMES.index(result[:2]), result.lead, result.by_area) if result else (0, None, False)
    rating = None if black is None or white is None else min(black, white)
    rules, handicap = _RULES.index(record.rules), record.handicap or 0
    return (
        record.size,
        record.komi,
        outcome,
        lead,
        by_area,
        rules,
        handicap,
        len(record.setup),
        len(record.moves),
        -1 if record.next_player is None else record.next_player,
        rating,
    )


def read_table(files: Sequence[str]) -> RecordTable:
    """All the games in these files, in order, read on up to two cores.

    Only one process can unpack an archive, which takes about as long as parsing it. So this process unpacks, a worker
    parses as many batches as it can keep up with, and this process parses the rest.
    """
    parts: list[RecordTable | Future[RecordTable]] = []
    waiting: list[Future[RecordTable]] = []
    worker = None
    try:
        with contextlib.ExitStack() as stack:
            bar = stack.enter_context(tqdm(desc="reading", unit=" games", leave=False, disable=None))
            for batch, size in _batches(unpack(files)):
                if len(parts) == _BATCHES_ALONE:
                    worker = stack.enter_context(Worker())
                waiting = [part for part in waiting if not part.done()]
                if worker and len(waiting) < _BATCHES_WAITING and size < 10 * _BATCH_BYTES:
                    waiting.append(worker.submit(_parse_batch, batch))
                    parts.append(waiting[-1])
                    bar.update(len(batch))
                else:
                    parts.append(RecordTable.of(_counted(parse(batch), bar)))
            return RecordTable.join([part.result() if isinstance(part, Future) else part for part in parts])
    except BrokenExecutor:
        raise InputError("the process that helps to read the games has died") from None


def _batches(contents: Iterable[Content]) -> Iterator[tuple[list[Content], int]]:
    """Groups of files, each with its size in bytes."""
    batch, size = [], 0
    for source, content in contents:
        batch.append((source, content))
        size += len(source) + (len(content) if isinstance(content, bytes) else 0)
        if size >= _BATCH_BYTES:
            yield batch, size
            batch, size = [], 0
    yield batch, size


def _parse_batch(batch: list[Content]) -> RecordTable:
    return RecordTable.of(parse(batch))


def _counted(entries: Iterable[ParsedGame], bar: tqdm) -> Iterator[ParsedGame]:
    for entry in entries:
        bar.update()
        yield entry
