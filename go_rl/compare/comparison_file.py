"""comparison.json, from which a comparison resumes: its flags, its variants, its finished runs and their matches."""

import contextlib
import json
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from go_rl.arena.statistics import Tally
from go_rl.common.errors import InputError
from go_rl.common.files import locked_folder, write_atomically
from go_rl.common.plugins import is_user_code
from go_rl.training.setup.migrate import REMOVED
from go_rl.training.setup.recipes import checked

_log = logging.getLogger(__name__)

VERSION = 2
CONTENTS = "contents"  # among a variant's settings, a digest of its files
_FORMAT = "go-rl comparison"
_FILE = "comparison.json"


class Match(NamedTuple):
    first: str  # the name of a run's folder
    second: str
    games: int
    visits: int


class ComparisonFile:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._flags: dict[str, Any] = {}
        self._variants: dict[str, dict[str, Any]] = {}  # the settings of each, in the order of their first use
        self._partly_known: set[str] = set()  # variants from version 1, whose recipes may name other settings now
        self._finished: set[str] = set()
        self.matches: dict[Match, Tally] = {}
        if (folder / _FILE).exists():
            try:
                self._read(json.loads((folder / _FILE).read_bytes()))
            except InputError:
                raise
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{folder / _FILE} is damaged") from None

    def enter(self, flags: dict[str, Any], variants: Mapping[str, dict[str, Any]]) -> None:
        """Raises InputError if runs were made with other flags, or with another meaning of a variant's name."""
        if any(path.is_dir() for path in self._folder.iterdir()):
            _require_same(self._flags, flags, f"{self._folder} was made", "keep that, or choose another --run")
            for name in variants.keys() & self._variants.keys():
                kept, asked = self._variants[name], variants[name]
                if name in self._partly_known:
                    kept, asked = ({key: each[key] for key in kept.keys() & asked.keys()} for each in (kept, asked))
                advice = "keep that, or give it another name or --run"
                _require_same({**kept, CONTENTS: None}, {**asked, CONTENTS: None}, f"{name} was trained", advice)
                if kept.get(CONTENTS) != asked.get(CONTENTS):
                    _log.warning(f"The code, --init or --data of {name} has changed, so it is trained anew.")
                    retired = f"{name}\n{len(self._variants)}"  # It keeps its place, and so its folders.
                    self._variants = {retired if each == name else each: old for each, old in self._variants.items()}
                    self._variants[name] = variants[name]
        self._flags, self._variants = flags, self._variants | dict(variants)
        self._partly_known -= variants.keys()
        self._save()

    def run_name(self, variant: str, seed: int) -> str:
        """The variant's number keeps apart names that differ only in what a folder's name cannot hold."""
        label = re.sub(r"[^\w.=]+", "-", variant)[-60:].strip("-")
        return f"{list(self._variants).index(variant) + 1}-{label}-seed-{seed}"

    def is_finished(self, run: Path) -> bool:
        """A finished run that the user has deleted is forgotten, with its matches."""
        if run.name in self._finished and not (run / "latest.pt").exists():
            self._finished.remove(run.name)
            self.matches = {match: tally for match, tally in self.matches.items() if run.name not in match}
            self._save()
        return run.name in self._finished

    def add_run(self, name: str) -> None:
        self._finished.add(name)
        self._save()

    def add_match(self, match: Match, tally: Tally) -> None:
        self.matches[match] = tally
        self._save()

    def _read(self, content: dict[str, Any]) -> None:
        if content["format"] != _FORMAT:
            raise ValueError
        if content["version"] > VERSION:
            newer = f"comparison format {content['version']}, newer than {VERSION}"
            raise InputError(f"{self._folder} has {newer}: upgrade go-rl")
        self._flags, self._variants = dict(content["flags"]), dict(content["variants"])
        self._finished, self._partly_known = set(content["finished"]), set(content.get("partly_known", []))
        if content["version"] == 1:
            self._migrate_from_first()
        for each in content["matches"]:
            self.matches[Match(*(each[key] for key in Match._fields))] = Tally(*(each[key] for key in Tally._fields))

    def _migrate_from_first(self) -> None:
        """It kept settings as text, and the shared ones among the flags too."""
        self._flags = {key: value for key, value in self._flags.items() if key == "training" or key.startswith("--")}
        for name, settings in self._variants.items():
            present = {key: value for key, value in settings.items() if key != "minutes" and key not in REMOVED}
            # Text had been put in lower case, so the names of a user's code are lost.
            typed = {key: value for key, value in checked(present).items() if not is_user_code(str(value))}
            self._variants[name] = {"minutes": settings["minutes"]} | typed
        self._partly_known = set(self._variants)

    def _save(self) -> None:
        content = {
            "format": _FORMAT,
            "version": VERSION,
            "flags": self._flags,
            "variants": self._variants,
            "partly_known": sorted(self._partly_known),
            "finished": sorted(self._finished),
            "matches": [match._asdict() | tally._asdict() for match, tally in self.matches.items()],
        }
        write_atomically(self._folder / _FILE, json.dumps(content, indent=1).encode() + b"\n")


def _require_same(kept: Mapping[str, Any], asked: Mapping[str, Any], subject: str, advice: str) -> None:
    for key in {**kept, **asked}:
        if kept.get(key) != asked.get(key):
            was, now = ("unset" if each.get(key) is None else each[key] for each in (kept, asked))
            raise InputError(f"{subject} with {key} {was}, not {now}: {advice}")


@contextlib.contextmanager
def open_comparison_file(folder: Path) -> Iterator[ComparisonFile]:
    """Raises InputError if the folder is in use or holds other files."""
    with locked_folder(folder, "comparison", _FILE):
        yield ComparisonFile(folder)
