"""`go-rl review`: writing SGF files back with their mistakes marked, and listing those mistakes."""

import hashlib
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from go_rl.agents.review import Mistake, costliest, review_moves
from go_rl.common.errors import InputError
from go_rl.common.files import file_digests, user_path, write_atomically
from go_rl.games import Go
from go_rl.records.main_line import Malformed
from go_rl.records.record import Record, Unusable
from go_rl.records.sources import find_files, parse, unpack
from go_rl.records.tree import Line, Tree, read_trees, write_trees

_log = logging.getLogger(__name__)

_COLOURS = ("Black", "White")
_JUDGEMENTS = (b"BM", b"DO", b"IT", b"TE")  # bad, doubtful, interesting and tesuji; SGF allows one on a move
_REVIEWED = "XR"  # a private property of a review's root, which says what was reviewed and how


class InputFile(NamedTuple):
    source: str
    content: bytes
    name: Path  # within the folder that was named, and so within the folder of results
    in_folder: bool  # rather than named itself


class ReviewedGame(NamedTuple):
    source: str
    place: str  # such as ", game 2" in a file of several
    record: Record  # with the komi that it was reviewed at
    is_komi_assumed: bool
    mistakes: list[Mistake]
    written: Path

    def summary(self) -> dict[str, Any]:
        vertex = Go(self.record.size).vertex
        mistakes = [
            {"move": number, "played": vertex(played.action), "best": vertex(better[0].action)}
            | {"points_lost": points_lost, "win_rate_lost": win_rate_lost}
            for number, played, better, points_lost, win_rate_lost in self.mistakes
        ]
        return {
            "source": self.source,
            "komi": self.record.komi,
            "komi_assumed": self.is_komi_assumed,
            "mistakes": mistakes,
        }

    def table(self) -> str:
        vertex = Go(self.record.size).vertex
        rows = [
            f"{each.number:6}  {_COLOURS[each.played.player]:6}  {vertex(each.played.action):6}  "
            f"{vertex(each.better[0].action):6}  {each.loss:11.1f}"
            for each in self.mistakes
        ]
        lost = "Points lost" if all(each.points_lost for each in self.mistakes) else " Win % lost"
        body = [f"  Move  Player  Played  Better  {lost}", *rows] if rows else ["  No costly move was found."]
        body += [f"  {_assumption(self.record)} Give another with --komi."] if self.is_komi_assumed else []
        return "\n".join([f"{self.source}{self.place} -> {self.written}", *body, ""])


def review_files(paths: Sequence[Path], folder: Path, komi: float = 0.0, **options: Any) -> Iterator[ReviewedGame]:
    """Yields a file's games once it is written. `komi` is for games that name none, and `options` for `review_moves`.

    A file or game that cannot be reviewed is named in a warning. Raises InputError if none can.
    A file of a folder is skipped if it has been reviewed already, with the same contents and options.
    """
    files = list(_read_inputs(paths, folder))
    reserved = {str(folder / file.name).casefold() for file in files}
    finished, judge = (
        _finished(folder),
        (options, komi, *file_digests([user_path(options.get("checkpoint", ""))]).values()),
    )
    left = [file for file in files if not (file.in_folder and _digest(file, judge) in finished)]
    if count := len(files) - len(left):
        _log.info(f"Skipped {count:,} of {len(files):,} files, whose reviews are in {folder} already.")
    moves = sum(len(entry.record.moves) for entry in parse(file[:2] for file in left) if entry.record)
    if moves:  # A folder that cannot be made is reported before the work.
        folder.mkdir(parents=True, exist_ok=True)
    with tqdm(total=moves, desc="reviewing", unit=" moves", leave=False, disable=None) as bar:
        for file in left:
            trees, games = read_trees(file.content), []
            for number, tree in enumerate(trees, 1):
                place = f", game {number}" if len(trees) > 1 else ""
                if line := _main_line(tree, file.source + place):
                    record, reviewed = line.record, []
                    if is_assumed := record.komi is None:
                        record = replace(record, komi=komi)
                        line.add_comment(0, f"Review: {_assumption(record)}")
                    for item in review_moves(record, **options):
                        reviewed.append(item)
                        bar.update()
                    line.nodes[0].set_text(_REVIEWED, _digest(file, judge))
                    games.append((place, record, is_assumed, _annotate(line, costliest(reviewed))))
            if games:
                written = _write_new(folder / file.name, write_trees(trees), reserved)
                yield from (ReviewedGame(file.source, *game, written) for game in games)
            count += len(games)
    if not count:
        raise InputError(f"no game to review in {', '.join(map(str, paths))}")


