"""Reading games from files, folders and archives, where they lie."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Go
from go_rl.records.record import Record
from go_rl.records.sgf import Node, UnusableGame, main_lines, read_record

_TAR_SUFFIXES = (".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
# zipfile raises RuntimeError for a password or an unknown compression.
_READ_ERRORS = (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Entry(NamedTuple):
    """One game of the input, or one file that holds none."""

    source: str
    record: Record | None  # None only if skipped
    skipped: str | None = None


def read_games(paths: Sequence[Path]) -> Iterator[Entry]:
    """Every game, in a fixed order. A missing path raises InputError at once; a bad file is an Entry."""
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file or folder: {path}")
    return (entry for path in paths for file in _files(path) for entry in _read_file(file))


def _is_sgf(name: str) -> bool:
    # macOS leaves a "._" companion beside each file in archives and on shared drives.
    return name.lower().endswith(".sgf") and not PurePosixPath(name).name.startswith("._")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    archives = (".zip", *_TAR_SUFFIXES)
    found = (file for file in path.rglob("*") if _is_sgf(file.name) or file.name.lower().endswith(archives))
    return sorted(file for file in found if not file.is_dir())


def _contents(file: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """The name of each SGF file, and a way to read it."""
    if file.name.lower().endswith(_TAR_SUFFIXES):
        with tarfile.open(file) as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
                if member.isfile() and _is_sgf(member.name) and (stream := tar.extractfile(member)):
                    yield f"{file}/{member.name}", stream.read
    elif file.name.lower().endswith(".zip"):
        with zipfile.ZipFile(file) as archive:
            for name in filter(_is_sgf, archive.namelist()):
                yield f"{file}/{name}", partial(archive.read, name)
    else:
        yield str(file), file.read_bytes


def _read_file(file: Path) -> Iterator[Entry]:
    try:
        for source, read in _contents(file):
            yield from _read_member(source, read)
    except _READ_ERRORS as error:
        yield Entry(str(file), None, f"the archive cannot be read to its end ({' '.join(str(error).split())})")


def _read_member(source: str, read: Callable[[], bytes]) -> Iterator[Entry]:
    try:
        content = read()
    except _READ_ERRORS as error:
        yield Entry(source, None, f"the file cannot be read ({error})")
        return
    entries = (_entry(source, nodes) for nodes in main_lines(content))
    yield next(entries, Entry(source, None, "no SGF game was found in the file"))
    yield from entries


def _entry(source: str, nodes: list[Node] | None) -> Entry:
    if nodes is None:
        return Entry(source, None, "the SGF is cut short or malformed")
    try:
        record = read_record(nodes)
    except UnusableGame as error:
        return Entry(source, None, str(error))
    return Entry(source, record, _fault(record))


def _fault(record: Record) -> str | None:
    if len(record.moves) == 0:
        return "it has no moves"
    # A replay looks one move ahead, to see whose turn it is.
    moves = np.concatenate([record.moves, record.moves[-1:]])
    try:
        batch = Go(record.size).start(None, record.setup).as_batch()
        batch.replay(moves, np.array([0]), np.array([len(record.moves)]))
    except InputError as error:
        return str(error)
    return None
