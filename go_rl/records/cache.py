"""Tables of games that were read before, kept in the user's cache folder. Losing them costs only time."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import platformdirs

from go_rl.records.table import Skips, Table

MOST_BYTES = 2 * 10**9


def folder() -> Path:
    return Path(os.environ.get("GO_RL_CACHE") or platformdirs.user_cache_path("go-rl", appauthor=False))


def cached(files: Sequence[str], read: Callable[[Sequence[str]], Table]) -> Table:
    """`read(files)`, unless this reader has read just these files before, and none has changed since."""
    if not all(map(os.path.isfile, files)):  # A pipe's contents can change unseen.
        return read(files)
    path = folder() / f"games-{_key(files)}.npz"
    with contextlib.suppress(Exception):  # Missing, or damaged in any way. The file has checksums.
        return _load(path)
    table = read(files)
    with contextlib.suppress(OSError):
        _store(table, path)
    with contextlib.suppress(OSError):
        _drop_oldest()
    return table


@functools.cache
def _reader() -> bytes:
    """The code that reads and replays games. With that in the key, the cache needs no version."""
    package = Path(__file__).parent.parent
    code = [file.read_bytes() for layer in ("records", "games") for file in sorted((package / layer).glob("*.py"))]
    return b"".join(code) + importlib.metadata.version("sgfmill").encode()


def _key(files: Sequence[str]) -> str:
    key = hashlib.sha256(_reader())
    for file in files:
        # Copying tools put the time of modification back, but not that of the last change.
        stat = os.stat(file)
        key.update(ascii((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
    return key.hexdigest()[:32]


def _load(path: Path) -> Table:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        sources, skips = json.loads(arrays["text"].tobytes())
        table = Table(arrays["games"], arrays["moves"], sources, Skips(skips))
    with contextlib.suppress(OSError):
        os.utime(path)  # It has been used.
    return table


def _store(table: Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"games-{uuid.uuid4().hex}.npz")  # Other processes may be writing the same table.
    text = np.frombuffer(json.dumps([table.sources, table.skips]).encode(), np.uint8)
    try:
        np.savez(partial, games=table.games, moves=table.moves, text=text)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _drop_oldest() -> None:
    """Only what this module wrote is touched, whatever else the folder holds."""
    stats = {path: path.stat() for path in folder().glob(f"games-{'[0-9a-f]' * 32}.npz")}
    kept = 0
    for path in sorted(stats, key=lambda path: -stats[path].st_mtime_ns):
        if kept + stats[path].st_size > MOST_BYTES:
            path.unlink(missing_ok=True)
        else:
            kept += stats[path].st_size
