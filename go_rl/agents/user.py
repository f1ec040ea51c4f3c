"""A user's own agent. It needs no base class, so this is the one place that asks an object what methods it has."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from go_rl.agents.base import Agent, AgentOptions
from go_rl.agents.time_manager import Clock
from go_rl.common.errors import InputError
from go_rl.common.plugins import in_own_folder, load_object, reporting_errors
from go_rl.games import Game, State


class UserAgent(Agent):
    """Adapts an object that has `get_move`, and perhaps `start_game`."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        return self._agent.get_move(state, time_limit)

    def start_game(self, clock: Clock) -> None:
        if hasattr(self._agent, "start_game"):
            self._agent.start_game(clock)


def require_agent(agent: Any, name: str) -> None:
    if not callable(getattr(agent, "get_move", None)):
        raise InputError(f"{name} is no agent: it has no get_move(state, time_limit)")


@dataclass(frozen=True)
class UserOptions(AgentOptions):
    """A class that is named `python:file.py:Name` or `python:module.Name`."""

    code: str
    ends_games_itself = True

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        build = load_object(self.code)
        with reporting_errors(self.code), in_own_folder(self.code):
            agent = build(game)
        require_agent(agent, self.code)
        return agent if isinstance(agent, Agent) else UserAgent(agent)

    def user_code(self) -> list[str]:
        return [self.code]

    def runs_outside_code(self) -> bool:
        return True


@dataclass(frozen=True)
class ObjectOptions(AgentOptions):
    """A class, or an agent that has been built already. It is always adapted, so that only its owner closes it."""

    source: Any
    ends_games_itself = True

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return UserAgent(self.source(game) if isinstance(self.source, type) else self.source)
