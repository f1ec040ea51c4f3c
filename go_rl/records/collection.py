"""Choosing, from everything that was read, the games to learn from or measure on."""

import hashlib
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from go_rl.common.errors import InputError
from go_rl.records.record import Record
from go_rl.records.sources import read_games


@dataclass(frozen=True)
class Filters:
    """Which games to keep."""


def fingerprint(record: Record) -> int:
    """A 64-bit number that depends only on the stones and moves."""
    content = np.array(sorted(record.setup), np.int16).tobytes() + b"|" + record.moves.tobytes()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def usable_games(paths: Sequence[Path], size: int | None, drop_repeats: bool) -> list[Record]:
    """The games of one size, by default the commonest. Says on standard error what was skipped and why."""
    records: list[Record] = []
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    sources: list[str] = []
    for entry in tqdm(read_games(paths), desc="reading", unit=" games", leave=False, disable=None):
        if entry.record is None or entry.skipped:
            skipped[str(entry.skipped).partition(" (")[0]].append(entry.source)
        else:
            records.append(entry.record)
            sources.append(entry.source)
    if size is None and records:
        size = Counter(record.size for record in records).most_common(1)[0][0]

    chosen, seen = [], set()
    for record, source in zip(records, sources, strict=True):
        if record.size != size:
            skipped[f"the board is not {size}x{size}"].append(source)
        elif drop_repeats and (mark := fingerprint(record)) in seen:
            skipped["it repeats another game"].append(source)
        else:
            chosen.append(record)
            if drop_repeats:
                seen.add(mark)

    reasons = [f"{len(where):,} skipped because {why} (first: {where[0]})" for why, where in skipped.items()]
    if not chosen:
        raise InputError(f"no usable game in {', '.join(map(str, paths))}: {'; '.join(reasons) or 'no SGF files'}")
    print(f"Read {len(chosen):,} games of {size}x{size}.", *reasons, sep="\n  ", file=sys.stderr)
    return chosen


def split(records: Sequence[Record], share: float) -> tuple[list[Record], list[Record]]:
    """Training and validation games. A game's side never depends on the others, or on their order."""
    held_out = [fingerprint(record) < share * 2**64 for record in records]
    training = [record for record, held in zip(records, held_out, strict=True) if not held]
    validation = [record for record, held in zip(records, held_out, strict=True) if held]
    return (training, validation) if training else (validation, [])
