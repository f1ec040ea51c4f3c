"""tournament.jsonl, from which a tournament resumes. Lines are only appended, so a crash loses no finished game.

The first line holds the format and the conditions. Each later one adds a game, or an entrant, numbered from 0.
"""

import contextlib
import io
import json
import logging
import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from go_rl.arena.entrants import Entrant
from go_rl.arena.runners import Conditions, ScheduledGame
from go_rl.common.errors import InputError
from go_rl.common.files import locked_folder, writing
from go_rl.records.record import Record, Result

_log = logging.getLogger(__name__)

VERSION = 1
_FORMAT = "go-rl tournament"
_FILE = "tournament.jsonl"


class _Entry(NamedTuple):
    agent: str
    digests: list[str] | None  # the SHA-256 of each of its files. The first release recorded none.


class TournamentFile:
    def __init__(self, file: IO[bytes], folder: Path, conditions: Conditions) -> None:
        self._file, self._folder, self._game = file, folder, conditions.game
        self._setup = conditions.start(0).setup  # Every round has the same handicap.
        self._entries: list[_Entry] = []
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

    def enter(self, entrants: Sequence[Entrant]) -> dict[int, Entrant]:
        """The entrants by number. An agent keeps its number under a new name, but not if its files change.

        An agent that is no longer entered is left out of the results, but its games stay in the file.
        """
        numbered: dict[int, Entrant] = {}
        for entrant in entrants:
            digests = {path: sha256(content).hexdigest() for path, content in entrant.contents.items()}
            entry = _Entry(self._identity(entrant), list(digests.values()))
            earlier = {
                number: each.digests
                for number, each in enumerate(self._entries)
                if each.agent == entry.agent and number not in numbered
            }
            same = [number for number, kept in earlier.items() if kept in (entry.digests, None)]
            numbered[same[0] if same else len(self._entries)] = entrant
            if same and entry.digests and earlier[same[0]] is None:
                _log.warning(f"{self._folder} has no digest of {entrant.name}'s files, which may have changed.")
            if earlier and not same:
                before = earlier[max(earlier)] or []
                files = [str(path) for path, digest in digests.items() if digest not in before]
                changed = " and ".join(files) or "One of its files"
                _log.warning(f"{changed} has changed, so {entrant.name}'s earlier games do not count. It plays anew.")
            if not same:
                self._entries.append(entry)
                self._write(entry._asdict())
        named = {self._entries[number].agent for number in numbered}
        if absent := dict.fromkeys(each.agent for each in self._entries if each.agent not in named):
            _log.warning("Left out, since they were not named this time: %s", ", ".join(absent))
        return numbered

    def add(self, scheduled: ScheduledGame, record: Record) -> None:
        assert record.result
        details = {"comment": record.comment, "moves": record.moves.tolist()}
        self._write(scheduled._asdict() | record.result._asdict() | details)
        self.records[scheduled] = record

    def _identity(self, entrant: Entrant) -> str:
        if entrant.file:
            with contextlib.suppress(ValueError):  # On Windows, there is no relative path to another drive.
                # A relative path stays valid if the agents and the tournament's folder are moved together.
                path = Path(os.path.relpath(entrant.file, self._folder.resolve()))
                return entrant.spec.name.replace(str(entrant.file), path.as_posix())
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
            self._entries.append(_Entry(line["agent"], line.get("digests")))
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


@contextlib.contextmanager
def open_tournament_file(folder: Path | None, conditions: Conditions) -> Iterator[TournamentFile]:
    """Raises InputError if the folder is in use, holds other files or has other conditions. None saves nothing."""
    if folder is None:
        yield TournamentFile(io.BytesIO(), Path(), conditions)
        return
    # Without a buffer, closing the file cannot fail on a full disk.
    with locked_folder(folder, "tournament", _FILE), (folder / _FILE).open("a+b", buffering=0) as file:
        yield TournamentFile(file, folder, conditions)
