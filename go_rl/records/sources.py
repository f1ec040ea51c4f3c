"""Reading games from files, folders and archives. Archives are read in memory, never extracted to disk."""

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
from go_rl.records.main_line import OTHER_FORMATS, Node, main_lines
from go_rl.records.record import Record, Unusable
from go_rl.records.sgf import read_record

MOST_FILE_BYTES = 10**9
MOST_TAR_HEADER_BYTES = 10**4
NO_MOVES = "it has no moves"

_TAR_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
_GAME_SUFFIXES, _ARCHIVES = (".sgf", *OTHER_FORMATS), (".zip", *_TAR_SUFFIXES)
_EXTENDED_HEADERS = b"LKxgX"  # the type codes of GNU's long names and links, and of pax headers
# zipfile raises RuntimeError for a password or an unknown compression, and a bad header may raise ValueError.
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)

Member = tuple[str, Callable[[], bytes]]  # an SGF file's name, and a function that reads it
Content = tuple[str, bytes | Unusable]  # an SGF file's name, and its bytes or why they cannot be read


class ParsedGame(NamedTuple):
    """One game of the input, or one file that holds none."""

    source: str
    record: Record | None  # None only if skipped
    skipped: str | None = None  # the reason


def read_games(paths: Sequence[Path]) -> Iterator[ParsedGame]:
    """Every game, in a fixed order. A missing path raises InputError at once; a bad file is marked as skipped."""
    return parse(unpack(find_files(paths)))


def find_files(paths: Sequence[Path]) -> list[str]:
    """The files named, and the SGF files and archives in the folders named. Strings take less memory than Paths."""
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file or folder: {path}")
    return [file for path in paths for file in (sorted(_walk(path)) if path.is_dir() else [str(path)])]


def unpack(files: Iterable[str]) -> Iterator[Content]:
    """The contents of each SGF file among these files, or inside an archive among them."""
    for file in files:
        try:
            for source, read in _members(file):
                other_format = OTHER_FORMATS.get(os.path.splitext(source)[1].lower())
                try:
                    yield source, Unusable(other_format[0]) if other_format else read()
                except READ_ERRORS as error:
                    yield source, _unusable(error, "the file cannot be read")
        except READ_ERRORS as error:
            yield file, _unusable(error, "the archive cannot be read to its end")


def parse(contents: Iterable[Content]) -> Iterator[ParsedGame]:
    for source, content in contents:
        for nodes in main_lines(content) if isinstance(content, bytes) else [content]:
            yield _parsed(source, nodes)


def most_unpacked_bytes(archive_bytes: int) -> int:
    """How far an archive of this size may expand before it is taken for a decompression bomb.

    A zip loses the members that do not fit, and a tar loses everything from the first such member.
    """
    return 250 * 10**6 + 200 * archive_bytes


def _walk(top: Path) -> Iterator[str]:
    unlisted: list[OSError] = []
    for folder, _, names in os.walk(top, onerror=unlisted.append):
        yield from (os.path.join(folder, name) for name in names if _ends(name, *_GAME_SUFFIXES, *_ARCHIVES))
    yield from (error.filename for error in unlisted)  # Reading a folder fails, so the user is told of each.


def _ends(name: str, *suffixes: str) -> bool:
    # macOS leaves a "._" metadata file beside each file in archives and on shared drives.
    return name.lower().endswith(suffixes) and not name.rpartition("/")[2].startswith("._")


def _unusable(error: Exception, kind: str) -> Unusable:
    return error if isinstance(error, Unusable) else Unusable(f"{kind} ({' '.join(str(error).split())})")


def _members(file: str) -> Iterable[Member]:
    if _ends(file, *_TAR_SUFFIXES):
        return _tar_members(file)
    if _ends(file, ".zip"):
        return _zip_members(file)
    return [(file, partial(_read_plain, file))]


def _read_plain(file: str) -> bytes:
    return _read(lambda: open(file, "rb"), os.path.getsize(file) or MOST_FILE_BYTES)  # A pipe has no size.


def _read(open_stream: Callable[[], IO[bytes] | None], size: int, room: float = float("inf")) -> bytes:
    if size > MOST_FILE_BYTES:
        raise Unusable(f"the file is larger than {MOST_FILE_BYTES:,} bytes")
    _check_room(size, room)
    stream = open_stream()
    assert stream is not None
    with stream:
        return stream.read(size)


def _check_room(size: int, room: float) -> None:
    if size > room:
        raise Unusable("the archive expands to hundreds of times its size (unpack it, if you trust it)")


class _TarHeader(tarfile.TarInfo):
    """Refuses two things that tarfile lets pass."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """tarfile would take a damaged header for the end of the archive."""
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]  # A block of zeros marks the true end.
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from None

    def _proc_member(self, tar: tarfile.TarFile) -> Self:
        """tarfile's hook for subclasses, called before it reads a long name or a pax header of any size."""
        if self.type in _EXTENDED_HEADERS and not 0 <= self.size <= MOST_TAR_HEADER_BYTES:
            raise Unusable(f"a header in the archive is larger than {MOST_TAR_HEADER_BYTES:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _tar_members(file: str) -> Iterator[Member]:
    room = most_unpacked_bytes(os.path.getsize(file))
    with tarfile.open(file, tarinfo=_TarHeader) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # It keeps every header, and there may be millions.
            if member.size < 0:  # It would lead back to an earlier header, for ever.
                raise tarfile.ReadError("a file's size is negative")
            _check_room(member.offset_data + member.size, room)  # Even a member that is skipped gets decompressed.
            if member.isfile() and _ends(member.name, *_GAME_SUFFIXES):
                yield f"{file}/{member.name}", partial(_read, partial(tar.extractfile, member), member.size)
        tar.fileobj.read(2**20)  # This verifies the compression's checksum, which comes after the padding.


def _zip_members(file: str) -> Iterator[Member]:
    room = most_unpacked_bytes(os.path.getsize(file))
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if _ends(member.filename, *_GAME_SUFFIXES):
                yield f"{file}/{member.filename}", partial(_read, partial(archive.open, member), member.file_size, room)
                room -= member.file_size if member.file_size <= room else 0


def _parsed(source: str, nodes: list[Node] | Unusable) -> ParsedGame:
    if isinstance(nodes, Unusable):
        return ParsedGame(source, None, str(nodes))
    record = None
    try:
        record = read_record(nodes)
        record.check()
    except InputError as error:
        return ParsedGame(source, record, str(error))
    return ParsedGame(source, record, None if len(record.moves) else NO_MOVES)
