"""The positions and targets that `searched_games.py` and `rehearse.py` share. Arrays are for the player to move."""

from collections.abc import Sequence

import numpy as np
import torch

from go_rl.arena.openings import random_opening
from go_rl.games import Batch, Go
from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.games.go.planes import ENCODER
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.training.actors.crowded_board import crowded_board
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples

HANDICAP_SHARE = 0.3  # of the starts on the empty board
SETTLED = 0.9  # the mean size of the playouts' ownership, from which they are trusted


def log_odds(values: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(values.astype(np.float64).clip(-1 + 1e-7, 1 - 1e-7))


def sharpened(values: np.ndarray, factor: float) -> np.ndarray:
    return np.tanh(factor * log_odds(values) / 2)


def first_position(game: Go, records: Sequence[Dataset], rng: np.random.Generator) -> Batch:
    """An unfinished one from the `records`, which have equal shares, or else a random opening."""
    if not records:
        stones = int(rng.integers(2, 7)) if rng.random() < HANDICAP_SHARE else 0
        return random_opening(game.initial_state(stones), int(rng.integers(5)), rng).as_batch()
    dataset = records[int(rng.integers(len(records)))]
    (opening,) = dataset.openings(rng.integers(len(dataset), size=1))
    (state := game.start(game.komi, opening.setup).as_batch()).replay_one(opening.moves)
    return first_position(game, records, rng) if state.done[0] else state


def opinion(networks: Sequence[TiedEvaluator], planes: np.ndarray, legal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their [B, A] policy, and the [B, 2 + S * S] other targets of `position`. Chances are averaged as logits."""
    logits, values, leads, _, ownership = map(
        np.array, zip(*(each.all_heads(planes) for each in networks), strict=True)
    )
    policies = torch.tensor(np.where(legal, logits.mean(axis=0), -np.inf)).softmax(dim=1).numpy()
    values = np.tanh(log_odds(values).mean(axis=0) / 2)
    return policies, np.column_stack([values, leads.mean(axis=0), ownership.mean(axis=0)])


def position(planes: np.ndarray, legal: np.ndarray, policy: np.ndarray, targets: np.ndarray) -> Samples:
    """One row of a batch. `targets` is the value, the lead and the ownership, as [2 + S * S]."""
    targets = targets.astype(np.float32)
    return Samples(planes, legal, policy.astype(np.float32), np.zeros_like(legal), targets[0], targets[1], targets[2:])


def stacked(positions: Sequence[Samples]) -> Samples:
    return Samples(*map(np.stack, zip(*positions, strict=True)))


def crowded_position(game: Go, rng: np.random.Generator) -> Samples:
    """Large random groups, judged by playouts, which capture whatever lacks two eyes. It teaches no move."""
    while True:
        (state := game.batch(1)).replay_one(crowded_board(game, rng).moves)
        (owners,) = final_owners(state.stones()[0], 8, first=state.to_play.tolist())  # [playouts, S * S] for Black
        if np.abs(owners.mean(axis=0)).mean() > SETTLED:
            break
    legal, leads = state.legal_mask(), owners.sum(axis=1) - game.komi
    planes = ENCODER.encode(state, legal)
    if rng.random() < 0.5:  # A board that was set up has no last moves.
        planes[:, ENCODER.history] = 0
    targets = np.r_[np.sign(leads).mean(), np.median(leads), owners.mean(axis=0)] * state.signs()
    return position(planes[0], legal[0], np.zeros(game.num_actions), targets)
