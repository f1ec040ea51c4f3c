"""A player whose agent runs in a child process, which can be paused, timed and killed. This is not a sandbox.

Requests to the child are pickled. Its answers are lines of JSON, so the referee never unpickles outside data.
"""

import contextlib
import json
import math
import os
import pickle
import queue
import random
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from go_rl.agents.time_manager import Clock
from go_rl.arena.entrants import Entrant
from go_rl.arena.process_group import ProcessGroup
from go_rl.arena.referee import Forfeit, LocalPlayer, fault_behind
from go_rl.common.errors import InputError
from go_rl.common.pauses import running_seconds
from go_rl.common.plugins import load_object, user_traceback
from go_rl.common.processes import pipes_to_parent, send
from go_rl.games import Game, State
from go_rl.games.go.game import handicap_of
from go_rl.games.plain import GameFault, blaming

_POLL_SECONDS = 0.05  # between checks of a process whose answer is awaited


@dataclass(frozen=True)
class ProcessOptions:
    """How the players' processes are run. The timeout and the memory limit apply only to outside code."""

    timeout: float  # seconds for an answer that is not on a game clock: the flag --patience
    memory: float  # GB
    cores: list[int] = field(default_factory=list)  # Empty means any.
    environment: dict[str, str] = field(default_factory=dict)
    cancelled: threading.Event = field(default_factory=threading.Event)  # set to stop waiting for answers


class _TimedOut(Forfeit):
    """The process did not answer in time."""


class IsolatedPlayer:
    """Its process starts when first needed, and is reused for later games unless it has to be killed."""

    def __init__(self, entrant: Entrant, game: Game, options: ProcessOptions) -> None:
        self._entrant, self._game, self._options = entrant, game, options
        self._timeout = options.timeout if entrant.runs_outside_code else math.inf
        self._process: subprocess.Popen | None = None
        self._import_failure = ""
        self._moves_sent, self._next_memory_check = 0, 0.0

    def begin(self, seed: int, clock: Clock | None) -> None:
        if self._import_failure:  # An import that hangs would otherwise cost the whole timeout in every game.
            raise Forfeit(self._import_failure)
        if self._process is None:
            self._start()
        self._ask(("begin", seed, clock), self._timeout, "starting a game")
        self._moves_sent = 0

    def move(self, state: State, time_left: float | None) -> tuple[int | None, float]:
        new_actions = [move.action for move in state.moves[self._moves_sent :]]
        self._moves_sent = len(state.moves)
        request = ("move", handicap_of(state), new_actions, time_left)
        try:
            return self._ask(request, self._timeout if time_left is None else time_left, "moving")
        except _TimedOut:
            if time_left is None:
                raise
            return None, math.inf

    def memory(self) -> int:
        return self._group.memory() if self._process else 0

    def close(self) -> None:
        if self._process:
            process, self._process = self._process, None
            self._group.kill()
            process.wait()
            assert process.stdin
            with contextlib.suppress(OSError):
                process.stdin.close()

    def _start(self) -> None:
        self._group = ProcessGroup()
        self._process = self._group.start(_serve, self._options.environment, self._options.cores)
        self._answers: queue.SimpleQueue[tuple[bytes, float]] = queue.SimpleQueue()
        threading.Thread(target=_read_lines, args=(self._process.stdout, self._answers), daemon=True).start()
        self._wait(running_seconds(), math.inf, "starting")
        try:
            self._ask(("prepare", self._entrant, self._game), math.inf, "starting")
        except Forfeit as error:  # None of the entrant's code has run yet.
            raise GameFault(f"a player's process could not load {self._game}: {error}", self._game.kind) from None
        try:
            self._ask(("load",), self._timeout, "being imported")
        except Forfeit as error:
            self._import_failure = str(error)
            self.close()
            raise

    def _ask(self, request: tuple, limit: float, doing: str) -> tuple[Any, float]:
        """The answer, and the seconds that it took. Outside code is paused except during this call."""
        assert self._process
        if self._entrant.runs_outside_code:
            self._group.resume()
        started = running_seconds()
        send(self._process, request)
        line, arrival = self._wait(started, limit, doing)
        if self._entrant.runs_outside_code:
            self._group.pause()
        answer = json.loads(line)
        self._entrant.written.update(map(Path, answer["written"]))
        if "fault" in answer:
            raise GameFault(answer["fault"], self._game.kind)
        if "forfeit" in answer:
            raise Forfeit(answer["forfeit"], answer["traceback"])
        return answer["value"], arrival - started

    def _wait(self, started: float, limit: float, doing: str) -> tuple[bytes, float]:
        """The next line and when it came. If the process is late, dead or too large, kill it and raise Forfeit."""
        assert self._process
        try:
            while not self._options.cancelled.is_set():
                try:
                    line, now = self._answers.get(
                        timeout=max(0, min(_POLL_SECONDS, started + limit - running_seconds()))
                    )
                except queue.Empty:
                    line, now = b"", running_seconds()
                if not line and (code := self._process.poll()) is not None:
                    raise Forfeit(f"it crashed while {doing} ({_describe_exit(code)})")
                if now - started > limit:
                    raise _TimedOut(f"it hung for {limit:g} s while {doing} (see --patience)")
                if self._entrant.runs_outside_code and now > self._next_memory_check:
                    self._next_memory_check = now + _POLL_SECONDS / 2
                    if self.memory() > self._options.memory * 2**30:
                        raise Forfeit(f"it took over {self._options.memory:g} GB of memory (see --memory)")
                if line:
                    return line, now
            raise KeyboardInterrupt
        except Forfeit:
            self.close()
            raise


