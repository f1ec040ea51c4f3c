"""A tournament, from its entrants to its results. A match is a tournament of two."""

import contextlib
import itertools
import logging
import math
import os
import re
import time
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from go_rl.agents.human import show_end
from go_rl.agents.time_manager import Clock
from go_rl.arena.entrants import Entrant, read_entrants
from go_rl.arena.isolation import ProcessOptions
from go_rl.arena.openings import default_opening
from go_rl.arena.report import as_csv
from go_rl.arena.results import Results, png_path
from go_rl.arena.runners import Conditions, RunnerPool, ScheduledGame, open_runners
from go_rl.arena.sprt import SequentialTest
from go_rl.arena.statistics import Tally
from go_rl.arena.tournament_file import TournamentFile, open_tournament_file
from go_rl.common.errors import InputError
from go_rl.common.files import discard, write_atomically
from go_rl.common.settings import LARGEST
from go_rl.games import Game, Go, load_game
from go_rl.records.record import Record
from go_rl.records.sgf import write_record

_log = logging.getLogger(__name__)

_MOST_GAMES, _MOST_JOBS = 10_000_000, 1024
_DEFAULT_GAMES, _DEFAULT_SPRT_GAMES = 20, 10_000
_LINE_SECONDS = 10  # between the lines that take the place of a progress bar


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the results so far."""

    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results


class Unsaved(OSError):
    """A failed write, with the results so far."""

    def __init__(self, error: OSError, results: Results) -> None:
        super().__init__(error.errno, error.strerror, error.filename)
        self.results = results
        if results.records:
            self.add_note(repr(results))  # A traceback then shows them.


def play_match(first: Any, second: Any, **options: Any) -> Results:
    """Two agents play each other. The options are those of `play_tournament`."""
    return play_tournament([first, second], **options)


def play_tournament(
    agents: Iterable[Any] | Mapping[str, Any],
    *,
    game: Game | str | None = None,
    games: int | None = None,
    clock: tuple[float, float] | None = None,
    opening: str | None = None,
    gauntlet: bool = False,
    ladder: bool = False,
    jobs: int = 1,
    seed: int = 0,
    run: Path | str | None = None,
    sgf: Path | str | None = None,
    csv: Path | str | None = None,
    plot: Path | str | None = None,
    patience: float = 60,
    memory: float = 2,
    sprt: tuple[float, float] | None = None,
    trust: bool = False,
) -> Results:
    """Every two agents play `games` games; in a gauntlet, only the first with each other one; on a
    ladder, each with the next.

    An agent is a name, `DISPLAY NAME=name`, a checkpoint, a class or an object; a mapping gives display names too.
    The options are the flags of `go-rl tournament`, with the clock as (seconds, increment).
    """
    entrants = read_entrants([agents] if isinstance(agents, str | os.PathLike) else agents, trust)
    if len(entrants) < 2:
        raise InputError("a tournament needs two agents or more; to resume one, name all of them again")
    test = None if sprt is None else SequentialTest(sprt)
    if test and len(entrants) > 2:
        raise InputError(f"sprt compares two agents, not {len(entrants)}")
    if games is None:
        games = _DEFAULT_SPRT_GAMES if test else _DEFAULT_GAMES
    if min(games, jobs, seed + 1) < 1 or not min(patience, memory) > 0:
        raise InputError("games and jobs must be at least 1, seed at least 0, and patience and memory above 0")
    game = game or next((each.spec.options.native_game() for each in entrants if each.is_bare), "go")
    game = load_game(game) if isinstance(game, str) else game
    conditions = Conditions(game, _read_clock(clock), opening or default_opening(game), seed)
    if conditions.start(0).is_terminal:
        raise InputError("the opening ends the game")
    if gauntlet and ladder:
        raise InputError("choose a gauntlet or a ladder, not both")
    pairings = len(entrants) - 1 if gauntlet or ladder else math.comb(len(entrants), 2)
    if pairings * games > _MOST_GAMES or jobs > _MOST_JOBS:
        raise InputError(f"an event has at most {_MOST_GAMES:,} games and {_MOST_JOBS:,} jobs")
    run, sgf, csv = (None if path is None else Path(path) for path in (run, sgf, csv))
    plot = None if plot is None else png_path(plot)
    for kind, file in (("CSV", csv), ("plot", plot)):
        if file and file.is_dir():
            raise InputError(f"{file} is a folder: name a file for the {kind}")
    with (
        open_runners(conditions, entrants, min(jobs, pairings * games), ProcessOptions(patience, memory)) as runners,
        open_tournament_file(run, conditions) as saved,
    ):
        numbered = saved.enter(entrants, outputs=[path.resolve() for path in (csv, plot) if path])
        sgf = sgf or (run / "games" if run else None)
        for folder in filter(None, (sgf, csv and csv.parent, plot and plot.parent)):
            folder.mkdir(parents=True, exist_ok=True)
        if csv and csv.is_file():  # If it cannot be written, fail now rather than after hours of play.
            csv.open("ab").close()
        if csv and not csv.exists() and not os.access(csv.parent, os.W_OK):
            raise InputError(f"{csv} cannot be written, since its folder is read-only")
        schedule = _schedule(list(numbered), games, gauntlet, ladder)
        to_play = [scheduled for scheduled in schedule if scheduled not in saved.records]
        failure = None
        try:
            playing = _play(runners, to_play, len(schedule), numbered, saved, _SgfFolder(sgf, game) if sgf else None)
            with contextlib.closing(playing):
                for _ in itertools.chain([None], playing):  # The saved games may decide the test already.
                    if test and _decides(test, schedule, saved, first=next(iter(numbered))):
                        schedule, to_play = schedule[: 2 * test.pairs], []
                        break
        except OSError as error:
            failure = error
        except KeyboardInterrupt:
            pass
    # After Ctrl-C, count only the games that started before the first unfinished one. Counting all the finished
    # ones would bias the results towards short games.
    uncounted = set(itertools.dropwhile(saved.records.__contains__, to_play))
    records = [
        replace(saved.records[scheduled], names=(numbered[scheduled.black].name, numbered[scheduled.white].name))
        for scheduled in schedule
        if scheduled not in uncounted
    ]
    if not isinstance(game, Go):
        records = [record.of_game(game) for record in records]
    results = Results([entrant.name for entrant in entrants], records, test)
    try:
        if csv and records:
            write_atomically(csv, as_csv(results.summary()))
        if plot and records:
            results.plot(plot)
    except OSError as error:
        failure = failure or error
    if failure:
        raise Unsaved(failure, results) from failure
    if uncounted:
        raise Interrupted(results)
    return results


def _read_clock(clock: Any) -> Clock | None:
    match clock:
        case None:
            return None
        case (seconds, increment) if 0 < seconds <= LARGEST and 0 <= increment <= LARGEST:
            return Clock(float(seconds), float(increment))
    raise InputError(f"a clock is seconds and an increment, such as (15, 1), not {clock!r}")


def _schedule(numbers: list[int], games: int, gauntlet: bool, ladder: bool) -> list[ScheduledGame]:
    """One pairing after another, so that few processes are needed at a time."""
    pairs: Iterable[tuple[int, int]] = itertools.pairwise(numbers) if ladder else itertools.combinations(numbers, 2)
    if gauntlet:
        pairs = itertools.product(numbers[:1], numbers[1:])
    return [
        ScheduledGame(pair[game % 2], pair[1 - game % 2], game // 2)
        for pair in map(sorted, pairs)
        for game in range(games)
    ]


def _decides(test: SequentialTest, schedule: list[ScheduledGame], saved: TournamentFile, first: int) -> bool:
    """Give the test the finished pairs that it lacks. It takes them in order, so that the jobs cannot change it."""
    while not test.is_over:
        pair = schedule[2 * test.pairs : 2 * test.pairs + 2]
        winners = {each: saved.records[each].winner for each in pair if each in saved.records}
        if len(winners) < 2:
            return False
        values = (0 if winner is None else 1 if each[winner] == first else -1 for each, winner in winners.items())
        test.add(Tally.of(values).share, *((each.black, saved.records[each].moves.tobytes()) for each in pair))
    return True


class _SgfFolder:
    """SGF files, numbered in the order in which the games started, after any already in the folder."""

    def __init__(self, folder: Path, game: Game) -> None:
        self._folder, self._game = folder, game
        numbers = (re.fullmatch(r"game-(\d+)\.sgf", path.name) for path in folder.iterdir())
        self._first = 1 + max((int(number[1]) for number in numbers if number), default=0)

    def save(self, index: int, record: Record) -> None:
        for number in itertools.count(self._first + index):  # Another tournament may be saving here too.
            path = self._folder / f"game-{number:04}.sgf"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        try:
            write_atomically(path, write_record(record, self._game))
        except BaseException:
            discard(path)
            raise


def _play(
    runners: RunnerPool,
    schedule: list[ScheduledGame],
    total: int,
    entrants: dict[int, Entrant],
    saved: TournamentFile,
    sgf_folder: _SgfFolder | None,
) -> Generator[None, None, None]:
    """Save each game as it ends, show progress, and yield."""
    indices, logged, last_line = {scheduled: index for index, scheduled in enumerate(schedule)}, {""}, time.monotonic()
    has_human = any(each.spec.kind == "human" for each in entrants.values())  # A progress bar would garble the board.
    bar = tqdm(total=total, initial=total - len(schedule), unit=" games", leave=False, disable=has_human or None)
    points = Counter(each for played in saved.records.items() for each in _points(*played))
    with bar, contextlib.closing(runners.play(schedule, entrants)) as finished:
        for count, (scheduled, record) in enumerate(finished, total - len(schedule) + 1):
            if sgf_folder:
                sgf_folder.save(indices[scheduled], record)
            saved.ignore(entrants[scheduled.black].written | entrants[scheduled.white].written)
            saved.add(scheduled, record)
            points.update(_points(scheduled, record))
            pair = sorted(scheduled[:2])
            score = " - ".join(f"{entrants[own].name} {points[own, other] / 2:g}" for own, other in (pair, pair[::-1]))
            bar.set_postfix_str(score, refresh=False)
            bar.update()
            if record.comment not in logged:
                logged.add(record.comment)
                _log.info("Game %d: %s", count, record.comment)
            if has_human:
                show_end(record, runners.game)
            elif bar.disable and time.monotonic() > last_line + _LINE_SECONDS:
                last_line = time.monotonic()
                _log.info("%d of %d games played: %s", count, total, score)
            yield


def _points(scheduled: ScheduledGame, record: Record) -> list[tuple[int, int]]:
    """For each of a game's two half points, the entrant who took it and its opponent."""
    sides = [(scheduled.black, scheduled.white), (scheduled.white, scheduled.black)]
    return sides if record.winner is None else [sides[record.winner]] * 2
