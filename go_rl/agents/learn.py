"""`go_rl.learn`: training a simple learner, by self-play or against any named agent."""

import contextlib
import os
from functools import partial

import numpy as np

from go_rl.agents.base import Agent, Resignation
from go_rl.agents.spec import load_agent
from go_rl.classic import learner_file
from go_rl.classic.learner_training import train_learner
from go_rl.classic.pattern_learner import PatternLearner
from go_rl.classic.simple_learner import SimpleLearner
from go_rl.classic.table_learner import TableLearner
from go_rl.common.errors import InputError, unknown
from go_rl.common.files import user_path
from go_rl.common.plugins import reporting_errors
from go_rl.games import Game, State, TicTacToe, load_game
from go_rl.games.base import NO_ACTION

_KINDS: dict[str, type[SimpleLearner]] = {"table": TableLearner, "patterns": PatternLearner}


def learn(
    kind: str,
    game: Game | str | None,
    games: int,
    *,
    file: str | os.PathLike[str] | None = None,
    against: str | None = None,
    seed: int = 0,
) -> SimpleLearner:
    """Train the `table` or `patterns` learner on this many more games, of self-play or against the agent named.

    It continues from `file` and saves to it. Without a game, it plays that of the file, or else tic-tac-toe.
    """
    if kind not in _KINDS:
        raise unknown("learner", kind, _KINDS)
    if games < 0:
        raise InputError(f"games must be at least 0, not {games}")
    game = load_game(game) if isinstance(game, str) else game
    game = game and game.for_search()
    path = None if file is None else user_path(file)
    learner = (
        learner_file.load(_KINDS[kind], path, game) if path and path.exists() else _KINDS[kind](game or TicTacToe())
    )
    rng = np.random.default_rng([seed, learner.games])  # Continuing from a file plays new games.
    agent = load_agent(against, learner.game, int(rng.integers(2**31))) if against else None
    with contextlib.closing(agent) if agent else contextlib.nullcontext():
        train_learner(learner, games, partial(_checked_move, agent) if agent else None, path, rng)
    return learner


def _checked_move(agent: Agent, state: State) -> int:
    """The agent's move, or NO_ACTION if it resigns. Raises InputError if it fails or its move is illegal."""
    with reporting_errors("the opponent"), contextlib.suppress(Resignation):
        return state.play(agent.get_move(state, None)).moves[-1].action
    return NO_ACTION
