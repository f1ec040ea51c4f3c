"""Agents' names. A name is parsed once, into a spec, from which the agent is loaded as often as it is needed."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from go_rl.agents import best, classic, engine, human, learners, neural, user
from go_rl.agents.base import Agent, AgentOptions
from go_rl.agents.courtesy import courteous
from go_rl.agents.functions import held_network
from go_rl.agents.networks import HeldNetwork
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
    if is_checkpoint(name):
        return _trusting(AgentSpec(f"puct:checkpoint={name}", "puct", neural.PuctOptions(checkpoint=name)), trust)
    kind, _, rest = name.partition(":")
    if kind == "gtp":
        return AgentSpec(name, kind, engine.GtpOptions(engine.split_command(rest)))
    if kind == "python":
        return AgentSpec(name, kind, user.UserOptions(name))
    return _trusting(AgentSpec(name, kind, parse_name(name, "agent", AGENTS)), trust)


def is_checkpoint(name: str) -> bool:
    """A checkpoint's path stands for `puct` with that network."""
    return name.endswith(".pt") and name.partition(":")[0] not in (*AGENTS, "gtp", "python")


def _trusting(spec: AgentSpec, trust: bool) -> AgentSpec:
    if trust and isinstance(spec.options, neural.NetworkOptions) and spec.options.checkpoint:
        return AgentSpec(f"{spec.name},trust=true", spec.kind, replace(spec.options, trust=True))
    return spec


def object_spec(agent: Any) -> AgentSpec:
    """For a loaded checkpoint, which stands for `puct`, or for a class or an object with `get_move`."""
    if isinstance(agent, HeldNetwork) and isinstance(agent, os.PathLike):
        return AgentSpec(os.fspath(agent), "puct", neural.PuctOptions(held=agent))
    user.require_agent(agent, repr(agent))
    return AgentSpec((agent if isinstance(agent, type) else type(agent)).__name__, "object", user.ObjectOptions(agent))


def load_agent(name: str | os.PathLike[str], game: Game, seed: int | None = None, **options: Any) -> Agent:
    """The agent named like `random`, `puct:checkpoint=F,visits=400`, `gtp:COMMAND` or `python:file.py:Name`.

    `options` add to those in the name, and may be objects, as in `heuristic=my_function` or `evaluator=my_function`.
    """
    spec = object_spec(name) if isinstance(name, HeldNetwork) else parse_agent(os.fspath(name))
    if isinstance(options.get("heuristic"), os.PathLike):
        options |= {"heuristic": "learned", "checkpoint": options["heuristic"]}
    return (_with_objects(spec, options, game) if options else spec).load(game, seed)


def _with_objects(spec: AgentSpec, given: dict[str, Any], game: Game) -> AgentSpec:
    """Each option is checked as its text would be, except a heuristic or an evaluator. None leaves an option out."""
    if spec.kind not in AGENTS:
        raise InputError(f"a {spec.kind}: agent takes no options, but was given {', '.join(given)}")
    given = {key: value for key, value in given.items() if value is not None}
    has_function = isinstance(spec.options, classic.GreedyOptions) and callable(given.get("heuristic"))
    objects = {"heuristic": given.pop("heuristic")} if has_function else {}
    key = "checkpoint" if isinstance(given.get("checkpoint"), HeldNetwork) else "evaluator"
    if key in given and isinstance(spec.options, neural.NetworkOptions):
        objects["held"] = held_network(given.pop(key), game)
        if spec.options.checkpoint or given.keys() & {"checkpoint", "evaluator"}:
            raise InputError("give either a checkpoint or an evaluator, and only once")
    texts = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()}
    options: Any = override(spec.options, texts, f"{spec.kind} option")
    for key, value in texts.items():
        if not np.isscalar(value):
            raise InputError(f"{key} cannot be a {type(value).__name__}: give text, a number, a path or a checkpoint")
    return replace(spec, options=replace(options, **objects))
