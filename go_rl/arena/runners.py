"""Playing a tournament's games, several at once with `--jobs`. Each job is one `GameRunner`."""

import contextlib
import logging
import queue
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import psutil

from go_rl.agents.time_manager import Clock
from go_rl.arena.entrants import Entrant
from go_rl.arena.isolation import IsolatedPlayer, ProcessOptions, warm_up
from go_rl.arena.openings import play_opening
from go_rl.arena.process_group import watchdog
from go_rl.arena.referee import CrashLog, Forfeit, LocalPlayer, Player, play_game
from go_rl.common.errors import InputError
from go_rl.common.pauses import paused_seconds
from go_rl.common.processes import core_count, thread_count, usable_cores
from go_rl.games import Game, State
from go_rl.records.record import Record

_log = logging.getLogger(__name__)

_MOST_REPLAYS = 3  # so that a machine that keeps pausing still finishes its games


@dataclass(frozen=True)
class Conditions:
    """What all the games of a tournament share. They cannot change when it is resumed."""

    game: Game
    clock: Clock | None
    opening: str
    seed: int

    def start(self, round: int) -> State:
        return play_opening(self.game, self.opening, np.random.default_rng([self.seed, round]))


class ScheduledGame(NamedTuple):
    """One game. In each round two entrants, given by number, play the round's opening with either colour."""

    black: int
    white: int
    round: int


class GameRunner:
    """Plays one game at a time, and keeps its players' processes from game to game."""

    def __init__(
        self, conditions: Conditions, players: dict[Entrant, Player], spare_memory: float, crashes: CrashLog
    ) -> None:
        self._conditions, self.players, self._spare_memory = conditions, players, spare_memory
        self._crashes = crashes
        self._recent: list[Entrant] = []

    def play(self, scheduled: ScheduledGame, black: Entrant, white: Entrant) -> Record:
        if {black, white} != set(self._recent[:2]):
            self._recent = [black, white, *(each for each in self._recent if each not in (black, white))]
            self._close_idle_players()
        rng = np.random.default_rng([self._conditions.seed, scheduled.round, scheduled.black, scheduled.white])
        seeds = rng.integers(2**31, size=2).tolist()
        players, opening = (self.players[black], self.players[white]), self._conditions.start(scheduled.round)
        replays = 0 if "human" in (black.spec.kind, white.spec.kind) else _MOST_REPLAYS
        while True:
            paused = paused_seconds()
            record = play_game(players, (black.name, white.name), opening, self._conditions.clock, seeds, self._crashes)
            if paused_seconds() == paused or not replays:
                return record
            # No clock counted the pause, but an agent that watches the time may have cut its search short.
            _log.info("The program was paused during %s against %s, so that game is replayed.", black.name, white.name)
            replays -= 1

    def close(self) -> None:
        for player in self.players.values():
            player.close()

    def _close_idle_players(self) -> None:
        """Close the players that played longest ago, until the idle processes fit in the spare memory."""
        kept = 0
        for entrant in self._recent[2:]:
            player = self.players[entrant]
            if not isinstance(player, IsolatedPlayer) or (kept := kept + player.memory()) > self._spare_memory:
                player.close()


class RunnerPool:
    """Gives each game to the next free runner."""

    def __init__(self, game: Game, runners: list[GameRunner], cancelled: threading.Event) -> None:
        self.game, self._runners, self._cancelled = game, runners, cancelled

    def play(
        self, schedule: Sequence[ScheduledGame], entrants: dict[int, Entrant]
    ) -> Generator[tuple[ScheduledGame, Record], None, None]:
        """Starts the games in order, and yields them as they end."""
        free: queue.SimpleQueue[GameRunner] = queue.SimpleQueue()
        for runner in self._runners:
            free.put(runner)

        def play_one(scheduled: ScheduledGame) -> tuple[ScheduledGame, Record]:
            runner = free.get()
            try:
                return scheduled, runner.play(scheduled, entrants[scheduled.black], entrants[scheduled.white])
            finally:
                free.put(runner)

        if len(self._runners) == 1:  # Stay on this thread, so that a person can type moves and Ctrl-C works.
            yield from map(play_one, schedule)
            return
        threads = ThreadPoolExecutor(len(self._runners))  # Threads suffice, since the agents run in processes.
        try:
            for future in as_completed([threads.submit(play_one, scheduled) for scheduled in schedule]):
                yield future.result()
        finally:
            self._cancelled.set()
            threads.shutdown(cancel_futures=True)


@contextlib.contextmanager
def open_runners(
    conditions: Conditions, entrants: Sequence[Entrant], jobs: int, options: ProcessOptions
) -> Iterator[RunnerPool]:
    """Raises InputError for an agent that does not load, except a user's agent, which forfeits its games instead."""
    game = conditions.game
    is_in_script = type(game).__module__ == "__main__"  # Another process cannot load such a game.
    portable = [entrant for entrant in entrants if not (entrant.needs_this_process or is_in_script)]
    if jobs > 1 and len(portable) < len(entrants):
        _log.info("Other processes cannot load all of these agents and their game, so games are played one at a time.")
        jobs = 1
    isolated = [entrant for entrant in portable if entrant.runs_outside_code or jobs > 1]
    shares = _share_cores(jobs, exclusive=conditions.clock is not None)
    with contextlib.ExitStack() as stack:
        environment = {stack.enter_context(watchdog()): "1"} if isolated else {}
        if jobs > 1:
            environment["OMP_NUM_THREADS"] = str(thread_count(core_count() // jobs))
        runners, crashes = [], CrashLog()
        for cores in shares:
            own = replace(options, cores=cores, environment=environment)
            players: dict[Entrant, Player] = {
                entrant: IsolatedPlayer(entrant, game, own)
                if entrant in isolated
                else LocalPlayer(entrant.spec, game, entrant.contents)
                for entrant in entrants
            }
            runners.append(GameRunner(conditions, players, psutil.virtual_memory().total / 4 / jobs, crashes))
            stack.callback(runners[-1].close)
        if isolated:
            warm_up(game)  # Compile here, so that the child processes find the kernels cached.
        for entrant in entrants:
            if entrant.runs_outside_code and entrant.spec.kind != "python":
                _require_loads(runners[0].players[entrant], entrant.name, crashes)
            elif not entrant.runs_outside_code and entrant.spec.kind != "object":
                with contextlib.closing(LocalPlayer(entrant.spec, game, entrant.contents)) as player:
                    _require_loads(player, entrant.name, crashes)
        yield RunnerPool(game, runners, options.cancelled)


def _require_loads(player: Player, name: str, crashes: CrashLog) -> None:
    try:
        player.begin(0, None)
    except Forfeit as error:
        crashes.show(name, error)
        raise InputError(f"{name} cannot play: {error}") from None


def _share_cores(jobs: int, exclusive: bool) -> list[list[int]]:
    """The cores to which each runner's processes are pinned. An empty list means any."""
    cores = usable_cores()
    if exclusive and jobs > len(cores):
        raise InputError(f"on a clock each game needs a core of its own: give --jobs {len(cores)} at most, not {jobs}")
    # macOS cannot pin a process to a core.
    each = len(cores) // jobs if exclusive and jobs > 1 and not psutil.MACOS else 0
    return [cores[job * each : (job + 1) * each] for job in range(jobs)]
