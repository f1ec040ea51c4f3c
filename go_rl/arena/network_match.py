"""A match between two networks with all its games in one batch, which is the fast way to compare checkpoints."""

import numpy as np

from go_rl.agents.networks import LoadedNetwork
from go_rl.arena.openings import random_opening
from go_rl.arena.statistics import Tally
from go_rl.games import Game
from go_rl.games.base import NO_ACTION
from go_rl.search.config import TUNED
from go_rl.search.evaluator import in_random_symmetry
from go_rl.search.mcts import BatchedSearch


def play_networks(
    game: Game, first: LoadedNetwork, second: LoadedNetwork, games: int, visits: int, rng: np.random.Generator
) -> Tally:
    """The first network's results, by the search of `puct`, or with 0 visits by the highest prior.

    Each pair of games shares two random moves. A game that repeats another is left out, since it is no new evidence.
    """
    states, colours = game.batch(games), np.arange(games) % 2
    history = [colours, np.zeros(games, int), np.zeros(games, int)]  # then the actions of each turn
    for pair in range(0, games, 2):
        opening, rows = random_opening(game.initial_state(), 2, rng), np.arange(games)[pair : pair + 2]
        states.put(rows, opening.as_batch())
        history[1][rows], history[2][rows] = (move.action for move in opening.moves)
    config = TUNED.search_config(visits)
    searches = [BatchedSearch(game, games, config, rng, each.encoder) for each in (first, second)]
    evaluators = [
        in_random_symmetry(each.evaluator, game, rng) if visits else each.evaluator for each in (first, second)
    ]
    for _ in range(game.move_cap):
        actions = np.full(games, NO_ACTION)
        for evaluator, search, sides in zip(evaluators, searches, (colours, 1 - colours), strict=True):
            if (rows := np.flatnonzero(~states.done & (states.to_play == sides))).size:
                actions[rows] = search.search(states.take(rows), evaluator).actions
        states.advance(actions)
        history.append(actions)
    _, distinct = np.unique(history, axis=1, return_index=True)
    return Tally.of((states.scores() * (1 - 2 * colours))[distinct].tolist())
