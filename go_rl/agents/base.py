"""What an agent can do, and what its options say about it before it is built."""
# ruff: noqa: B027 (the empty methods are optional)

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from go_rl.agents.time_manager import Clock, TimeManager
from go_rl.classic.lookahead import Outline, Step
from go_rl.common.errors import InputError
from go_rl.common.files import read_file, user_path
from go_rl.games import Game, Go, State
from go_rl.search.analysis import Analysis


class Agent(ABC):
    @abstractmethod
    def get_move(self, state: State, time_limit: float | None = None) -> int:
        """A legal action. `time_limit` is the most seconds that this may take; on a clock, all that are left."""

    def start_game(self, clock: Clock) -> None:
        """Called before the first move of a game on a clock."""

    def clear_cache(self) -> None:
        """Forget earlier searches."""

    def close(self) -> None:
        """End any program that it started."""


class Analyser(Agent):
    """An agent that shows how it rates the moves."""

    @abstractmethod
    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        """Snapshots of the search that `get_move` makes. `visits` replaces the agent's own visits and seconds."""

    def move_from(self, analysis: Analysis) -> int:
        """What `get_move` would do after the search whose last snapshot this is."""
        return analysis.candidates[0].action


class Tracer(Agent):
    """An agent whose search can be followed step by step."""

    @abstractmethod
    def trace(self, state: State) -> Iterator[Step]:
        """The steps of a search to the full depth. It runs only as far as the caller iterates."""

    @abstractmethod
    def outline(self, state: State, seconds: float, detailed: int) -> tuple[Outline, bool]:
        """A finished search, and whether it has the full depth. If that takes too long, it goes less deep."""


class TimedAgent(Agent):
    """An agent that can stop searching at a deadline."""

    def __init__(self, time_manager: TimeManager) -> None:
        self._time = time_manager

    def start_game(self, clock: Clock) -> None:
        self._time.clock = clock


class AgentOptions(ABC):
    """Each kind of agent has a frozen dataclass of these. Its fields are the options that may follow its name."""

    ends_games_itself = False  # Otherwise `courtesy` does that for it, under rules that take dead stones off.

    @abstractmethod
    def build(self, game: Game, rng: np.random.Generator) -> Agent: ...

    def native_game(self) -> Game:
        """The game for which it was made, if its options say."""
        return Go()

    def read_files(self) -> dict[Path, bytes]:
        """The contents of its network, book or learner's file. Loading the agent reports one that is missing."""
        return {}

    def user_code(self) -> list[str]:
        """The `python:` names of the code that it runs."""
        return []

    def runs_outside_code(self) -> bool:
        """True for a user's agent or heuristic, or an engine. These may hang, crash or think in the opponent's turn."""
        return False


class Resignation(Exception):
    """Raised by `get_move` instead of returning a move."""


def require_unfinished(state: State) -> None:
    if state.is_terminal:
        raise InputError("the game is over, so there is no move to choose")


def contents_of(*files: str | Path) -> dict[Path, bytes]:
    """By absolute path, for those that exist."""
    paths = (user_path(file).absolute() for file in files)
    return {path: read_file(path, "file") for path in paths if os.path.isfile(path)}
