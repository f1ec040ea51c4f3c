"""What every agent offers, and how one turns a time limit into a deadline."""

import math
import time
from typing import NamedTuple, Protocol

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Game, State


class Agent(Protocol):
    def get_move(self, state: State, time_limit: float | None = None) -> int:
        """A legal action. `time_limit` is the most that this may take; on a clock, the seconds left."""


class Options(Protocol):
    """A frozen dataclass of what may follow an agent's name. Each module lists its own in `NAMES`."""

    def build(self, game: Game, rng: np.random.Generator) -> Agent: ...


class Clock(NamedTuple):
    """Fischer time. An agent that defines `start_game(clock)` is given it before the first move."""

    seconds: float
    increment: float


class Resignation(Exception):
    """Raised by `get_move` instead of a move."""


def require_unfinished(state: State) -> None:
    if state.is_terminal:
        raise InputError("the game is over, so there is no move to choose")


class TimedAgent:
    """Base of the agents that can stop searching early."""

    _clock: Clock | None = None

    def start_game(self, clock: Clock) -> None:
        self._clock = clock

    def _deadline(self, time_limit: float | None, seconds: float = math.inf) -> float:
        """When to stop, on `time.monotonic`, leaving room for the work in hand. `seconds` is the agent's own limit."""
        seconds = max(0.8 * seconds - 0.005, seconds - 0.04)
        if time_limit is not None:
            allowed = 0.8 * time_limit - 0.005
            if self._clock:
                allowed = min(allowed / 2, time_limit / 20 + 0.8 * self._clock.increment)
            seconds = min(seconds, allowed)
        return time.monotonic() + seconds
