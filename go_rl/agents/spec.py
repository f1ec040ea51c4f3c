"""Agents' names. A name is parsed once, into a spec, from which the agent is loaded as often as it is needed."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from go_rl.agents import best, classic, engine, human, learners, neural, user
from go_rl.agents.base import Agent, AgentOptions, NetworkFile, holding_weights
from go_rl.agents.courtesy import courteous
from go_rl.common.errors import InputError
from go_rl.common.settings import override, parse_name
from go_rl.games import Game

AGENTS: dict[str, type[AgentOptions]] = {
    "random": classic.RandomOptions,
    "greedy": classic.GreedyOptions,
    "minimax": classic.MinimaxOptions,
    "alphabeta": classic.AlphaBetaOptions,
    "deepening": classic.DeepeningOptions,
    "uct": classic.UctOptions,
    "rave": classic.RaveOptions,
    "flatmc": classic.FlatMonteCarloOptions,
    "policy": neural.PolicyOptions,
    "puct": neural.PuctOptions,
    "best": best.BestOptions,
    "table": learners.TableOptions,
    "patterns": learners.PatternOptions,
    "gnugo": engine.GnuGoOptions,
    "human": human.HumanOptions,
}


@dataclass(frozen=True)
class AgentSpec:
    name: str  # as it was written
    kind: str  # one of AGENTS, or gtp, python or object
    options: AgentOptions

    def load(self, game: Game, seed: int | None = None) -> Agent:
        """The caller closes it."""
        rng = np.random.default_rng(seed)
        if self.options.ends_games_itself or not game.removes_dead_stones:
            return self.options.build(game, rng)
        _ = game.initial_state().score  # This loads the kernels that judge dead stones before any clock runs.
        return courteous(self.options.build(game.for_search(), rng))


def parse_agent(name: str, trust: bool = False) -> AgentSpec:
    """Runs no code. `trust` is a command's `--trust`, which adds `trust=true` to a name that has a checkpoint."""
    kind, _, rest = name.partition(":")
    if kind == "gtp":
        return AgentSpec(name, kind, engine.GtpOptions(engine.split_command(rest)))
    if kind == "python":
        return AgentSpec(name, kind, user.UserOptions(name))
    options = parse_name(name, "agent", AGENTS)
    if trust and isinstance(options, neural.NetworkOptions) and options.checkpoint:
        return AgentSpec(f"{name},trust=true", kind, replace(options, trust=True))
    return AgentSpec(name, kind, options)


def object_spec(agent: Any) -> AgentSpec:
    """For a class or an object with `get_move`."""
    user.require_agent(agent, repr(agent))
    return AgentSpec((agent if isinstance(agent, type) else type(agent)).__name__, "object", user.ObjectOptions(agent))


def load_agent(name: str, game: Game, seed: int | None = None, **options: Any) -> Agent:
    """The agent named like `random`, `puct:checkpoint=F,visits=400`, `gtp:COMMAND` or `python:file.py:Name`.

    `options` add to those in the name, and may be objects, as in `heuristic=my_function`.
    """
    spec = parse_agent(name)
    if isinstance(options.get("heuristic"), os.PathLike):
        options |= {"heuristic": "learned", "checkpoint": options["heuristic"]}
    with holding_weights(options.get("checkpoint")):
        return (_with_objects(spec, options) if options else spec).load(game, seed)


def _with_objects(spec: AgentSpec, given: dict[str, Any]) -> AgentSpec:
    """Each option is checked as its text would be, except a function as the heuristic. None leaves an option out."""
    if spec.kind not in AGENTS:
        raise InputError(f"a {spec.kind}: agent takes no options, but was given {', '.join(given)}")
    given = {key: value for key, value in given.items() if value is not None}
    if isinstance(checkpoint := given.get("checkpoint"), NetworkFile) and checkpoint._trust:
        given.setdefault("trust", True)
    has_function = isinstance(spec.options, classic.GreedyOptions) and callable(given.get("heuristic"))
    objects = {"heuristic": given.pop("heuristic")} if has_function else {}
    texts = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()}
    options: Any = override(spec.options, texts, f"{spec.kind} option")
    for key, value in texts.items():
        if not np.isscalar(value):
            raise InputError(f"{key} cannot be a {type(value).__name__}: give text, a number, a path or a checkpoint")
    return replace(spec, options=replace(options, **objects))
