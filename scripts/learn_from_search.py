#!/usr/bin/env python3
"""Teach a strong network the score on a CPU, where ordinary self-play would weaken it. See `searched_games.py`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from fine_tuning import LEARNER, learn, parser_for, weights_of
from searched_games import SearchedGames

from go_rl.games import Go
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.network import Network
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples
from go_rl.training.learner import Learner

OWN_BATCHES, MIXED_BATCHES = 11, 3  # in a round, from each stream of the network's own board, and of another


def batches(learner: Learner, old: Network, records: Sequence[Dataset]) -> Iterator[Samples]:
    """Threads play each round with the latest network, while the round before is learned."""
    learner.use_threads(1, fixed=True)
    rng, own = np.random.default_rng(learner.steps), Go(old.game.size)
    boards = [(own, records, OWN_BATCHES)] * 2 + [(Go(size), [], MIXED_BATCHES) for size in old.mixed_sizes]
    first = weights_of(old)
    streams = [
        (SearchedGames(game, TiedEvaluator(first, game), starts, rng.spawn(1)[0]), count)
        for game, starts, count in boards
    ]
    played: list[Samples] = []
    with ThreadPoolExecutor() as threads:
        while True:
            latest = weights_of(learner.averaged)
            playing = [threads.submit(each.batches, TiedEvaluator(latest, each.game), count) for each, count in streams]
            yield from (played[index] for index in rng.permutation(len(played)))
            played = [batch for each in playing for batch in each.result()]


if __name__ == "__main__":
    learn(parser_for(__doc__).parse_args(), LEARNER, batches)
