"""Parsed games, kept in the user's cache folder. Any of its files may be deleted: the games are then read again."""

import contextlib
import hashlib
import importlib.metadata
import json
import os
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import platformdirs

from go_rl.common.files import discard, retrying, source_digest
from go_rl.records.table import RecordTable, Skips

MOST_BYTES = 2 * 10**9


def folder() -> Path:
    return Path(os.environ.get("GO_RL_CACHE") or platformdirs.user_cache_path("go-rl", appauthor=False))


def cached(files: Sequence[str], read: Callable[[Sequence[str]], RecordTable]) -> RecordTable:
    """`read(files)`, or its stored result if the same code has read the same unchanged files before."""
    if not all(map(os.path.isfile, files)):  # A pipe has no size or time that shows a change.
        return read(files)
    path = folder() / f"games-{_key(files)}.npz"
    with contextlib.suppress(Exception):  # The file is missing, or its checksums show damage.
        return _load(path)
    table = read(files)
    with contextlib.suppress(OSError):
        _store(table, path)
    with contextlib.suppress(OSError):
        _drop_oldest()
    return table


def _key(files: Sequence[str]) -> str:
    """Covers the code that reads, checks and stores games, including Go's rules, so the cache needs no version."""
    key = hashlib.sha256(f"{source_digest(__name__)} {importlib.metadata.version('sgfmill')}".encode())
    for file in files:
        # Copying tools can restore a file's mtime, but not its ctime.
        stat = os.stat(file)
        key.update(ascii((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
    return key.hexdigest()[:32]


def _load(path: Path) -> RecordTable:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        sources, names, skips = json.loads(arrays["text"].tobytes())
        table = RecordTable(arrays["games"], arrays["moves"], sources, list(map(sys.intern, names)), Skips(skips))
    with contextlib.suppress(OSError):
        os.utime(path)  # `_drop_oldest` goes by this time.
    return table


def _store(table: RecordTable, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"games-{uuid.uuid4().hex}.npz")  # Other processes may be writing the same table.
    text = np.frombuffer(json.dumps([table.sources, table.names, table.skips]).encode(), np.uint8)
    try:
        np.savez(partial, games=table.games, moves=table.moves, text=text)
        retrying(lambda: partial.replace(path))
    finally:
        discard(partial)


def _drop_oldest() -> None:
    """Delete the least recently used tables beyond MOST_BYTES. Other files in the folder are left alone."""
    stats = {path: path.stat() for path in folder().glob(f"games-{'[0-9a-f]' * 32}.npz")}
    kept = 0
    for path in sorted(stats, key=lambda path: -stats[path].st_mtime_ns):
        if kept + stats[path].st_size > MOST_BYTES:
            discard(path)
        else:
            kept += stats[path].st_size
