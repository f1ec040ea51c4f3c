"""The engine's commands."""

import contextlib
import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from go_rl.agents.base import Analyser, Resignation
from go_rl.agents.courtesy import CourteousAgent, courteous
from go_rl.agents.neural import scaled_visits
from go_rl.agents.spec import AgentSpec
from go_rl.arena.clock import PlayerClock, TimeControl
from go_rl.common.errors import InputError
from go_rl.common.pauses import running_seconds
from go_rl.common.plugins import reporting_errors
from go_rl.common.settings import override
from go_rl.frontends.gtp.analysis import Reporter
from go_rl.frontends.gtp.protocol import (
    SYNTAX,
    Command,
    LineReader,
    answer_commands,
    read_number,
    read_player,
    read_time_control,
    read_whole,
)
from go_rl.frontends.gtp.rules import with_rules
from go_rl.games import Go, Move, State, require_go
from go_rl.games.go.counting.regions import chains
from go_rl.games.go.counting.rules import CHINESE
from go_rl.games.go.game import go_batch, with_handicap
from go_rl.games.go.handicap import free_handicap, handicap_shown
from go_rl.records.sgf import read_sgf

_log = logging.getLogger(__name__)

_ANALYSIS_VISITS = 49_000  # on 9x9; the tree then takes 160 MB


@contextlib.contextmanager
def _failing_as(error: str) -> Iterator[None]:
    """Fail with the wording that GTP prescribes. The cause goes to standard error, which Go programs log."""
    try:
        yield
    except (InputError, OSError) as cause:
        _log.warning("go-rl: %s", cause)
        raise InputError(error) from None


