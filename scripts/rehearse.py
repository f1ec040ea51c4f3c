#!/usr/bin/env python3
"""Bring a network that has learned large dead groups back towards its earlier play, and keep that lesson.

In games it learns the mean opinion of some teachers, such as its earlier selves, and on crowded boards it is held to
its own. No match has yet shown that this restores its strength.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from fine_tuning import LEARNER, learn, parser_for, weights_of
from positions import crowded_position, first_position, opinion, position, sharpened, stacked

from go_rl.games import Batch, Go
from go_rl.games.go.planes import ENCODER
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.network import Network
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples
from go_rl.training.learner import Learner

CONFIG = replace(LEARNER, muon_rate=0.0006, adam_rate=0.0002, value_weight=8, margin_weight=8, ownership_weight=10)
POINTS_IN_BATCH, OWN_BATCHES = 30_000, 7  # for each batch of another board
CROWDED_SHARE = 0.07  # of the samples
RECORDED_SHARE, MOVES_AFTER_RECORD = 0.99, 3  # of the starts, and the mean length of those games
BLUNDER_SHARE = 0.06  # of the moves, which are otherwise drawn from the teachers' policy


def rehearsal(
    game: Go,
    old: Network,
    teachers: Sequence[Network],
    sharpness: float,
    records: Sequence[Dataset],
    rng: np.random.Generator,
) -> Iterator[Samples]:
    """Batches for one board, each with a position from every game."""
    own, *others = (TiedEvaluator(weights_of(each), game) for each in (old, *teachers))
    size = POINTS_IN_BATCH // game.size**2
    games = size - max(1, round(CROWDED_SHARE * size))
    states: Batch = game.batch(games)
    moves_left = np.zeros(games)
    while True:
        for slot in np.flatnonzero(states.done | (moves_left <= 0)):
            is_recorded = bool(records) and rng.random() < RECORDED_SHARE
            states.put([slot], first_position(game, records if is_recorded else [], rng))
            moves_left[slot] = rng.exponential(MOVES_AFTER_RECORD if is_recorded else game.size**2)
        planes = ENCODER.encode(states, legal := states.legal_mask())
        policies, targets = opinion(others, planes, legal)
        targets[:, 0] = sharpened(targets[:, 0], sharpness)
        crowded = stacked([crowded_position(game, rng) for _ in range(size - games)])
        _, kept = opinion([own], crowded.planes, crowded.legal)
        yield stacked([*map(position, planes, legal, policies, targets), *map(position, *crowded[:3], kept)])

        chances = np.where(rng.random((games, 1)) < BLUNDER_SHARE, legal, policies)
        states.advance((chances / rng.exponential(size=chances.shape)).argmax(axis=1))
        moves_left -= 1


def batches(
    teachers: Sequence[Path], sharpness: float, learner: Learner, old: Network, records: Sequence[Dataset]
) -> Iterator[Samples]:
    learner.use_threads(torch.get_num_threads())
    for name, parameter in learner.network.module.named_parameters():
        if name.startswith("doubt_head"):  # It would learn that targets without noise leave nothing to doubt.
            parameter.register_hook(torch.zeros_like)
    rng, networks = np.random.default_rng(learner.steps), list(map(load_checkpoint, teachers))
    streams = [rehearsal(Go(old.game.size), old, networks, sharpness, records, rng)] * OWN_BATCHES
    streams += [rehearsal(Go(size), old, networks, sharpness, [], rng) for size in old.mixed_sizes]
    while True:
        yield from map(next, streams)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--teachers", type=Path, nargs="+", required=True, help="checkpoints")
    parser.add_argument("--sharpness", type=float, default=1.0, help="a factor on the teachers' log odds of winning")
    options = parser.parse_args()
    learn(options, CONFIG, partial(batches, options.teachers, options.sharpness), options.teachers)
