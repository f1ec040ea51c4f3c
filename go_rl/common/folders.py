"""Holding the folder of a run or a tournament, for one command at a time."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from go_rl.common.errors import InputError


@contextlib.contextmanager
def held(folder: Path, kind: str, main_file: str) -> Iterator[None]:
    """Raises InputError if the folder is busy, or holds files but not the main one. A new one left empty is removed."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if main_file not in names and names - {f"{main_file}.partial"}:
        raise InputError(f"{folder} is not empty and holds no {kind} to resume: choose another --run")
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another command") from None
    try:
        with lock:
            yield
    finally:
        if is_new and {path.name for path in folder.iterdir()} <= {".lock"}:
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