class GtpServer:
    """A command that fails changes nothing."""

    def __init__(self, spec: AgentSpec, game: Go, told_rules: bool = True) -> None:
        """Until it is told the rules, it captures dead stones unless the game is lost, to suit any referee."""
        self._spec, self._game, self._told_rules = spec, game, told_rules
        self._agent = spec.load(game)
        self._state = game.initial_state()
        self._knows_handicap = False  # Otherwise it follows from the order in which the first stones come.
        self._set_time(None)
        self._commands: dict[str, Command] = {
            "protocol_version": lambda: "2",
            "name": lambda: "go-rl",
            "version": lambda: "0.17",  # Lizzie reads this as Leela Zero's version, and refuses one below 0.15.
            "known_command": lambda name: str(name in self._commands).lower(),
            "list_commands": lambda: "\n".join(self._commands),
            "quit": lambda: None,
            "stop": lambda: None,  # Like any line, it ends an analysis.
            "boardsize": self._boardsize,
            "clear_board": lambda: self._begin(self._game.initial_state()),
            "clear_cache": lambda: self._agent.clear_cache(),
            "komi": self._komi,
            "kata-get-rules": lambda: self._game.rules_in_force.for_katago(),
            "kata-set-rules": self._set_rules,
            "kgs-rules": self._set_rules,
            "loadsgf": self._loadsgf,
            "fixed_handicap": self._fixed_handicap,
            "place_free_handicap": self._place_free_handicap,
            "set_free_handicap": self._set_free_handicap,
            "time_settings": partial(self._time_settings, "canadian"),
            "kgs-time_settings": self._time_settings,
            "kata-time_settings": self._time_settings,
            "kata-list_time_settings": lambda: "none absolute byo-yomi canadian fischer",
            "time_left": self._time_left,
            "play": self._play,
            "genmove": partial(self._move, cleanup=False),
            "kgs-genmove_cleanup": partial(self._move, cleanup=True),
            "undo": self._undo,
            "showboard": lambda: "\n" + self._state.diagram().text(),
            "final_score": self._final_score,
            "final_status_list": self._final_status_list,
        }
        for prefix, kata in (("lz", False), ("kata", True)):
            self._commands[f"{prefix}-genmove_analyze"] = partial(self._genmove_analyze, kata)
            if isinstance(self._agent, Analyser):  # Go programs call any analysis command that is listed.
                self._commands[f"{prefix}-analyze"] = partial(self._analyze, kata)

    def serve(self, lines: Iterable[str], output: TextIO) -> None:
        self._lines = LineReader(lines)
        try:
            answer_commands(self._commands, self._lines, output)
        finally:
            self._agent.close()

    # Setting up

    def _begin(self, state: State) -> None:
        """A new game from this position."""
        self._set_state(state)
        self._set_time(self._control)
        self._knows_handicap = bool(state.setup or state.moves)

    def _set_state(self, state: State) -> None:
        """It also loads an agent for the state's size and rules."""
        game = require_go(state.game, "GTP is for Go")
        if game != dataclasses.replace(self._game, komi=game.komi):
            old, self._agent = self._agent, self._spec.load(game)
            old.close()
            self._agent_knows_time = False
        self._game, self._state = game, state

    def _boardsize(self, size: str) -> None:
        changes = {"size": read_whole(size)}
        with _failing_as("unacceptable size"):
            self._begin(override(self._game, changes).initial_state())

    def _komi(self, komi: str) -> None:
        self._set_state(dataclasses.replace(self._game, komi=read_number(komi)).adopt(self._state))

    def _set_rules(self, *words: str) -> None:
        self._set_state(with_rules(self._game, " ".join(words)).adopt(self._state))
        self._told_rules = True

    def _loadsgf(self, *words: str) -> None:
        """The arguments are a path, which may hold spaces, and optionally the number of the move to stop before."""
        if not words:
            raise InputError(SYNTAX)
        *parts, number = words if len(words) > 1 and words[-1].isdigit() else (*words, "")
        path, wanted = Path(" ".join(parts)), max(1, read_whole(number)) if number else None
        with _failing_as("cannot load file"):
            if not path.is_file():
                raise InputError(f"no such file: {path}")
            record = read_sgf(path.read_bytes())
            if record.fault and (wanted is None or wanted > len(record.moves) + 1):
                raise InputError(f"{record.fault}: it loads only up to move {len(record.moves) + 1}")
            if record.komi is None:
                _log.warning("go-rl: %s names no komi, so none is counted. The command `komi` sets one.", path)
            game = record.as_go() if record.rules else dataclasses.replace(self._game, size=record.size, komi=0.0)
            *_, state = itertools.islice(record.states(game), wanted)
            self._begin(state)
            self._told_rules |= record.rules is not None

    def _fixed_handicap(self, number: str) -> str:
        stones = self._handicap_count(read_whole(number))
        with _failing_as("invalid number of stones"):
            self._state = self._game.initial_state(stones)
        self._knows_handicap = True
        return self._vertices(stone.action for stone in self._state.setup)

    def _place_free_handicap(self, number: str) -> str:
        vertices = self._vertices(free_handicap(self._game.size, self._handicap_count(read_whole(number))))
        self._set_free_handicap(*vertices.split())
        return vertices

    def _set_free_handicap(self, *vertices: str) -> None:
        self._handicap_count(len(vertices), "bad vertex list")
        with _failing_as("bad vertex list"):
            points = [self._game.action(vertex) for vertex in vertices]
            if self._game.size**2 in points:
                raise InputError("a pass is no handicap stone")
            self._state = self._game.start(None, [Move(0, point) for point in points])

    def _handicap_count(self, number: int, error: str = "invalid number of stones") -> int:
        if self._state.board.any():
            raise InputError("board not empty")
        if not 2 <= number < self._game.size**2:
            raise InputError(error)
        return number

    # Time

    def _set_time(self, control: TimeControl | None) -> None:
        self._control, self._agent_knows_time = control, False
        self._clocks = {player: PlayerClock(control) for player in (0, 1) if control}

    def _time_settings(self, kind: str, *words: str) -> None:
        self._set_time(read_time_control(kind, *words))

    def _time_left(self, colour: str, seconds: str, stones: str) -> None:
        player, left, number = read_player(colour), read_number(seconds), read_whole(stones)
        self._clocks.setdefault(player, PlayerClock(TimeControl(max(0, left)))).set(left, number)

    @contextlib.contextmanager
    def _on_clock(self, player: int) -> Iterator[float | None]:
        """Yields a move's time limit, and then charges its time, since not every controller sends `time_left`."""
        clock, started = self._clocks.get(player), running_seconds()
        if clock and not self._agent_knows_time:
            self._agent.start_game(clock.control.as_clock)
            self._agent_knows_time = True
        yield clock.available if clock else None
        if clock:
            clock.spend(running_seconds() - started)

    # Playing

    def _turn(self, player: int | None) -> State:
        """The position with this player to move. GTP lets either colour move at any time."""
        return self._game.give_turn(self._state, self._state.to_play if player is None else player)

    def _play(self, colour: str, vertex: str) -> None:
        state = self._turn(read_player(colour))
        if not re.fullmatch(r"pass|[a-hj-z][0-9]{1,2}", vertex.lower()):
            raise InputError(SYNTAX)
        with _failing_as("illegal move"):
            self._set_position(state.play(self._game.action(vertex)))

    def _set_position(self, state: State) -> None:
        """Controllers send a handicap as Black's first moves, and an edited board's black stones as a handicap."""
        shown = handicap_shown([*state.setup, *state.moves], self._game.size)
        self._state = state if self._knows_handicap else with_handicap(state, shown)

    def _move(self, colour: str, cleanup: bool) -> str:
        (line,) = self._genmove(read_player(colour), None, cleanup)
        return line.removeprefix("play ")

    def _genmove_analyze(self, kata: bool, *words: str) -> Iterator[str]:
        reporter = Reporter.read(kata, words, self._game)
        return self._genmove(reporter.player, reporter)

    def _genmove(self, player: int | None, reporter: Reporter | None, cleanup: bool = False) -> Iterator[str]:
        """Play the agent's move. Yields any reporter's `info` lines, and then "play VERTEX" or "play resign"."""
        state, agent = self._turn(player), self._agent
        if cleanup:
            agent = dataclasses.replace(courteous(agent), cleanup="always")
        elif isinstance(agent, CourteousAgent) and not self._told_rules:
            agent = dataclasses.replace(agent, cleanup="unless lost")
        with reporting_errors(self._spec.name), self._on_clock(state.to_play) as time_limit:
            try:
                if reporter is None or not isinstance(agent, Analyser):
                    action = agent.get_move(state, time_limit)
                elif last := (yield from reporter.lines(agent, state, time_limit)):
                    action = agent.move_from(last)
                else:
                    raise InputError("analyse yielded nothing")
                self._state = state.play(action)
                move = self._game.vertex(self._state.moves[-1].action)
            except Resignation:
                move = "resign"
        yield f"play {move}"

    def _undo(self) -> None:
        if not self._state.moves:
            raise InputError("cannot undo")
        self._set_position(self._game.undo(self._state))

    # Scoring and analysis

    def _final_score(self) -> str:
        lead = self._state.score
        return f"{'BW'[lead < 0]}+{abs(lead):g}" if lead else "0"

    def _final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise InputError(SYNTAX)
        # Referees ask this under any rules, so dead stones are judged even where they count as they stand.
        game = self._game if self._game.removes_dead_stones else self._game.under(CHINESE)
        marked = go_batch(game.adopt(self._state)).marked(0)
        statuses = np.where(marked.dead, "dead", np.where(marked.seki, "seki", "alive"))
        return "\n".join(
            self._vertices(chain) for chain in chains(marked.stones) if statuses[chain[0]] == status.lower()
        )

    def _analyze(self, kata: bool, *words: str) -> Iterator[str]:
        """Search without moving. The reply ends when the controller sends another line."""
        assert isinstance(self._agent, Analyser)  # Otherwise the command is not listed.
        reporter = Reporter.read(kata, words, self._game)
        visits, line = scaled_visits(_ANALYSIS_VISITS, self._game), ""
        with reporting_errors(self._spec.name):
            for line in reporter.lines(self._agent, self._turn(reporter.player), None, visits, self._lines.arrived):
                yield line
        while not self._lines.arrived(timeout=max(reporter.interval, 1) / 100 if line else None):
            yield line  # The search is over, but Lizzie waits for a line at each interval.

    def _vertices(self, points: Iterable[int]) -> str:
        return " ".join(map(self._game.vertex, points))
