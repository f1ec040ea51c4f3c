"""A page keeps a snapshot of its game, from which a server that was restarted, or dropped the game, makes it again."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from go_rl.common.errors import InputError
from go_rl.common.settings import setting
from go_rl.frontends.web import options
from go_rl.frontends.web.agent_pool import AgentPool
from go_rl.frontends.web.open_file import OpenFile
from go_rl.frontends.web.sessions import MOST_MOVES, GameSession
from go_rl.games import Game
from go_rl.records.record import Ending, Result

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Snapshot(options.NewGameForm):
    """Lists are numbers with spaces between them."""

    file: str = ""  # in base 64. It is sent once with a new session, and the page puts it here.
    index: int = 0
    choices: str = ""  # see `read_choices`
    is_record: bool = False
    actions: str = ""  # those that follow the file's first `at` moves
    spent: str = ""  # the seconds of the last moves
    ending: str = setting("count", "`count` also in an unfinished game", choices=("count", "resignation", "time"))
    winner: int = setting(0, "Unless the game is counted", 0, 1)
    dead: str = ""  # the stones that people have marked so
    alive: str = ""
    is_counting: bool = False
    version: int = setting(0, "The session's", 0)


def snapshot_of(session: GameSession) -> Snapshot:
    first, second = (participant.agent or options.PERSON for participant in session.players)
    result, file = None if session.is_record else session.result, session.file
    seconds, increment = session.clock or (0, 0)
    return Snapshot(
        str(session.start.game),
        0 if file else len(session.start.setup),
        first,
        second,
        seconds,
        increment,
        at=session.shared,
        index=file.index if file else 0,
        choices=choices_text(file.line.choices) if file else "",
        is_record=session.is_record,
        actions=" ".join(str(move.action) for move in session.moves[session.shared :]),
        spent=" ".join(f"{seconds:.3f}" for seconds in session.spent.values()),
        ending=result.ending if result else "count",
        winner=(result and result.winner) or 0,
        dead=" ".join(str(point) for point, is_dead in session.marks.items() if is_dead),
        alive=" ".join(str(point) for point, is_dead in session.marks.items() if not is_dead),
        is_counting=session.is_counting,
        version=session.version,
    )


def restore(snapshot: Snapshot, pool: AgentPool, first_game: Game, file: OpenFile | None = None) -> GameSession:
    """Every move is checked again. `file` takes the place of the snapshot's."""
    file = _file(snapshot) if snapshot.file and not file else file
    record = GameSession.from_file(file) if file else None
    if record and snapshot.is_record:
        return replace(record, version=snapshot.version)
    if record:
        start = record.start
    else:
        game = first_game if snapshot.game == str(first_game) else options.named_game(snapshot.game)
        start = game.initial_state(snapshot.handicap)
    first, second = (_available(name, pool, start.game) for name in (snapshot.first, snapshot.second))
    form = replace(snapshot, first=first, second=second)
    session = options.continued_session(form, pool, record) if record else options.session_from(start, form, pool)
    return replace(_replayed(session, snapshot), version=snapshot.version)


def choices_text(choices: Mapping[int, int]) -> str:
    return " ".join(f"{depth} {child}" for depth, child in choices.items())


def read_choices(text: str) -> dict[int, int]:
    """A line of a game's tree, from pairs of a depth and a child: see `Line.of`."""
    numbers = _numbers(text, int)
    return dict(zip(numbers[::2], numbers[1::2], strict=False))


def _available(name: str, pool: AgentPool, game: Game) -> str:
    """An agent that is no longer on offer gives way to another, or else to a person."""
    try:
        return name if name == options.PERSON else pool.first_capable([name, *pool.names], game)
    except InputError:
        return options.PERSON


def _file(snapshot: Snapshot) -> OpenFile:
    try:
        content = base64.b64decode(snapshot.file)
    except ValueError:
        raise InputError("the file is not in base 64") from None
    return OpenFile.read(content, snapshot.index).along(read_choices(snapshot.choices))


def _replayed(session: GameSession, snapshot: Snapshot) -> GameSession:
    actions, spent = _numbers(snapshot.actions, int), _numbers(snapshot.spent, float)
    if not len(spent) <= len(actions) <= MOST_MOVES - len(session.moves):
        raise InputError("the snapshot has too many moves or times")
    marks = dict.fromkeys(_numbers(snapshot.dead, int), True) | dict.fromkeys(_numbers(snapshot.alive, int), False)
    if max(marks, default=0) >= session.start.board.size:
        raise InputError("the snapshot marks a stone that is off the board")
    session = session.after(actions, spent).with_marks(marks)
    if snapshot.ending != "count":
        return replace(session, result=Result(snapshot.winner, cast(Ending, snapshot.ending)))
    return replace(session, is_counting=session.is_counting and snapshot.is_counting)


def _numbers(text: str, kind: Callable[[str], Number]) -> list[Number]:
    try:
        numbers = [kind(word) for word in text.split()]
    except ValueError:
        numbers = [kind("-1")]
    if not all(0 <= number < 10**9 for number in numbers):
        raise InputError(f"expected numbers with spaces between them, not {text[:40]!r}")
    return numbers
