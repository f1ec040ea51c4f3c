"""A game session is one game in one browser tab: its players, moves and clocks. The server holds many."""

import math
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from werkzeug.exceptions import NotFound

from go_rl.agents.time_manager import Clock
from go_rl.common.errors import InputError
from go_rl.frontends.web.open_file import OpenFile
from go_rl.games import Move, State
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.regions import chains
from go_rl.games.go.game import count as count_of
from go_rl.games.go.game import handicap_of, rules_of
from go_rl.records.record import Ending, Record, Result
from go_rl.records.sgf import write_record

MOST_MOVES = 2000  # A game that reaches this length is scored as it stands.
MOST_GAMES = 200
MOST_FILE_BYTES = 10_000_000  # of all the opened SGF files together


class Participant(NamedTuple):
    name: str
    agent: str | None = None  # None for a person


@dataclass(frozen=True, eq=False)
class GameSession:
    """Immutable: each change makes a new session, so an agent can search one while other requests are handled."""

    start: State
    players: tuple[Participant, Participant]
    clock: Clock | None = None
    moves: tuple[Move, ...] = ()
    result: Result | None = None
    file: OpenFile | None = None
    shared: int = 0  # how many of the moves are the file's. Saving adds the others as a variation.
    is_record: bool = False  # Are the file's moves only being viewed?
    edited: Mapping[int, State] = field(default_factory=dict)  # a file's positions after edits, by the moves made
    marked: Count | None = None  # after two passes, with the dead stones as they are marked
    marks: Mapping[int, bool] = field(default_factory=dict)  # by point: the stones that people called dead or alive
    is_counting: bool = False  # until a person accepts the result of those marks
    planned: int | None = None  # the agent's next move, if the page has already shown the search for it
    spent: Mapping[int, float] = field(default_factory=dict)  # the seconds of each move played here, by its index
    version: int = 0  # counts the changes, so that a move chosen for an earlier version can be refused

    @classmethod
    def from_file(cls, file: OpenFile) -> Self:
        record = file.record
        moves = tuple(Move(*move) for move in record.moves.tolist())
        first, second = map(Participant, record.names)
        states = enumerate(record.states(record.as_go()))
        starts = {at: state for at, state in states if at == 0 or at in record.edits}
        result = None if file.line.choices else record.result
        return cls(starts.pop(0), (first, second), None, moves, result, file, len(moves), True, starts)

    @cached_property
    def whole_file(self) -> OpenFile | None:
        """The file with the moves that were played here."""
        if not self.file or self.shared == len(self.moves):
            return self.file
        agents = [participant.agent for participant in self.players]
        return self.file.played_on(self.shared, self.moves[self.shared :], agents, self.result)

    @cached_property
    def state(self) -> State:
        return self.position(len(self.moves))

    def position(self, count: int) -> State:
        """The state after `count` moves. Replaying takes microseconds; storing every state would take megabytes."""
        if not 0 <= count <= len(self.moves):
            raise InputError(f"the game has {len(self.moves)} moves, not {count}")
        first = max((at for at in self.edited if at <= count), default=0)
        start = self.edited.get(first, self.start)
        batch, moves = start.as_batch(), np.array(self.moves[first:], np.int16).reshape(-1, 2)
        batch.replay_one(moves, count - first)
        state = State(batch, start.setup, self.moves[first:count])
        if self.file and count == self.shared == len(self.moves):
            # The record says who moves next, since one colour may move twice, and play may go on after two passes.
            record = self.file.record
            player = int(record.moves[count, 0]) if count < len(record.moves) else record.next_player
            return state if player is None else state.game.give_turn(state, player)
        return state

    @property
    def to_move(self) -> Participant | None:
        return None if self.result or self.is_record else self.players[self.state.to_play]

    def time_used(self, player: int) -> float:
        """Seconds spent, minus the increments gained."""
        increment = self.clock.increment if self.clock else 0
        # Recomputed from the moves, so that an undo restores the time.
        return sum(seconds - increment for index, seconds in self.spent.items() if self.moves[index].player == player)

    def time_left(self) -> float:
        """Of the player to move, at the start of the turn."""
        return self.clock.seconds - self.time_used(self.state.to_play) if self.clock else math.inf

    def _next(self, **changes: Any) -> Self:
        return replace(self, version=self.version + 1, planned=None, **changes)

    def _lost(self, player: int, ending: Ending) -> Self:
        return self._next(result=Result(1 - player, ending))

    def after(self, actions: Sequence[int], seconds: Sequence[float]) -> Self:
        """`seconds` are those of the last of these moves."""
        state, moves, marks = self.state, list(self.moves), self.marks
        for action in actions:
            before, state = state.board, state.play(action)
            moves.append(state.moves[-1])
            marks = {point: dead for point, dead in marks.items() if before.flat[point] and state.board.flat[point]}
        spent = {**self.spent, **dict(enumerate(seconds, len(moves) - len(seconds)))}
        session = self._next(moves=tuple(moves), spent=spent, marks=marks)
        if state.is_terminal and state.game.removes_dead_stones:
            has_person = not all(participant.agent for participant in self.players)
            return replace(session, marked=count_of(state), is_counting=has_person).with_marks(marks)
        is_over = state.is_terminal or len(moves) >= MOST_MOVES
        return replace(session, result=Result.counted(state.score) if is_over else None)

    def with_marks(self, marks: Mapping[int, bool]) -> Self:
        """In a count, each marked stone decides for its whole chain, which may have grown since."""
        if not self.marked:
            return replace(self, marks=marks)
        dead = self.marked.dead.copy()
        for chain in chains(self.marked.stones):
            dead[chain] = next((marks[point] for point in chain if point in marks), dead[chain[0]])
        marked = replace(self.marked, dead=dead)
        return replace(self, marks=marks, marked=marked, result=Result.counted(marked.lead))

    def toggled(self, point: int) -> Self:
        old = self._open_count()
        dead = old.toggled(point).dead
        changes = {stone: bool(dead[stone]) for stone in np.flatnonzero(dead != old.dead).tolist()}
        return self._next().with_marks({**self.marks, **changes})

    def resumed(self) -> Self:
        """Back before the two passes."""
        self._open_count()
        return self._cut(len(self.moves) - 2)

    def accepted(self) -> Self:
        return self._next(marked=self._open_count(), is_counting=False)

    def _open_count(self) -> Count:
        if self.marked is None or not self.is_counting:
            raise InputError("the game is not being counted")
        return self.marked

    def with_human_move(self, action: int, seconds: float) -> Self:
        """The page measures `seconds`, so that no time is charged while it is closed or cannot reach the server."""
        if not self.to_move:
            raise InputError("the game is over")
        if self.to_move.agent:
            raise InputError("it is the machine's turn")
        return self.with_move(action, seconds)

    def with_move(self, action: int | None, seconds: float) -> Self:
        """An action of None resigns. Once the time is used up, the action does not matter."""
        if seconds > self.time_left():
            return self._lost(self.state.to_play, "time")
        return self._lost(self.state.to_play, "resignation") if action is None else self.after([action], [seconds])

    def resigner(self) -> int | None:
        """Who would resign: the person, even on the agent's turn. Of two people, it is the one to move."""
        players = (self.state.to_play, 1 - self.state.to_play) if self.to_move else ()
        return next((player for player in players if not self.players[player].agent), None)

    def resigned(self) -> Self:
        if self.result and self.result.ending == "resignation":  # The request may have been sent again.
            return self
        if (player := self.resigner()) is None:
            raise InputError("there is nobody to resign")
        return self._lost(player, "resignation")

    def undo_target(self) -> int | None:
        """How many moves an undo leaves. It takes back a person's resignation, or else returns to a person's turn."""
        result, people = self.result, [player for player, each in enumerate(self.players) if not each.agent]
        if self.is_record or (result and result.ending == "time"):
            return None
        if result and result.ending == "resignation" and any(player != result.winner for player in people):
            return len(self.moves)
        turns = [index for index, move in enumerate(self.moves) if move.player in (people or (0, 1))]
        return max(turns, default=None)

    def undone(self) -> Self:
        if (count := self.undo_target()) is None:
            lost_on_time = self.result and self.result.ending == "time"
            raise InputError("a loss on time is final" if lost_on_time else "there is no move to take back")
        return self._cut(count)

    def _cut(self, count: int) -> Self:
        edited = {at: state for at, state in self.edited.items() if at <= count}
        spent = {index: seconds for index, seconds in self.spent.items() if index < count}
        session = self._next(moves=self.moves[:count], shared=min(self.shared, count), edited=edited, spent=spent)
        return replace(session, result=None, marked=None, is_counting=False)

    def continuing(self, other: "GameSession", count: int) -> Self:
        """This session, with the first `count` moves of another already played. It keeps all of the other's file."""
        other.position(count)
        file = other.whole_file
        session = replace(self, moves=other.moves, file=file, shared=count if file else 0, edited=other.edited)
        if (session := session._cut(count)).state.is_terminal or count >= MOST_MOVES:
            raise InputError("the game is over at this move: go back a little")
        return session

    def record(self) -> Record:
        """Of the moves on show."""
        game, moves = self.start.game, np.array(self.moves, np.int16).reshape(-1, 2)
        if self.whole_file:
            return replace(self.whole_file.record, moves=moves)
        first, second = (participant.name for participant in self.players)
        record = Record(game.size, game.komi, moves, self.result, self.start.setup, (first, second))
        record = replace(record, next_player=None if self.moves else self.start.to_play)
        return replace(record, rules=rules_of(game), handicap=handicap_of(self.start))

    def sgf(self) -> bytes:
        return self.whole_file.content if self.whole_file else write_record(self.record(), self.start.game)


