"""The learner's pool of actors. It keeps them busy, sends them the newest weights, and replaces those that fail.

Actors work in rounds: each is one request to play for a short time, answered by the games that ended in it.
"""

import contextlib
import dataclasses
import itertools
import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import psutil
import torch

from go_rl.common.errors import InputError
from go_rl.common.pauses import running_seconds
from go_rl.common.processes import Worker
from go_rl.games import Game
from go_rl.training.actors.actor import Actor, SelfPlayBatch, Update, merge
from go_rl.training.parallel import distributed
from go_rl.training.schedule import Schedule

_log = logging.getLogger(__name__)

ROUND_SECONDS = 0.5
_LEAST_ACTOR_BYTES = 100_000_000
_ROUNDS_AHEAD = 3  # requested in advance, so that an actor plays on while the learner is busy
_TRIES = 5  # One lost node can cost two, since Ray may place the replacement there before it notices the loss.

Submit = Callable[..., Future[Any]]  # as Executor.submit; the tasks run one by one, in order, on one thread


@dataclasses.dataclass(frozen=True)
class Hosts:
    """Where actors run."""

    actors: int
    device: str
    local: int  # how many of them share the learner's machine
    start: Callable[[], contextlib.AbstractContextManager[Submit]]  # a new process or thread, which ends on leaving
    share: Callable[[Update], Any] = lambda update: update  # stores an update once, for many tasks to refer to


