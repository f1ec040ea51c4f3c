"""The names of the agents for small games."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from go_rl.agents.base import Agent, Options
from go_rl.agents.small import store
from go_rl.agents.small.flatmc import SAFE_PLAYOUTS, FlatMonteCarloAgent
from go_rl.agents.small.learner import Learner, LearnerAgent
from go_rl.agents.small.patterns import Patterns
from go_rl.agents.small.table import Table
from go_rl.common.errors import InputError
from go_rl.common.settings import within
from go_rl.games import Game


@dataclass(frozen=True)
class _FlatMonteCarlo:
    playouts: int = within(SAFE_PLAYOUTS, 1)  # for each legal move
    uniform: bool = False

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        game.batch(1).play_out(rng)  # Loads the kernels, off the clock.
        FlatMonteCarloAgent(1, self.uniform, rng).get_move(game.initial_state(), time_limit=0)
        return FlatMonteCarloAgent(self.playouts, self.uniform, rng)


@dataclass(frozen=True)
class _Table:
    kind: ClassVar[type[Learner]] = Table
    file: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        if not self.file:
            raise InputError(f"name a file that `go-rl learn {self.kind.kind}` made, as in {self.kind.kind}:file=F")
        path = Path(self.file).expanduser()
        stamp = path.exists() and (path.stat().st_ino, path.stat().st_mtime_ns, path.stat().st_size)
        agent = LearnerAgent(_load(self.kind, path, stamp, game), rng)
        agent.get_move(game.initial_state())  # Loads the kernels, off the clock.
        return agent


@dataclass(frozen=True)
class _Patterns(_Table):
    kind = Patterns


@lru_cache(maxsize=4)
def _load(kind: type[Learner], path: Path, stamp: object, game: Game) -> Learner:
    """A match builds its agents for every game; `stamp` only keeps an outdated file from being reused."""
    return store.load(kind, path, game)


NAMES: dict[str, type[Options]] = {"flatmc": _FlatMonteCarlo, "table": _Table, "patterns": _Patterns}
