"""Private: move choosers, and the names by which they are loaded."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.agents.base import Agent
from go_rl.agents.classic import AlphaBetaAgent, RandomAgent
from go_rl.agents.engine import EngineAgent, gnugo_command
from go_rl.agents.neural import PuctAgent
from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.common.settings import one_of, parse_name, within
from go_rl.games import Game, load_game
from go_rl.search.evaluator import CachedEvaluator, Evaluator
from go_rl.search.heuristics import learned_value, stone_difference

SHIPPED = PACKAGED / "checkpoints" / "go9.pt"


def _evaluator(checkpoint: str, game: Game) -> Evaluator:
    path = Path(checkpoint).expanduser() if checkpoint else SHIPPED
    return _load_evaluator(path.absolute(), path.exists() and path.stat().st_mtime_ns, game)


@lru_cache(maxsize=4)
def _load_evaluator(path: Path, modified: int, game: Game) -> Evaluator:
    """A match loads its agents for every game; `modified` only keeps an outdated network from being reused."""
    # Agents without a network start seconds sooner for not importing torch.
    from go_rl.nets.checkpoint import load_checkpoint
    from go_rl.nets.onnx_backend import OnnxEvaluator

    return OnnxEvaluator(load_checkpoint(path, game))


# Each class below holds the options that may follow an agent's name.


@dataclass(frozen=True)
class _Random:
    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return RandomAgent(rng)


@dataclass(frozen=True)
class _Greedy:
    heuristic: str = one_of("stones", "learned")
    checkpoint: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        if self.heuristic == "learned":
            heuristic = learned_value(CachedEvaluator(_evaluator(self.checkpoint, game)))
        elif self.checkpoint:
            raise InputError("a checkpoint is only used with heuristic=learned")
        else:
            heuristic = stone_difference
        AlphaBetaAgent(heuristic, 1, rng).get_move(game.initial_state())  # Loads the kernels, off the clock.
        return AlphaBetaAgent(heuristic, getattr(self, "depth", 1), rng)


@dataclass(frozen=True)
class _AlphaBeta(_Greedy):
    depth: int = within(2, 1, 400)


@dataclass(frozen=True)
class _Policy:
    checkpoint: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        agent = PuctAgent(game, _evaluator(self.checkpoint, game), getattr(self, "visits", 0), rng)
        agent.get_move(game.initial_state(), time_limit=0)  # Loads the kernels, off the clock.
        return agent


@dataclass(frozen=True)
class _Puct(_Policy):
    visits: int = within(400, 1, 100_000)


@dataclass(frozen=True)
class _GnuGo:
    level: int = within(10, 0, 10)

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return EngineAgent(game, gnugo_command(game, self.level, int(rng.integers(1, 2**31))))


_AGENTS: dict[str, Any] = {
    "random": _Random,
    "greedy": _Greedy,
    "alphabeta": _AlphaBeta,
    "policy": _Policy,
    "puct": _Puct,
    "gnugo": _GnuGo,
}


def load_agent(name: str, game: Game, seed: int | None = None) -> Agent:
    """The agent named like `random`, `puct:checkpoint=F,visits=400` or `gtp:COMMAND`, ready to move."""
    kind, _, command = name.partition(":")
    if kind != "gtp":
        return parse_name(name, "agent", _AGENTS).build(game, np.random.default_rng(seed))
    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        raise InputError(f"expected a command, with its quotes closed, after gtp: in {name!r}") from None
    return EngineAgent(game, [program, *arguments])


@contextlib.contextmanager
def open_agent(name: str, game: Game, seed: int | None = None) -> Iterator[Agent]:
    """`load_agent`, and an end to any program that it started."""
    agent = load_agent(name, game, seed)
    try:
        yield agent
    finally:
        if hasattr(agent, "close"):
            agent.close()


def native_game(name: str) -> Game:
    """The game for which the agent's own checkpoint was made; without one, 9x9 Go."""
    if name.partition(":")[0] != "gtp" and (
        checkpoint := getattr(parse_name(name, "agent", _AGENTS), "checkpoint", "")
    ):
        from go_rl.nets.checkpoint import load_checkpoint

        return load_checkpoint(Path(checkpoint).expanduser()).game
    return load_game()