def _assumption(record: Record) -> str:
    return f"The record names no komi, so {record.komi:g} is assumed."


def _digest(file: InputFile, judge: object) -> str:
    return hashlib.sha256(ascii((file.name.as_posix(), judge)).encode() + file.content).hexdigest()[:16]


def _finished(folder: Path) -> set[str]:
    """The digests in the reviews that are in this folder."""
    contents = (path.read_bytes() for path in folder.rglob("*.[sS][gG][fF]") if path.is_file())
    return {found.decode() for each in contents for found in re.findall(rf"{_REVIEWED}\[(\w+)\]".encode(), each)}


def _read_inputs(paths: Sequence[Path], folder: Path) -> Iterator[InputFile]:
    seen, results = set(), folder.resolve()
    for path in paths:
        for file in map(Path, find_files([path])):
            name, real = file.relative_to(path if path.is_dir() else path.parent), file.resolve()
            if (folder / name).resolve() == real:
                raise InputError(f"the review of {file} would replace it: choose another folder for --to")
            if real in seen or (path.resolve() in results.parents and results in real.parents):
                continue  # It was named twice, or it is an earlier result inside the folder that is reviewed.
            seen.add(real)
            for source, content in unpack([str(file)]):
                if isinstance(content, Unusable):
                    _log.warning(f"Skipped {source}: {content}.")
                else:  # An archive's own folders are left out, since they could lead anywhere.
                    yield InputFile(source, content, name.with_name(Path(source).name), path.is_dir())


def _main_line(tree: Tree | Malformed, title: str) -> Line | None:
    try:
        if isinstance(tree, Malformed):
            raise tree
        line = Line.of(tree)
        if fault := line.record.fault:
            _log.warning(f"The review of {title} stops after move {len(line.record.moves)}: {fault}.")
    except InputError as error:
        _log.warning(f"Skipped {title}: {error}.")
        return None
    return line


def _annotate(line: Line, mistakes: list[Mistake]) -> list[Mistake]:
    vertex = Go(line.size).vertex
    for mistake in mistakes:
        number, played, better, points_lost, _ = mistake
        loss = f"{mistake.loss:.1f} {'points' if points_lost else 'percentage points of win rate'}"
        move, best = vertex(played.action), vertex(better[0].action)
        line.add_comment(number, f"Review: {_COLOURS[played.player]} {move} loses {loss}. {best} is better.")
        line.add_mark(number, played.action, "MA")
        line.add_mark(number, better[0].action, "SQ")
        if not (node := line.nodes[line.depths(number).start]).has(_JUDGEMENTS):
            node.set_text("BM", "1")
        variation = line.add_variation(number - 1, better)
        variation.add_comment(number, f"Review: {best} is {loss} better than {move}.")
    return mistakes


def _write_new(wanted: Path, content: bytes, reserved: set[str]) -> Path:
    """Replaces no file: if another has this name, it takes the first of `name-2`, `name-3`... that is free."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    names = itertools.chain([wanted], (path for path in numbered if str(path).casefold() not in reserved))
    path = next(path for path in names if not path.exists() or (path.is_file() and path.read_bytes() == content))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path
