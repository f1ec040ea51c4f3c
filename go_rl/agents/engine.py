"""An outside Go program as an agent. We talk to it in the Go Text Protocol."""

import contextlib
import os
import queue
import shlex
import shutil
import subprocess
import threading
from dataclasses import dataclass

import numpy as np

from go_rl.agents.base import Agent, AgentOptions, Resignation, require_unfinished
from go_rl.agents.time_manager import Clock
from go_rl.common.errors import InputError
from go_rl.common.pauses import running_seconds
from go_rl.common.settings import setting
from go_rl.games import Game, Go, Move, State, require_go
from go_rl.games.go.game import handicap_of

# An engine cannot be interrupted, so we wait this long past a time limit before treating it as hung.
_GRACE_SECONDS = 60
_ESCAPE = "" if os.name == "nt" else "\\"  # On Windows, a backslash in a command belongs to a path.


def split_command(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", _ESCAPE
    try:
        program, *arguments = words
    except ValueError:
        raise InputError(f"expected a command, with its quotes closed, after gtp:, not {command!r}") from None
    return [program, *arguments]


def gnugo_command(game: Go, level: int, seed: int) -> list[str]:
    """GNU Go under our rules. Under Tromp-Taylor rules it must capture dead stones."""
    program = shutil.which("gnugo", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    if program is None:
        raise InputError("GNU Go is not installed: try `apt-get install gnugo` or `brew install gnu-go`")
    rules = game.rules_in_force
    flags = ["--japanese-rules" if rules.scoring == "territory" else "--chinese-rules"]
    flags += ["--simple-ko" if rules.ko == "simple" else f"--{rules.ko}-superko"]
    flags += [] if rules.removes_dead_stones else ["--capture-all-dead"]
    flags += ["--allow-suicide"] if rules.suicide else []
    return [program, "--mode", "gtp", *flags, "--level", str(level), "--seed", str(seed)]


class GtpAgent(Agent):
    def __init__(self, game: Go, command: list[str]) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise InputError(f"cannot start {command[0]}: {error.strerror}") from None
        self._name, self._game = command[0], game
        self._clock: Clock | None = None
        self._lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self._engine_game: tuple[Game, list[Move]] | None = None  # the engine's rules and moves, if known
        try:
            self._synchronise(game.initial_state())
        except BaseException:
            self.close()
            raise

    def clear_board(self) -> bool:
        """Forget the last game. False if the engine has died or refuses."""
        self._engine_game = None
        with contextlib.suppress(InputError):
            self._synchronise(self._game.initial_state())
        return self._engine_game is not None

    def start_game(self, clock: Clock) -> None:
        self._clock = clock
        if self._ask("known_command kata-time_settings") == "true":
            self._ask(f"kata-time_settings fischer {clock.seconds:g} {clock.increment:g}")
        elif self._ask("known_command time_settings") == "true":
            self._ask(f"time_settings {int(clock.seconds)} 0 0")  # Plain GTP has no increment.

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        played, colour = self._synchronise(state), "bw"[state.to_play]
        if self._clock and time_limit is not None and self._ask("known_command time_left") == "true":
            self._ask(f"time_left {colour} {int(time_limit)} 0")
        self._engine_game = None
        vertex = self._ask(f"genmove {colour}", None if time_limit is None else time_limit + _GRACE_SECONDS)
        if vertex.lower() == "resign":
            raise Resignation
        action = state.game.action(vertex)
        self._engine_game = state.game, [*played, Move(state.to_play, action)]
        return action

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _synchronise(self, state: State) -> list[Move]:
        """Send what the engine needs to reach this state. Returns all the stones and moves that it then has."""
        game, wanted = _as_go(state.game), [*state.setup, *state.moves]
        known_game, known = self._engine_game or (None, [])
        self._engine_game = None  # until every move has been accepted
        if known_game == game and wanted[: len(known)] == known:
            missing = wanted[len(known) :]
        else:
            missing = wanted
            for command in (f"boardsize {game.size}", "clear_board", f"komi {game.komi:g}"):
                self._ask(command)
            if self._ask("known_command kata-set-rules") == "true":
                self._ask(f"kata-set-rules {game.rules_in_force.for_katago()}")
            if _has_handicap_stones(state) and self._ask("known_command set_free_handicap") == "true":
                # Stones sent as moves would earn White no points under Chinese rules.
                self._ask(f"set_free_handicap {' '.join(game.vertex(action) for _, action in state.setup)}")
                missing = list(state.moves)
        for player, action in missing:
            self._ask(f"play {'bw'[player]} {game.vertex(action)}")
        self._engine_game = game, wanted
        return wanted

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line.strip())
        self._lines.put(None)

    def _ask(self, command: str, time_limit: float | None = None) -> str:
        """The first line of the answer."""
        started, answer = running_seconds(), ""
        with contextlib.suppress(OSError, ValueError):  # A dead engine shows below, as the end of its output.
            print(command, file=self._process.stdin, flush=True)
        while True:
            left = None if time_limit is None else max(0, started + time_limit - running_seconds())
            try:
                line = self._lines.get(timeout=left)
            except queue.Empty:
                if left:  # Some of the wait may have been a pause, so work out what is left.
                    continue
                self.close()  # Otherwise its late answer would be read as the answer to the next command.
                raise TimeoutError(f"{self._name} did not answer {command!r} in time") from None
            if line is None:
                self._lines.put(None)
                raise InputError(f"{self._name} exited without answering {command!r}")
            if answer and not line:
                break
            if not answer and line.startswith(("=", "?")):
                answer = line
        if answer.startswith("?"):
            raise InputError(f"{self._name} refused {command!r}: {answer[1:].strip()}")
        return answer[1:].strip()


def _has_handicap_stones(state: State) -> bool:
    return handicap_of(state) == len(state.setup) > 1 and all(player == 0 for player, _ in state.setup)


def _as_go(game: Game) -> Go:
    return require_go(game, "a GTP engine plays Go")


class _EngineOptions(AgentOptions):
    ends_games_itself = True

    def runs_outside_code(self) -> bool:
        return True


@dataclass(frozen=True)
class GtpOptions(_EngineOptions):
    command: list[str]

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return GtpAgent(_as_go(game), self.command)


@dataclass(frozen=True)
class GnuGoOptions(_EngineOptions):
    """GNU Go, which must be installed, under our rules."""

    level: int = setting(10, "Its strength", 0, 10)

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        game = _as_go(game)
        return GtpAgent(game, gnugo_command(game, self.level, int(rng.integers(1, 2**31))))
