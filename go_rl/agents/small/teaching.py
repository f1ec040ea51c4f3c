"""Teaching a learner: its games, its learning curve and its saves."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from go_rl.agents import open_agent
from go_rl.agents.base import Agent, Resignation
from go_rl.agents.small import store
from go_rl.agents.small.learner import CurvePoint, Learner, Played, pick
from go_rl.agents.small.patterns import Patterns
from go_rl.agents.small.table import Table
from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import blame
from go_rl.games import Game, State, TicTacToe, load_game
from go_rl.games.base import NO_ACTION

_KINDS: dict[str, type[Learner]] = {"table": Table, "patterns": Patterns}
_SAVE_SECONDS = 1.0


def learn(
    kind: str,
    game: Game | str | None,
    games: int,
    *,
    file: str | os.PathLike[str] | None = None,
    against: str | None = None,
    seed: int = 0,
) -> Learner:
    """Teach the `table` or `patterns` learner for this many more games, of self-play or against the agent named.

    It goes on from `file` and saves to it. Without a game, it plays that of the file, or else tic-tac-toe.
    """
    if kind not in _KINDS:
        raise unknown("learner", kind, _KINDS)
    if games < 0:
        raise InputError(f"games must be at least 0, not {games}")
    game = load_game(game) if isinstance(game, str) else game
    path = None if file is None else Path(file).expanduser()
    learner = store.load(_KINDS[kind], path, game) if path and path.exists() else _KINDS[kind](game or TicTacToe())
    rng = np.random.default_rng([seed, learner.games])  # A run that goes on plays new games.
    with open_agent(against, learner.game, int(rng.integers(2**31))) if against else contextlib.nullcontext() as rival:
        if path and not path.exists():
            store.create(learner, path)
        saved, saved_at = learner.games, time.monotonic()
        for urgent in _lessons(learner, games, rival, rng):
            if path and (urgent or time.monotonic() > saved_at + _SAVE_SECONDS):
                store.save(learner, path, saved)
                saved, saved_at = learner.games, time.monotonic()
    return learner


def _lessons(learner: Learner, games: int, rival: Agent | None, rng: np.random.Generator) -> Iterator[bool]:
    """Yields whenever the learner may be saved: True if it must be, since a test or the end comes next."""
    if not games:
        return
    start = learner.games
    steps = (lead * 10**power for power in range(1, 12) for lead in (1, 2, 5))
    tests = [*([] if start else [0]), *(step for step in steps if step < games), games]
    with tqdm(total=games, desc="learning", unit=" games", leave=False, disable=None) as bar:
        for due in tests:
            while left := start + due - learner.games:
                count = 1 if rival else min(left, learner.games_at_once)
                learner.study(_practise(learner, count, rival, rng))
                learner.games += count
                bar.update(count)
                yield count == left
            learner.curve.append(point := _test(learner, rng))
            bar.set_postfix_str(f"wins {point.won_first:.0%} as first player, {point.won_second:.0%} as second")
    yield True


def _practise(learner: Learner, count: int, rival: Agent | None, rng: np.random.Generator) -> Played:
    """Games in which the learner also tries random moves. A rival plays one, and starts every other time."""
    game, turns = learner.game, list[tuple[np.ndarray, ...]]()
    batch, state, resigned = game.batch(count), game.initial_state(), False
    # Wild players show it the whole game, and careful ones what good play leads to.
    wildness = rng.random((count, 2))
    while not (resigned or batch.done.all()) and len(turns) < 2 * game.move_cap:
        legal, signs, own = batch.legal_mask(), batch.signs(), ~batch.done
        if rival and state.to_play != learner.games % 2:
            actions = np.array([_ask(rival, state)])
            own = strayed = np.array([False])
        else:
            favourites = learner.favourites(batch, legal, curious=True)
            wild = rng.random(count) < wildness[np.arange(count), batch.to_play]
            actions = np.where(own, pick(np.where(wild[:, None], legal, favourites), rng), NO_ACTION)
            strayed = own & ~favourites[np.arange(count), actions]
        batch.advance(actions)
        turns.append((batch.stones(), batch.done, actions, signs, own, strayed))
        if rival and actions[0] == NO_ACTION:
            resigned = True
        elif rival:
            state = state.play(actions[0])
    results = -batch.signs() if resigned else np.sign(batch.scores())
    return Played._make(map(np.array, [*zip(*turns, strict=True), results.astype(int)]))


def _ask(rival: Agent, state: State) -> int:
    """Its move, checked; NO_ACTION if it resigns."""
    with blame("the opponent"), contextlib.suppress(Resignation):
        return state.play(rival.get_move(state, None)).moves[-1].action
    return NO_ACTION


def _test(learner: Learner, rng: np.random.Generator) -> CurvePoint:
    """Its best play against a random player. It learns nothing from these games."""
    game, shares = learner.game, []
    trials = min(200, 2000 // game.num_actions)
    for sign in (1, -1):
        batch = game.batch(trials)
        for _ in range(2 * game.move_cap):
            if batch.done.all():
                break
            legal = batch.legal_mask()
            mine = legal & (batch.signs() == sign)[:, None]
            choices = learner.favourites(batch, mine) | legal & ~mine if mine.any() else legal
            batch.advance(np.where(batch.done, NO_ACTION, pick(choices, rng)))
        leads = batch.scores() * sign
        shares += [float(np.mean(leads > 0)), float(np.mean(leads < 0))]
    return CurvePoint(learner.games, trials, *shares)
