"""The referee, which plays one game between two players, and the interface of those players."""

import contextlib
import logging
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from go_rl.agents.base import Agent, Resignation
from go_rl.agents.engine import GtpAgent
from go_rl.agents.spec import AgentSpec
from go_rl.agents.time_manager import Clock
from go_rl.arena.clock import PlayerClock, TimeControl
from go_rl.arena.entrants import one_line, printable
from go_rl.common.errors import InputError
from go_rl.common.files import pinning
from go_rl.common.pauses import running_seconds
from go_rl.common.plugins import reporting_errors, user_traceback
from go_rl.games import Game, State
from go_rl.games.go.game import rules_of
from go_rl.games.plain import GameFault
from go_rl.records.record import Record, Result

_log = logging.getLogger(__name__)


class Forfeit(Exception):
    """The player loses this game. The message says why."""

    def __init__(self, reason: str, traceback: str = "") -> None:
        super().__init__(reason)
        self.traceback = traceback  # within the user's own files, if the agent raised an exception there


class CrashLog:
    """Shows a traceback once for each entrant and place in its code, even if the error's message varies."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], Forfeit] = {}

    def show(self, name: str, forfeit: Forfeit) -> None:
        frames, _, _ = forfeit.traceback.rpartition("\n")
        if frames and self._first.setdefault((name, frames), forfeit) is forfeit:  # `setdefault` is thread-safe.
            _log.warning("%s crashed. %s", name, "\n".join(map(printable, forfeit.traceback.split("\n"))))


class Player(Protocol):
    """Plays game after game for one entrant, with a new agent for each game."""

    def begin(self, seed: int, clock: Clock | None) -> None:
        """Get ready for a game, or raise Forfeit."""

    def move(self, state: State, time_left: float | None) -> tuple[int | None, float]:
        """The action, or None to resign, and the seconds that it took. May raise Forfeit."""

    def close(self) -> None:
        """Release its agent and any process. `begin` may be called again afterwards."""


def play_game(
    players: Sequence[Player],
    names: tuple[str, str],
    state: State,
    clock: Clock | None,
    seeds: Sequence[int] = (0, 0),
    crashes: CrashLog | None = None,
    before_move: Callable[[State], None] = lambda _: None,
) -> Record:
    """Play on from `state`. An illegal move, a timeout, a crash or a hang loses, and the record's comment says why.

    If neither player can begin, Black loses. A fault in the game's own code is nobody's loss: it raises GameFault.
    """
    game, result, comment = state.game, None, ""
    clocks = [PlayerClock(TimeControl(*clock) if clock else TimeControl(math.inf)) for _ in players]
    try:
        for turn in (0, 1):
            players[turn].begin(seeds[turn], clock)
        while result is None and not state.is_terminal and len(state.moves) < 2 * game.move_cap:
            before_move(state)
            turn = state.to_play
            action, seconds = players[turn].move(state, clocks[turn].available if clock else None)
            if seconds > clocks[turn].available:
                result, comment = Result(1 - turn, "time"), f"{names[turn]} ran out of time"
            elif action is None:
                result = Result(1 - turn, "resignation")
            else:
                state = state.play(action)
                clocks[turn].spend(seconds)
    except (Forfeit, InputError) as error:
        if fault := fault_behind(error, game):
            raise fault from fault.__cause__
        result, comment = Result(1 - turn, "forfeit"), f"{names[turn]} forfeits: {one_line(str(error))[:500]}"
        if crashes and isinstance(error, Forfeit):
            crashes.show(names[turn], error)
    return record_of(state, names, result or Result.counted(state.score), comment)


def fault_behind(error: BaseException | None, game: Game) -> GameFault | None:
    """The fault of this game that led to an error, if one did. A game that an agent defines is the agent's affair."""
    while error and not (isinstance(error, GameFault) and error.kind == game.kind):
        error = error.__context__
    return error if isinstance(error, GameFault) else None


def record_of(state: State, names: tuple[str, str], result: Result | None = None, comment: str = "") -> Record:
    game, moves = state.game, np.array(state.moves, np.int16).reshape(-1, 2)
    return Record(game.size, game.komi, moves, result, state.setup, names, comment, rules=rules_of(game))


class LocalPlayer:
    """Runs its agent in this process."""

    def __init__(self, spec: AgentSpec, game: Game, pinned_files: Mapping[Path, bytes] | None = None) -> None:
        self._spec, self._game, self._pinned_files = spec, game, pinned_files or {}
        self._agent: Agent | None = None

    def begin(self, seed: int, clock: Clock | None) -> None:
        with _forfeit_on_error("loading"), pinning(self._pinned_files):
            # A `gtp:` engine may be slow to start, so it is reused. GNU Go restarts, to take each game's seed.
            if not (self._spec.kind == "gtp" and isinstance(self._agent, GtpAgent) and self._agent.clear_board()):
                self.close()
                self._agent = self._spec.load(self._game, seed)
        if clock:
            with _forfeit_on_error("start_game"):
                self._agent.start_game(clock)

    def move(self, state: State, time_left: float | None) -> tuple[int | None, float]:
        assert self._agent
        started = running_seconds()
        with _forfeit_on_error("get_move"):
            try:
                answer = self._agent.get_move(state, time_left)
            except Resignation:
                return None, running_seconds() - started
        try:
            return operator.index(answer), running_seconds() - started
        except TypeError:
            raise Forfeit(f"get_move returned {type(answer).__name__}, not a whole number") from None

    def close(self) -> None:
        if self._agent:
            self._agent.close()
        self._agent = None


@contextlib.contextmanager
def _forfeit_on_error(step: str) -> Iterator[None]:
    try:
        with reporting_errors(step):
            yield
    except InputError as error:  # If the cause is an InputError too, its message needs no source location.
        reason = error.__cause__ if isinstance(error.__cause__, InputError) else error
        raise Forfeit(str(reason), user_traceback(error)) from error
