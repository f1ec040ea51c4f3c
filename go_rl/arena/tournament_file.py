"""tournament.jsonl, from which a tournament resumes. Lines are only appended, so a crash loses no finished game.

The first line holds the format and the conditions. Each later one adds a game, an entrant, or files to ignore.
"""

import contextlib
import io
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from go_rl.arena.entrants import Entrant
from go_rl.arena.runners import Conditions, ScheduledGame
from go_rl.common.errors import InputError
from go_rl.common.files import file_digests, locked_folder, user_path, writing
from go_rl.common.plugins import code_digests, name_of
from go_rl.games.graph import Graph
from go_rl.records.record import Record, Result

_log = logging.getLogger(__name__)

VERSION = 2
_FORMAT = "go-rl tournament"
_FILE = "tournament.jsonl"
_NOT_SUBMITTED = re.compile(r"\..*|__pycache__|game-\d+\.sgf")


class _Entry(NamedTuple):
    """An entrant, with the SHA-256 of its files. None is unknown: earlier releases recorded fewer of them."""

    agent: str
    digests: list[str] | None  # of the files in its name
    code: dict[str, str] | None  # by path: its code and the game's, and the files that they use
    folder: dict[str, str] | None  # by path: all of a submission's folder


class TournamentFile:
    def __init__(self, file: IO[bytes], folder: Path, conditions: Conditions) -> None:
        self._file, self._folder, self._game = file, folder, conditions.game
        self._setup = conditions.start(0).setup  # Every round has the same handicap.
        self._entries: dict[int, _Entry] = {}
        self._ignored: set[str] = set()
        self.records: dict[ScheduledGame, Record] = {}  # without names, which may change when it is resumed
        clock = "{:g}+{:g}".format(*conditions.clock) if conditions.clock else "none"
        asked = {"game": str(conditions.game), "clock": clock, "opening": conditions.opening, "seed": conditions.seed}
        file.seek(0)
        *lines, unfinished = file.read().split(b"\n")
        for number, line in enumerate(lines):
            try:
                self._read(json.loads(line)) if number else self._check(json.loads(line), asked)
            except InputError:
                raise
            except (ValueError, KeyError, TypeError):
                raise InputError(f"line {number + 1} of {folder / _FILE} is damaged") from None
        file.truncate(file.tell() - len(unfinished))
        if not lines:
            self._write({"format": _FORMAT, "version": VERSION, "rules": asked})
        elif b'"version":1,' in lines[0]:  # Only this digit needs to change, since format 2 adds to format 1.
            with writing(folder / _FILE), (folder / _FILE).open("r+b") as head:
                head.write(lines[0].replace(b'"version":1,', b'"version":2,'))

    def enter(self, entrants: Sequence[Entrant], outputs: Iterable[Path] = ()) -> dict[int, Entrant]:
        """The entrants by number. An agent keeps its number if its name changes, but not if its files or the game's do.

        An agent that is no longer entered is left out of the results, but its games stay in the file.
        """
        if isinstance(self._file, io.BytesIO):  # Nothing is kept, so no file need be read.
            return dict(enumerate(entrants))
        self.ignore(outputs)
        numbered: dict[int, Entrant] = {}
        for entrant in entrants:
            entry = self._entry(entrant)
            changes = {
                number: self._changes(each, entry, entrant)
                for number, each in self._entries.items()
                if each.agent == entry.agent and number not in numbered
            }
            number = next((number for number, files in changes.items() if not files), len(self._entries))
            numbered[number], kept = entrant, self._entries.get(number)
            if changes and not kept:
                changed = " and ".join(changes[max(changes)][:3])
                _log.warning(f"{changed} has changed, so {entrant.name}'s earlier games do not count. It plays anew.")
            if kept and ((kept.digests is None and entry.digests) or (kept.code is None and entry.code)):
                _log.warning(f"{self._folder} has no digest of some of {entrant.name}'s files, which may have changed.")
            if not kept or kept.code is None or (kept.folder is None and entry.folder):
                self._entries[number] = entry
                self._write({"number": number} | entry._asdict())
        named = {self._entries[number].agent for number in numbered}
        if absent := dict.fromkeys(each.agent for each in self._entries.values() if each.agent not in named):
            _log.warning("Left out, since they were not named this time: %s", ", ".join(absent))
        return numbered

    def ignore(self, files: Iterable[Path]) -> None:
        """From now on, these are no part of any entrant: the tournament or an agent writes them."""
        if new := set(map(self._relative, files)) - self._ignored:
            self._ignored |= new
            self._write({"ignored": sorted(new)})

    def add(self, scheduled: ScheduledGame, record: Record) -> None:
        assert record.result
        details = {"comment": record.comment, "moves": record.moves.tolist()}
        self._write(scheduled._asdict() | record.result._asdict() | details)
        self.records[scheduled] = record

    def _entry(self, entrant: Entrant) -> _Entry:
        def by_path(digests: dict[Path, str]) -> dict[str, str]:
            return {self._relative(path): digest for path, digest in digests.items()}

        code = entrant.code_digests() | code_digests(name_of(type(self._game)))
        if isinstance(self._game, Graph):
            code |= file_digests([user_path(self._game.file)])
        folder = by_path(file_digests(_submitted_files(entrant.folder))) if entrant.folder else None
        digests = [sha256(content).hexdigest() for content in entrant.contents.values()]
        return _Entry(self._identity(entrant), digests, by_path(code), folder)

    def _changes(self, kept: _Entry, now: _Entry, entrant: Entrant) -> list[str]:
        """The files that were changed, added or removed, among those that both entries know."""
        if kept.digests is not None and kept.digests != now.digests:
            files = zip(entrant.contents, now.digests or [], strict=True)
            return [str(path) for path, digest in files if digest not in kept.digests] or ["One of its files"]
        changed: set[tuple[str, str]] = set()
        for before, after in ((kept.code, now.code), (kept.folder, now.folder)):
            if before is not None and after is not None:
                changed |= self._by_name(before) ^ self._by_name(after)
        return sorted({name for name, _ in changed})

    def _by_name(self, digests: dict[str, str]) -> set[tuple[str, str]]:
        """Without their folders, so that moving the tournament changes nothing."""
        return {(Path(path).name, digest) for path, digest in digests.items() if path not in self._ignored}

    def _relative(self, path: Path) -> str:
        """A relative path stays valid if the agents and the tournament's folder are moved together."""
        with contextlib.suppress(ValueError):  # On Windows, there is no relative path to another drive.
            return Path(os.path.relpath(path, self._folder.resolve())).as_posix()
        return str(path)

    def _identity(self, entrant: Entrant) -> str:
        if entrant.file:
            return entrant.spec.name.replace(str(entrant.file), self._relative(entrant.file))
        return f"object:{entrant.name}" if entrant.spec.kind == "object" else entrant.spec.name

    def _check(self, head: dict[str, Any], asked: dict[str, Any]) -> None:
        if head["format"] != _FORMAT:
            raise ValueError
        if head["version"] > VERSION:
            newer = f"tournament format {head['version']}, newer than {VERSION}"
            raise InputError(f"{self._folder} has {newer}: upgrade go-rl")
        for key, value in asked.items():
            if (kept := head["rules"][key]) != value:
                raise InputError(f"{self._folder} has {key} {kept}, not {value}: keep that, or choose another --run")

    def _read(self, line: dict[str, Any]) -> None:
        if "agent" in line:
            self._entries[line.get("number", len(self._entries))] = _Entry._make(map(line.get, _Entry._fields))
            return
        if "ignored" in line:
            self._ignored.update(line["ignored"])
            return
        moves = np.array(line["moves"], np.int16).reshape(-1, 2)
        result = Result(line["winner"], line["ending"], line["lead"])
        record = Record(self._game.size, self._game.komi, moves, result, self._setup, comment=line["comment"])
        self.records[ScheduledGame(line["black"], line["white"], line["round"])] = record

    def _write(self, line: dict[str, Any]) -> None:
        unwritten = json.dumps(line, separators=(",", ":")).encode() + b"\n"
        with writing(self._folder / _FILE):
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]


def _submitted_files(folder: Path) -> Iterator[Path]:
    """All but hidden files, caches, virtual environments, and tournaments' output."""
    for parent, folders, files in os.walk(folder):
        if Path(parent) != folder and {_FILE, "pyvenv.cfg"} & set(files):
            folders[:], files = [], []
        folders[:] = (name for name in folders if not _NOT_SUBMITTED.fullmatch(name))
        yield from (Path(parent, name) for name in files if not _NOT_SUBMITTED.fullmatch(name))


@contextlib.contextmanager
def open_tournament_file(folder: Path | None, conditions: Conditions) -> Iterator[TournamentFile]:
    """Raises InputError if the folder is in use, holds other files or has other conditions. None saves nothing."""
    if folder is None:
        yield TournamentFile(io.BytesIO(), Path(), conditions)
        return
    # Without a buffer, closing the file cannot fail on a full disk.
    with locked_folder(folder, "tournament", _FILE), (folder / _FILE).open("a+b", buffering=0) as file:
        yield TournamentFile(file, folder, conditions)
