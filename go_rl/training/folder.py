"""Keeping a run's folder: one command at a time, no leftovers, and a bounded size."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from go_rl.common.errors import InputError

SNAPSHOTS = 20
_BEFORE_FIRST_SAVE = {".lock", "state.pt.partial"}


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Raises InputError if the folder is busy, or holds something that is not a run."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    if "state.pt" not in names and names - _BEFORE_FIRST_SAVE:
        raise InputError(f"{folder} is not empty and holds no run to resume: choose another --run")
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


def remove_leftovers(folder: Path) -> None:
    """The files that a killed sitting had half written. The next save replaces those at the top."""
    for path in _numbered(folder, r"(snapshots|(small-)?games)/(step-)?(?P<number>\d+)\.\w+\.partial").values():
        path.unlink()


def thin_snapshots(folder: Path) -> None:
    """The first and the newest stay, and the others stay evenly spread."""
    paths = _numbered(folder, r"snapshots/step-(?P<number>\d+)\.pt")
    while len(steps := list(paths)) > SNAPSHOTS:
        _, crowded = min((steps[place + 1] - steps[place - 1], steps[place]) for place in range(1, len(steps) - 1))
        paths.pop(crowded).unlink()


def drop_oldest_games(folder: Path, megabytes: float) -> None:
    room = megabytes * 1e6
    for path in reversed(_numbered(folder, r"(small-)?games/(?P<number>\d+)\.sgf").values()):
        room -= path.stat().st_size
        if room < 0:
            path.unlink()


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    """The run's own files of one kind, by ascending number. Whatever else a user keeps there is left alone."""
    matches = ((re.fullmatch(pattern, path.relative_to(folder).as_posix()), path) for path in folder.glob("*/*"))
    return dict(sorted((int(match["number"]), path) for match, path in matches if match))
