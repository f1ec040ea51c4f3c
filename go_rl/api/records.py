"""Reading and writing records."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from go_rl.common.errors import InputError
from go_rl.common.files import user_path, write_atomically
from go_rl.games import GAMES, Game, Go, load_game, stored_game
from go_rl.records.collection import Collection
from go_rl.records.main_line import main_lines
from go_rl.records.record import Record, Unusable
from go_rl.records.sgf import read_record, write_record
from go_rl.records.sources import find_files, unpack
from go_rl.training.config import Config
from go_rl.training.data.records import PACKAGED_GAMES
from go_rl.training.data.replay_buffer import saved_records
from go_rl.training.setup.folder import RunFolder


def read_records(
    *data: str | Path, size: int | None = None, held_out: bool = False, game: Game | str | None = None
) -> list[Record]:
    """The games of one size, by default the commonest. `held_out` keeps only those that training leaves out.

    A run's folder gives its replay buffer, by default on its largest board. `game` is for games other than Go.
    """
    paths = [user_path(each) for each in data] or [PACKAGED_GAMES]
    game = load_game(game) if isinstance(game, str) else game
    runs = [path for path in paths if (path / "state.pt").is_file()]
    files = [path for path in paths if path not in runs]
    records = [record for run in runs for record in _replay_buffer(run, size, game)]
    if game and not isinstance(game, Go):
        records, files = [*records, *_of_other_game(files, game)], []
    collection = Collection(files, records)
    rows = collection.choose(size or collection.commonest_size, Config().data if held_out else None, positions=True)
    return list(collection.records(collection.split(rows, Config.validation_share)[1] if held_out else rows))


def _replay_buffer(run: Path, size: int | None, asked: Game | None) -> list[Record]:
    saved = RunFolder(run).load_state()
    windows = saved.get("replay", {}).get("windows", {})
    if (size := size or max(windows, default=0)) not in windows:
        raise InputError(f"{run} has no games of self-play" + (f" on {size}x{size}" if size else ""))
    game: Game | str = saved["game"]  # A user's game may stay a name, since reading needs no rules.
    if asked or saved["game"].partition(":")[0] in GAMES:
        game = stored_game(saved["game"], asked, run).resized(size)
    return [replace(record.of_game(game), source=str(run)) for record in saved_records(windows[size], size)]


def _of_other_game(paths: list[Path], game: Game) -> Iterator[Record]:
    """From SGF that a run or a match has written. Raises InputError for anything else."""
    for source, content in unpack(find_files(paths)):
        for nodes in main_lines(content) if isinstance(content, bytes) else [content]:
            try:
                if isinstance(nodes, Unusable):
                    raise nodes
                record, batch = read_record([node | {b"GM": []} for node in nodes]), game.batch(1)
                if record.size != game.size:
                    raise InputError(f"its board is {record.size}x{record.size}")
                for action in record.moves[:, 1]:
                    batch.step([action])
            except InputError as error:
                raise InputError(f"{source} holds something other than a game of {game}: {error}") from None
            result = record.result and record.result._replace(by_area=True)
            yield replace(record.of_game(game), result=result, source=source)


def write_records(records: Iterable[Record], path: str | Path) -> None:
    """Save games as one SGF collection, without their search targets. It replaces any file of that name."""
    path = user_path(path)
    if path.suffix.lower() != ".sgf":  # An SGF file under an archive's name could not be read back.
        raise InputError(f"records are written as SGF, so the name must end in .sgf, and {path} does not")
    write_atomically(path, b"".join(write_record(record, record.played_game()) for record in records))
