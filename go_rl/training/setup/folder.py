"""A run's folder: the state for resuming, the networks and the games. docs/training.md lists its files."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from go_rl.common.errors import InputError
from go_rl.common.files import discard, locked_folder, write_atomically
from go_rl.common.logs import warn_once
from go_rl.games import Game
from go_rl.nets.checkpoint import load_file, read_checkpoint, save_checkpoint, save_file
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.records.sgf import write_record
from go_rl.training.parallel import distributed
from go_rl.training.setup.migrate import VERSION, migrate

MOST_SNAPSHOTS = 20


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.latest, self._state = path, path / "latest.pt", path / "state.pt"

    def load_state(self) -> dict[str, Any]:
        """In the newest format. It is empty for a new run."""
        return distributed.once(self._read_state) if distributed.once(self._state.exists) else {}

    def _read_state(self) -> dict[str, Any]:
        remedy = f". To go on from its network, start another --run with --init {self.latest}, or with a snapshot"
        return migrate(load_file(self._state, "run", VERSION, remedy))

    def has_network(self) -> bool:
        """Is latest.pt there, and whole?"""
        with contextlib.suppress(InputError):
            return bool(read_checkpoint(self.latest))
        return False

    @distributed.main_only
    def save(self, state: dict[str, Any], network: Network) -> None:
        """The run can be resumed after a kill at any point: state.pt exists first, and is never ahead of latest.pt."""
        if not self._state.exists():
            save_file(self._state, "run", VERSION, state)
        self.save_network(network, state["schedule"]["steps"], state["schedule"]["seconds"])
        save_file(self._state, "run", VERSION, state)

    @distributed.main_only
    def save_network(self, network: Network, steps: int, seconds: float) -> None:
        save_checkpoint(network, self.latest, steps=steps, minutes=seconds / 60)

    @distributed.main_only
    def save_recipe(self, toml: str) -> None:
        write_atomically(self.path / "config.toml", toml.encode(errors="replace"))

    @distributed.main_only
    def save_snapshot(self, network: Network, steps: int, seconds: float) -> None:
        """When there are too many, the first and the newest stay, and the others are thinned evenly."""
        (self.path / "snapshots").mkdir(exist_ok=True)
        save_checkpoint(network, self.path / "snapshots" / f"step-{steps:08}.pt", steps=steps, minutes=seconds / 60)
        paths = _numbered_files(self.path, r"snapshots/step-(?P<number>\d+)\.pt")
        while len(kept := list(paths)) > MOST_SNAPSHOTS:
            _, most_crowded = min((kept[at + 1] - kept[at - 1], kept[at]) for at in range(1, len(kept) - 1))
            discard(paths.pop(most_crowded))

    @distributed.main_only
    def remove_partial_files(self) -> None:
        """Those that a killed session had half written. The ones at the top are replaced by the next save."""
        pattern = r"(snapshots|(small-)?games)/(step-)?(?P<number>\d+)\.\w+\.partial"
        for path in _numbered_files(self.path, pattern).values():
            discard(path)


@contextlib.contextmanager
def open_run_folder(path: Path) -> Iterator[RunFolder]:
    """Lock the folder of a new or resumable run. Raises InputError if it is in use or holds anything else."""
    distributed.join()
    with contextlib.ExitStack() as stack:
        distributed.once(lambda: stack.enter_context(locked_folder(path, "run", "state.pt")))
        yield RunFolder(path)


class GameArchive:
    """Self-play's games as numbered SGF collections: in games/, or in small-games/ if played on a smaller board."""

    def __init__(self, folder: Path, game: Game, megabytes: float) -> None:
        self._folder, self._game, self._most_bytes = folder, game, megabytes * 1e6
        self._unwritten: defaultdict[str, list[bytes]] = defaultdict(list)  # by subfolder
        self._files = 0

    @distributed.main_only
    def add(self, records: Sequence[Record]) -> None:
        for record in records:
            subfolder = "games" if record.size == self._game.size else "small-games"
            self._unwritten[subfolder].append(write_record(record, self._game))

    @distributed.main_only
    def flush(self) -> None:
        """Write the new games, and delete the oldest files that no longer fit."""
        for subfolder, games in self._unwritten.items():
            (self._folder / subfolder).mkdir(exist_ok=True)
            self._files += 1
            write_atomically(self._folder / subfolder / f"{self._files:06}.sgf", b"".join(games))
        self._unwritten.clear()
        room = self._most_bytes
        for path in reversed(_numbered_files(self._folder, r"(small-)?games/(?P<number>\d+)\.sgf").values()):
            room -= path.stat().st_size
            if room < 0:
                limit = f"selfplay.games_megabytes, {self._most_bytes / 1e6:g}"
                warn_once(f"The games in {self._folder} exceed {limit}, so the oldest files are deleted from now on.")
                discard(path)

    def state_dict(self) -> dict[str, Any]:
        return {"files": self._files}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._files = state["files"]


def _numbered_files(folder: Path, pattern: str) -> dict[int, Path]:
    """The run's own files of one kind, by ascending number. Other files that a user keeps there never match."""
    matches = ((re.fullmatch(pattern, path.relative_to(folder).as_posix()), path) for path in folder.glob("*/*"))
    return dict(sorted((int(match["number"]), path) for match, path in matches if match))
