"""The agents that the page can choose from, and the threads that run them."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from werkzeug.exceptions import ServiceUnavailable

from go_rl.agents.base import Agent
from go_rl.agents.networks import load_network
from go_rl.agents.spec import AgentSpec
from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import reporting_errors
from go_rl.games import Game

Answer = TypeVar("Answer")

THREADS = min(4, max(2, os.cpu_count() or 1))
MOST_WAITING = 32  # requests that are using or waiting for an agent; each holds one of the web server's threads
_AGENTS_PER_THREAD = 4
# The end of an error that gives advice which a page cannot follow, as in ": name a network with checkpoint=F".
_ADVICE = re.compile(r"[:;] [^:;]*(?: --\w| \w+=\w|install)[^:;]*$")


class _LoadedAgents(threading.local):
    """One thread's agents, least recently used first. Agents are not thread-safe."""

    def __init__(self) -> None:
        self.agents: dict[tuple[str, Game], Agent] = {}


class AgentPool:
    """Runs agents for requests. An agent's name can run a program or read a file, so only the listed names load."""

    def __init__(self, specs: Sequence[AgentSpec], seconds: float) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.names, self.seconds = list(self.specs), seconds
        self._threads = ThreadPoolExecutor(THREADS, "agent")
        self._request_slots = threading.Semaphore(MOST_WAITING)
        self._loading = threading.Lock()  # torch exports one network at a time.
        self._loaded = _LoadedAgents()

    def run(self, name: str, game: Game, task: Callable[[Any], Answer]) -> Answer:
        """Run `task(agent)` on one of the threads, and wait for its result. An agent's failure raises InputError."""
        if name not in self.names:
            raise unknown("agent", name, self.names)
        return self._wait_for(lambda: self._run_on_thread(name, game, task))

    def run_review(self, game: Game, task: Callable[[], Answer]) -> Answer:
        """As `run`, for a task that uses the shipped network and no agent."""

        def load_and_run() -> Answer:
            with self._loading:
                load_network("", game.for_search())
            return task()

        return self._wait_for(load_and_run)

    def _wait_for(self, work: Callable[[], Answer]) -> Answer:
        if not self._request_slots.acquire(blocking=False):
            raise ServiceUnavailable("the server is busy with other games")
        try:
            return self._threads.submit(work).result()
        finally:
            self._request_slots.release()

    def first_capable(self, names: Sequence[str], game: Game, ability: type = Agent) -> str:
        """The first of these agents that loads for this game and then has this ability."""
        refusals = []
        for name in names:
            try:
                if self.run(name, game, lambda agent: isinstance(agent, ability)):
                    return name
                refusals.append(InputError(f"{name} cannot show its thinking in this game"))
            except InputError as error:
                refusals.append(error)
        raise refusals[0]

    def warm_up(self, game: Game) -> None:
        """Load the first agent while the page opens."""
        self._threads.submit(self._run_on_thread, self.names[0], game, lambda _: None)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _run_on_thread(self, name: str, game: Game, task: Callable[[Any], Answer]) -> Answer:
        agents = self._loaded.agents
        agent = agents.pop((name, game), None) or self._load(name, game)
        try:
            with reporting_errors(name):
                answer = task(agent)
        except InputError:
            agent.close()  # It is loaded afresh the next time.
            raise
        agents[name, game] = agent
        if len(agents) > _AGENTS_PER_THREAD:
            agents.pop(next(iter(agents))).close()
        return answer

    def _load(self, name: str, game: Game) -> Agent:
        try:
            with self._loading:
                return self.specs[name].load(game)
        except InputError as error:
            raise InputError(f"{name} cannot play this game: {_ADVICE.sub('', str(error))}. Choose another.") from None