def _read_lines(pipe: IO[bytes], lines: queue.SimpleQueue) -> None:
    """Runs on a thread, since Windows cannot wait on a pipe with a timeout."""
    with pipe:
        for line in pipe:
            lines.put((line, running_seconds()))


def _describe_exit(code: int) -> str:
    return f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"


# The child's side


def _serve() -> None:
    """The child's main function. Each request names a method of `_RequestHandler`, with its arguments."""
    requests, answers = pipes_to_parent()
    handler = _RequestHandler()
    sys.addaudithook(handler.note_writing)
    answer: dict[str, Any] = {"value": None}  # The first answer says that the process is ready.
    with contextlib.suppress(EOFError, OSError):
        while True:
            written, handler.written = handler.written, []
            answers.write(json.dumps(answer | {"written": written}).encode() + b"\n")
            answers.flush()
            method, *arguments = pickle.load(requests)
            try:
                answer = {"value": getattr(handler, method)(*arguments)}
            except GameFault as error:
                answer = {"fault": str(error)}
            except Forfeit as error:
                fault = fault_behind(error, handler.game)
                answer = {"fault": str(fault)} if fault else {"forfeit": str(error), "traceback": error.traceback}
    # The referee has ended. Wait to be killed by the watchdog, which needs this process alive to find its children.
    time.sleep(10)
    os._exit(1)


class _RequestHandler:
    """Holds the agent and a copy of the game, in the child process."""

    def __init__(self) -> None:
        self.written: list[str] = []  # the files that this process has written since its last answer

    def note_writing(self, event: str, arguments: tuple) -> None:
        """An audit hook, which Python calls whenever a file is opened or renamed."""
        match event, arguments:
            case "open", (str() | Path() as path, _, flags) if flags & (os.O_WRONLY | os.O_RDWR):
                self.written.append(os.path.realpath(path))
            case "os.rename", (_, str() | Path() as path, *_):
                self.written.append(os.path.realpath(path))

    def prepare(self, entrant: Entrant, game: Game) -> None:
        self._entrant, self.game, self._player = entrant, game, LocalPlayer(entrant.spec, game, entrant.contents)
        warm_up(game)

    def load(self) -> None:
        """Import a user's agent as if its file were run from its own folder."""
        if (file := self._entrant.file) and file.is_file():
            os.chdir(file.parent)
            sys.path.insert(0, str(file.parent))
        if self._entrant.spec.kind == "python":
            try:
                load_object(name := self._entrant.spec.name)
            except InputError as error:
                raise Forfeit(str(error).replace(name, "its import"), user_traceback(error)) from None

    def begin(self, seed: int, clock: Clock | None) -> None:
        # A user's agent takes no seed, so seed the global generators that it is likely to use.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if self._entrant.runs_outside_code and "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        self._state = self.game.initial_state()
        self._player.begin(seed, clock)

    def move(self, handicap: int, new_actions: list[int], time_left: float | None) -> int | None:
        """`new_actions` are those played since the last request."""
        if handicap and not self._state.setup:
            self._state = self.game.initial_state(handicap)
        with blaming(self.game):  # The referee's copy of the game allowed these moves.
            for action in new_actions:
                self._state = self._state.play(action)
        return self._player.move(self._state, time_left)[0]


def warm_up(game: Game) -> None:
    """Compile or load the kernels behind a state's methods, before any clock runs."""
    state = game.initial_state()
    with contextlib.suppress(InputError):  # The `graph` game has no input planes.
        state.observe()
    _ = state.play(state.legal_actions()[0]).score
