"""Files: finding them, pinning their contents, writing atomically, locking a folder, and hashing our own source."""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

from go_rl.common.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent

# A wheel carries checkpoints/, configs/ and data/ inside the package; a clone has them beside it.
PACKAGED = _PACKAGE / "_packaged" if (_PACKAGE / "_packaged").is_dir() else _PACKAGE.parent

_IMPORT = re.compile(r"^\s*from (go_rl[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# Windows refuses to replace or delete a file that another program has open, such as a match or a virus scanner.
_RETRIES, _RETRY_SECONDS = 100 if os.name == "nt" else 0, 0.1

Result = TypeVar("Result")


_PINNED: ContextVar[Mapping[Path, bytes]] = ContextVar("pinned")


def user_path(path: str | os.PathLike[str]) -> Path:
    """With a leading `~` expanded. `Path.expanduser` would raise for a name such as `~old.pt`."""
    return Path(os.path.expanduser(path))


@contextlib.contextmanager
def pinning(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Within the block, this thread loads these files, named by absolute path, as they once were."""
    token = _PINNED.set(contents)
    try:
        yield
    finally:
        _PINNED.reset(token)


def pinned(path: Path) -> bytes | None:
    return _PINNED.get({}).get(path.absolute())


def read_file(path: Path, kind: str) -> bytes:
    """The contents that are pinned, or else those on disk. Raises InputError if there is no such file."""
    if (content := pinned(path)) is not None:
        return content
    if not os.path.isfile(path):
        raise InputError(f"no such {kind}: {path}" + (" is a folder" if os.path.isdir(path) else ""))
    return retrying(path.read_bytes)


def read_text(path: Path, kind: str) -> str:
    """`read_file`, as UTF-8 with or without a byte order mark. Raises InputError for any other encoding."""
    content = read_file(path, kind)
    if b"\0" in content:  # UTF-16 without its byte order mark would pass for UTF-8.
        raise InputError(f"the {kind} {path} is UTF-16, or is not text: save it as UTF-8")
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = 1 + content.count(b"\n", 0, error.start)
        raise InputError(f"line {line} of the {kind} {path} is in another encoding: save it as UTF-8") from None


def file_digests(paths: Iterable[Path]) -> dict[Path, str]:
    """The SHA-256 of each of these that is a readable file."""
    digests = {}
    for path in filter(os.path.isfile, sorted(paths)):
        with contextlib.suppress(OSError), path.open("rb") as file:
            digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def version_of(path: Path) -> object:
    """A key for a cache, which changes when the file does."""
    if pinned(path) or not os.path.isfile(path):
        return pinned(path)
    stat = path.stat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an error from within the block. The system's error for a full disk names none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def retrying(operation: Callable[[], Result]) -> Result:
    """Repeat an operation on a file while another program is in its way, for ten seconds at most."""
    for _ in range(_RETRIES):
        with contextlib.suppress(PermissionError):
            return operation()
        time.sleep(_RETRY_SECONDS)
    return operation()


def discard(path: Path) -> None:
    """Delete a file that is no longer needed. It stays if another program has it open."""
    with contextlib.suppress(FileNotFoundError, PermissionError):
        path.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a crash or a full disk leaves the old one as it was. A link to it stays a link."""
    # /dev/stdout leads to a regular file if the output is redirected, but the shell holds that file open.
    if (path.exists() and not path.is_file()) or path.parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd"):
        with writing(path), path.open("ab") as stream:
            stream.write(content)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(target.name + ".partial")
    try:
        with writing(path):
            with retrying(lambda: partial.open("wb")) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with contextlib.suppress(OSError):  # The file may be new.
                shutil.copymode(target, partial)
            retrying(lambda: partial.replace(target))
    finally:
        discard(partial)


@contextlib.contextmanager
def locked_folder(folder: Path, kind: str, main_file: str) -> Iterator[None]:
    """Lock the folder of a run or a tournament for this command. A new folder that stays empty is removed again.

    Raises InputError if another command has locked it, or if it holds files but not `main_file`.
    """
    import filelock  # It takes a while to import, and most commands lock nothing.

    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if main_file not in names and names - {f"{main_file}.partial"}:
        raise InputError(f"{folder} is not empty and holds no {kind} to resume: choose another --run")
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0.5)  # `is_locked` may hold it for a moment.
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another command") from None
    try:
        with lock:
            yield
    finally:
        if is_new and {path.name for path in folder.iterdir()} <= {".lock"}:
            discard(folder / ".lock")
            with contextlib.suppress(OSError):
                folder.rmdir()


def is_locked(folder: Path) -> bool:
    """Is a command within `locked_folder`? In a folder that this user cannot write, that cannot be seen."""
    import filelock

    try:
        if (folder / ".lock").exists():
            filelock.FileLock(folder / ".lock").acquire(timeout=0.1).lock.release()
    except OSError as error:
        return isinstance(error, filelock.Timeout)
    return False


@cache
def source_digest(module: str, package: Path = _PACKAGE) -> str:
    """A hash of a module's source and of every go_rl module that it imports, directly or not.

    A cache that is keyed on it is invalidated by a change to any code that made its contents. Only imports of the form
    `from go_rl... import` are followed.
    """
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        path = package.joinpath(*name.split(".")[1:])
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name not in sources and file.is_file():
            sources[name] = file.read_text(encoding="utf-8")
            for parent, members in _IMPORT.findall(sources[name]):  # A member may itself be a module.
                pending += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()