def default_actors(device: torch.device) -> int:
    """On a CPU, half of the cores play and the others learn."""
    return max(1, distributed.own_cores() // (2 if device.type == "cpu" else 4))


def local_hosts(actors: int, device: torch.device, one_process: bool = False) -> Hosts:
    if actors > (most := psutil.virtual_memory().total // _LEAST_ACTOR_BYTES):
        raise InputError(f"this machine's memory holds at most {most} actors, not {actors}")

    in_threads = one_process and device.type != "mps"  # There, torch is not safe for threads.
    return Hosts(actors, str(device), actors, _start_thread if in_threads else _start_process)


@contextlib.contextmanager
def _start_process() -> Iterator[Submit]:
    with Worker() as process:
        yield process.submit


@contextlib.contextmanager
def _start_thread() -> Iterator[Submit]:
    thread = ThreadPoolExecutor(1, "actor")
    try:
        yield thread.submit
    finally:
        thread.shutdown(cancel_futures=True)


def round_seconds(actors: int) -> float:
    """Every round costs the learner some time, so many actors play longer ones."""
    return min(ROUND_SECONDS * max(1, actors / 32), 10)


def _conversion_cost(game: Game | None) -> float:
    """Of quantising new weights for this board, relative to 9x9."""
    return max(1, game.size**2 / 81) if game else 1


_own = threading.local()


def _play(game: Game, seed: tuple[int, ...], update: Update | None, seconds: float) -> SelfPlayBatch:
    """On an actor's thread. Its one Actor lives from round to round, until the board size changes."""
    if getattr(_own, "key", None) != (game, seed):
        torch.set_num_threads(1)
        _own.key, _own.actor = (game, seed), Actor(game, np.random.SeedSequence([*seed, game.size]))
    return _own.actor.play(update, seconds)


class _ActorHandle:
    """One actor, as the learner sees it."""

    def __init__(self, hosts: Hosts, seed: tuple[int, ...], failures: int = 0) -> None:
        self.seed, self.process = seed, contextlib.ExitStack()
        self.submit = self.process.enter_context(hosts.start())
        self.failures = failures  # of its predecessors, since the last game that any of them finished
        self.rounds: deque[tuple[Future[SelfPlayBatch], float]] = deque()  # with the time at which each was asked for
        self.up_to_date = self.answered = False


class InProcessActor:
    """An actor in the learner's process. In place of a pool, nothing depends on the time, so a seed repeats a run."""

    training_seconds = math.inf  # The learner takes all the steps that it may, between rounds.

    def __init__(self, device: str, seed: tuple[int, ...]) -> None:
        self._device, self._seed, self._published_at = device, seed, 0
        self.game: Game | None = None

    def wants_weights(self, schedule: Schedule) -> bool:
        """By steps, about as often as a pool on a laptop."""
        due = schedule.steps >= self._published_at + _conversion_cost(self.game) * min(40 + schedule.steps // 50, 400)
        self._published_at = schedule.steps if due else self._published_at
        return due

    def publish(self, game: Game, update: Update) -> None:
        if game != self.game:
            self._actor = Actor(game, np.random.SeedSequence([*self._seed, game.size]))
        self._update: Update | None = _on_device(update, self._device)
        self.game = game

    def play(self, seconds: float) -> SelfPlayBatch:
        update, self._update = self._update, None
        return self._actor.play(update, seconds)

    def collect(self, wait_seconds: float) -> SelfPlayBatch:
        return merge(distributed.gather(merge([self.play(seconds=0)])))


def _on_device(update: Update, device: str) -> Update:
    return update._replace(config=dataclasses.replace(update.config, device=device))


class ActorPool:
    """A `helper` plays in this process whenever it would otherwise wait, so that no core is idle."""

    training_seconds = ROUND_SECONDS  # The learner returns this soon, to keep the actors busy.

    def __init__(self, hosts: Hosts, seed: tuple[int, ...], helper: bool = False) -> None:
        self._hosts, self._seeds = hosts, ((*seed, number) for number in itertools.count())
        self._actors = [_ActorHandle(hosts, next(self._seeds)) for _ in range(hosts.actors)]
        self._helper = InProcessActor(hosts.device, next(self._seeds)) if helper else None
        self.game: Game | None = None

    def wants_weights(self, schedule: Schedule) -> bool:
        """Quantising new weights costs a CPU actor 0.3 seconds on 9x9, so they come less often as learning slows.

        On a GPU, new weights cost the cached evaluations, and the time to choose the recorded starts that go with them.
        """
        on_cpu, cost = self._hosts.device == "cpu", _conversion_cost(self.game)
        return schedule.due("publish", cost * min(3 + schedule.seconds / 50, 30) if on_cpu else 5 * cost**0.5)

    def publish(self, game: Game, update: Update) -> None:
        """Actors get it with their next rounds. With a new game, they drop their unfinished ones."""
        update = _on_device(update, self._hosts.device)
        self.game, self._shared, self._timeout = game, self._hosts.share(update), update.config.selfplay.timeout
        for actor in self._actors:
            actor.up_to_date = False
        if self._helper:
            self._helper.publish(game, update)

    def collect(self, wait_seconds: float) -> SelfPlayBatch:
        """The games that have ended since the last call. It waits up to `wait_seconds` for a round to end."""
        batches: list[SelfPlayBatch] = []
        rounds = [actor.rounds[0][0] for actor in self._actors if actor.rounds]
        if self._helper and wait_seconds and rounds and not any(each.done() for each in rounds):
            batches.append(self._helper.play(wait_seconds / 2))
        else:
            wait(rounds, wait_seconds, FIRST_COMPLETED)
        for index, actor in enumerate(self._actors):
            try:
                batches.extend(self._receive(actor))
                self._request_rounds(actor)
            except Exception as error:  # noqa: BLE001 (an actor can fail in any way)
                self._replace(index, getattr(error, "cause", None) or error)  # Ray wraps a task's own error.
        return merge(distributed.gather(merge(batches)))

    def close(self) -> None:
        for actor in self._actors:
            actor.process.close()

    def _receive(self, actor: _ActorHandle) -> Iterator[SelfPlayBatch]:
        while actor.rounds and actor.rounds[0][0].done():
            batch = actor.rounds.popleft()[0].result()
            actor.answered, actor.failures = True, 0 if batch.records else actor.failures
            yield batch
        # This also bounds staleness: a round starts with the newest weights, and fails once they are this old.
        if actor.rounds and running_seconds() > actor.rounds[0][1] + self._timeout:
            raise TimeoutError(f"it gave no answer within selfplay.timeout, {self._timeout:g} seconds")

    def _request_rounds(self, actor: _ActorHandle) -> None:
        while len(actor.rounds) < _ROUNDS_AHEAD:
            update = None if actor.up_to_date else self._shared
            actor.up_to_date = True
            future = actor.submit(_play, self.game, actor.seed, update, round_seconds(len(self._actors)))
            actor.rounds.append((future, running_seconds()))

    def _replace(self, index: int, error: Exception) -> None:
        if isinstance(error, InputError):  # Another actor would do no better.
            raise error
        actor, cause = self._actors[index], " ".join(f"{type(error).__name__}: {error}".split())[:200]
        if isinstance(error, BrokenExecutor):
            cause = "its process died, perhaps for lack of memory"
        # A cluster that has lost a node may have no room for an actor. That is no failure while others play.
        waiting = isinstance(error, TimeoutError) and not actor.answered and any(each.answered for each in self._actors)
        failures = actor.failures + (not waiting)
        if failures == _TRIES:
            raise InputError(f"an actor was lost {_TRIES} times in a row ({cause}); the same command resumes")
        _log.warning(f"Actor {index + 1} is lost ({cause}), and is replaced.")
        actor.process.close()
        self._actors[index] = _ActorHandle(self._hosts, next(self._seeds), failures)
