"""The agents `table` and `patterns`, which play what a simple learner has stored in a file."""

import contextlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from go_rl.agents.base import Agent, AgentOptions, require_unfinished
from go_rl.classic import learner_file
from go_rl.classic.pattern_learner import PatternLearner
from go_rl.classic.simple_learner import SimpleLearner, random_choice
from go_rl.classic.table_learner import TableLearner
from go_rl.common.errors import InputError
from go_rl.common.files import user_path, version_of
from go_rl.common.settings import setting
from go_rl.games import Game, State


class LearnerAgent(Agent):
    """Plays a learner's best move, and learns no more. It looks at each move once, so it needs no deadline."""

    def __init__(self, learner: SimpleLearner, rng: np.random.Generator) -> None:
        self._learner, self._rng = learner, rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        batch = state.as_batch()
        return int(random_choice(self._learner.greedy_mask(batch, batch.legal_mask()), self._rng)[0])

    def __repr__(self) -> str:
        return repr(self._learner)


@dataclass(frozen=True)
class TableOptions(AgentOptions):
    """Plays what `go-rl learn table` has learned."""

    learner: ClassVar[type[SimpleLearner]] = TableLearner
    file: str = setting("", "The learner's file")

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        if not self.file:
            kind = self.learner.kind
            raise InputError(f"name a file that `go-rl learn {kind}` made, as in {kind}:file=F")
        path = user_path(self.file)
        agent = LearnerAgent(_load(self.learner, path, version_of(path), game), rng)
        agent.get_move(game.initial_state())  # This loads the kernels before any clock runs.
        return agent

    def read_files(self) -> dict[Path, bytes]:
        path = user_path(self.file).absolute()
        with contextlib.suppress(InputError):
            return {path: learner_file.last_save(path)}
        return {}


@dataclass(frozen=True)
class PatternOptions(TableOptions):
    """Plays what `go-rl learn patterns` has learned."""

    learner = PatternLearner


@lru_cache(maxsize=4)
def _load(learner: type[SimpleLearner], path: Path, version: object, game: Game) -> SimpleLearner:
    """Cached, since a match builds its agents for every game. `version` makes it read a changed file again."""
    return learner_file.load(learner, path, game)
