"""Reading games from files, folders and archives, where they lie."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self

from go_rl.common.errors import InputError
from go_rl.records import limits
from go_rl.records.limits import Unusable
from go_rl.records.main_line import Node, main_lines
from go_rl.records.record import Record
from go_rl.records.sgf import read_record

_TAR_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
# zipfile raises RuntimeError for a password or an unknown compression, and both raise ValueError for a bad header.
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)

Member = tuple[str, Callable[[], bytes]]  # an SGF file's name, and a way to read it
Content = tuple[str, bytes | Unusable]  # its name, and its bytes or why there are none


class Entry(NamedTuple):
    """One game of the input, or one file that holds none."""

    source: str
    record: Record | None  # None only if skipped
    skipped: str | None = None


def read_games(paths: Sequence[Path]) -> Iterator[Entry]:
    """Every game, in a fixed order. A missing path raises InputError at once; a bad file is an Entry."""
    return parse(unpack(find_files(paths)))


def find_files(paths: Sequence[Path]) -> list[str]:
    """The files named, and the SGF files and archives in the folders named. A million Paths would be heavy."""
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file or folder: {path}")
    return [file for path in paths for file in (sorted(_walk(path)) if path.is_dir() else [str(path)])]


def unpack(files: Iterable[str]) -> Iterator[Content]:
    """Each SGF file that is among these files, or in one of them."""
    for file in files:
        try:
            for source, read in _members(file):
                try:
                    yield source, read()
                except READ_ERRORS as error:
                    yield source, _fault(error, "the file cannot be read")
        except READ_ERRORS as error:
            yield file, _fault(error, "the archive cannot be read to its end")


def parse(contents: Iterable[Content]) -> Iterator[Entry]:
    for source, content in contents:
        for nodes in main_lines(content) if isinstance(content, bytes) else [content]:
            yield _entry(source, nodes)


def _walk(top: Path) -> Iterator[str]:
    unlisted: list[OSError] = []
    for folder, _, names in os.walk(top, onerror=unlisted.append):
        yield from (os.path.join(folder, name) for name in names if _ends(name, ".sgf", ".zip", *_TAR_SUFFIXES))
    yield from (error.filename for error in unlisted)  # Reading them fails too, and is reported.


def _ends(name: str, *suffixes: str) -> bool:
    # macOS leaves a "._" companion beside each file in archives and on shared drives.
    return name.lower().endswith(suffixes) and not name.rpartition("/")[2].startswith("._")


def _fault(error: Exception, kind: str) -> Unusable:
    return error if isinstance(error, Unusable) else Unusable(f"{kind} ({' '.join(str(error).split())})")


def _members(file: str) -> Iterable[Member]:
    if _ends(file, *_TAR_SUFFIXES):
        return _tar_members(file)
    if _ends(file, ".zip"):
        return _zip_members(file)
    return [(file, partial(_read_plain, file))]


def _read_plain(file: str) -> bytes:
    return _read(lambda: open(file, "rb"), os.path.getsize(file) or limits.FILE_BYTES)  # A pipe has no size.


def _read(open_stream: Callable[[], IO[bytes] | None], size: int, room: float = float("inf")) -> bytes:
    if size > limits.FILE_BYTES:
        raise Unusable(f"the file is larger than {limits.FILE_BYTES:,} bytes")
    _check_room(size, room)
    stream = open_stream()
    assert stream is not None
    with stream:
        return stream.read(size)


def _check_room(size: int, room: float) -> None:
    if size > room:
        raise Unusable("the archive expands to hundreds of times its size (unpack it, if you trust it)")


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """tarfile would take a damaged or missing header for the end of the archive."""
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(error) from None

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. It would read a long name or an extended header of any size."""
        if self.size < 0 or (self.type in b"LKxXg" and self.size > limits.TAR_HEADER_BYTES):
            raise Unusable(f"a header in the archive is larger than {limits.TAR_HEADER_BYTES:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _tar_members(file: str) -> Iterator[Member]:
    room = limits.expansion(os.path.getsize(file))
    with tarfile.open(file, tarinfo=_TarHeader) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
            _check_room(member.offset_data + member.size, room)  # Even passing over a member expands it.
            if member.isfile() and _ends(member.name, ".sgf"):
                yield f"{file}/{member.name}", partial(_read, partial(tar.extractfile, member), member.size)
        tar.fileobj.read(2**20)  # The compression's checksum comes after the padding.


def _zip_members(file: str) -> Iterator[Member]:
    room = limits.expansion(os.path.getsize(file))
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if _ends(member.filename, ".sgf"):
                yield f"{file}/{member.filename}", partial(_read, partial(archive.open, member), member.file_size, room)
                room -= member.file_size if member.file_size <= room else 0


def _entry(source: str, nodes: list[Node] | Unusable) -> Entry:
    if isinstance(nodes, Unusable):
        return Entry(source, None, str(nodes))
    record = None
    try:
        record = read_record(nodes)
        record.check()
    except InputError as error:
        return Entry(source, record, str(error))
    return Entry(source, record, None if len(record.moves) else "it has no moves")
