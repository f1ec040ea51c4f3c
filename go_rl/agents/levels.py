"""The levels of `best`, from a beginner's opponent to full strength. docs/benchmarks.md measures the steps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from go_rl.agents.base import Agent
from go_rl.agents.time_manager import Clock
from go_rl.games import Go, State
from go_rl.search.analysis import Analysis


class Level(NamedTuple):
    """A level either searches, or draws its move from the policy, so that even its mistakes look like moves."""

    name: str
    visits: int = 0  # 0 draws from the policy
    breadth: int = 1  # how many of the policy's first choices it draws from
    temperature: float = 1.0  # the higher, the more evenly it draws


GENTLE_LEVEL, FULL_STRENGTH = 2, 10  # People start at the gentle level.
LEVELS = {
    1: Level("First game", breadth=18, temperature=30),
    2: Level("Beginner", breadth=11, temperature=12),
    3: Level("Novice", breadth=8, temperature=6),
    4: Level("Casual player", breadth=6, temperature=3.5),
    5: Level("Improving player", breadth=4, temperature=2),
    6: Level("Club player", breadth=3, temperature=0.6),
    7: Level("Strong club player", visits=12),
    8: Level("Tournament player", visits=64),
    9: Level("Expert", visits=400),
    FULL_STRENGTH: Level("Full strength"),
}


def level_agent(level: int) -> str:
    """The name that `load_agent` reads."""
    return f"best:level={level}"


def level_of(agent: str) -> int | None:
    """The inverse of `level_agent`. None for any other name."""
    return next((level for level in LEVELS if agent == level_agent(level)), None)


def draw_move(analysis: Analysis, level: Level, rng: np.random.Generator) -> int:
    """One of the policy's first choices. It passes exactly when the policy would, so it never leaves a game early."""
    state, passing = analysis.state, analysis.state.game.pass_action
    first, *others = sorted(analysis.candidates, key=lambda each: -each.prior)[: level.breadth]
    if first.action == passing:
        return first.action
    choices = [first, *(each for each in others if each.action != passing and not _is_stray(state, each.action))]
    weights = np.array([each.prior for each in choices]) ** (1 / level.temperature)
    return choices[rng.choice(len(choices), p=weights / weights.sum())].action


def _is_stray(state: State, action: int) -> bool:
    """Is this a move on the first line with no stone beside it? The policy ranks such moves almost at random."""
    row, column = divmod(action, state.game.size)
    if not isinstance(state.game, Go) or not {row, column} & {0, state.game.size - 1}:
        return False
    board = state.board
    return not (board[max(row - 1, 0) : row + 2, column].any() or board[row, max(column - 1, 0) : column + 2].any())


@dataclass(frozen=True)
class MixedAgent(Agent):
    """For games without a network: the higher the level, the more moves come from the strong agent."""

    weak: Agent
    strong: Agent
    level: int
    rng: np.random.Generator

    def start_game(self, clock: Clock) -> None:
        self.strong.start_game(clock)

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        is_careful = self.rng.random() < (self.level - 1) / (FULL_STRENGTH - 1)
        return (self.strong if is_careful else self.weak).get_move(state, time_limit)
