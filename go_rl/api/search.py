"""The search and the games of self-play, with a checkpoint or any function as the evaluator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from go_rl.agents.functions import held_network
from go_rl.agents.networks import HeldNetwork, LoadedNetwork
from go_rl.common.errors import InputError, unknown
from go_rl.common.settings import as_table, override
from go_rl.games import Batch, Game, Go, load_game
from go_rl.games.base import NO_ACTION
from go_rl.nets.backends import cpu_batch
from go_rl.records.record import Record
from go_rl.search.cache import CachedEvaluator
from go_rl.search.evaluator import in_batches
from go_rl.search.mcts import BatchedSearch
from go_rl.training.actors.games import SelfPlay
from go_rl.training.config import Config


class Searched(NamedTuple):
    """For the player to move. A finished game has the action -1, its result as the value, and otherwise zeros."""

    actions: np.ndarray  # int64 [B]: the moves to play
    value: np.ndarray  # float32 [B]: the values of those moves
    policy: np.ndarray  # float32 [B, A]: the improved policy, which self-play learns
    visits: np.ndarray  # int32 [B, A]
    q: np.ndarray  # float32 [B, A]: each move's mean value, or the evaluator's for the position if it has no visit


def mcts(
    batch: Batch, evaluator: Any, simulations: int = 32, rule: str = "gumbel", seed: int | None = None, **settings: Any
) -> Searched:
    """Search every game of a batch. `settings` are those of `search.`, and `precision`."""
    if not isinstance(batch, Batch):
        raise InputError(f"mcts takes a batch, as from game.batch([state]), not a {type(batch).__name__}")
    settings |= {"simulations": simulations, "rule": rule}
    config = _config({key if key == "precision" else f"search.{key}": value for key, value in settings.items()})
    network, shape = _network(evaluator, batch.game, config), (len(batch), batch.game.num_actions)
    policy, visits, q = np.zeros(shape, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    actions, value = np.full(len(batch), NO_ACTION), batch.payoffs() * batch.signs()
    if (rows := np.flatnonzero(~batch.done)).size:
        search = BatchedSearch(batch.game, len(rows), config.search, np.random.default_rng(seed), network.encoder)
        found = search.search(batch.take(rows), network.evaluator)
        actions[rows], value[rows], policy[rows] = found.actions, found.values, found.policies
        visits[rows], q[rows] = search.root_moves()
    return Searched(actions, value, policy, visits, q)


def self_play(
    evaluator: Any,
    game: Game | str | None = None,
    games: int = 1,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[Record]:
    """Games as a run plays them, with their search targets. `settings` are `search.*`, `selfplay.*` and `precision`."""
    if not (isinstance(games, int | np.integer) and games > 0):
        raise InputError(f"games must be a whole number from 1, not {games!r}")
    game = game or (evaluator.game if isinstance(evaluator, HeldNetwork) else Go())
    game, config = load_game(game) if isinstance(game, str) else game, _config(settings or {})
    network = _network(evaluator, game, config)
    at_once = replace(config.selfplay, games=min(games, config.selfplay.games))
    loop = SelfPlay(game, network.encoder, config.search, at_once, np.random.default_rng(seed), most_games=games)
    cached, records = CachedEvaluator(network.evaluator, ignored=network.encoder.history), list[Record]()
    while len(records) < games:
        records += loop.play(cached)
    return [record.of_game(game) for record in records]


def _config(settings: Mapping[str, Any]) -> Config:
    known = [key for key in as_table(Config()) if key.startswith(("search.", "selfplay.", "precision"))]
    for key in settings.keys() - known:
        raise unknown("setting", key, known)
    return override(Config(), settings)


def _network(evaluator: Any, game: Game, config: Config) -> LoadedNetwork:
    if game.removes_dead_stones:
        raise InputError(f"this search counts by Tromp-Taylor rules: use the game {game.for_search()}")
    network = held_network(evaluator, game).loaded(game, config.precision)
    return network._replace(evaluator=in_batches(network.evaluator, cpu_batch(game.size)))