class SessionStore:
    """The server's sessions, under unguessable keys. When it is full, the least recently used is dropped."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[str, GameSession] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, session: GameSession, key: str = "") -> str:
        """By default under a new key. A session that already has this key stays."""
        key = key or secrets.token_urlsafe(12)
        with self._lock:
            self._sessions.setdefault(key, session)
            if len(self._sessions) > MOST_GAMES:
                self._sessions.popitem(last=False)
            while sum(len(each.file.content) for each in self._sessions.values() if each.file) > MOST_FILE_BYTES:
                del self._sessions[next(old for old, each in self._sessions.items() if each.file)]
        return key

    def remove(self, key: str) -> None:
        with self._lock:
            self._sessions.pop(key, None)

    def get(self, key: str) -> GameSession:
        return self.change(key, lambda session: session)

    def change(self, key: str, change: Callable[[GameSession], GameSession]) -> GameSession:
        """Replace a session with `change(session)`, atomically. If that raises, nothing changes."""
        while old := self._sessions.get(key):
            new = change(old)  # Counting takes seconds, so other games must not wait for it.
            with self._lock:
                if self._sessions.get(key) is old:
                    self._sessions[key] = new
                    self._sessions.move_to_end(key)
                    return new
        raise NotFound("the server no longer holds this game")
