"""Boards of large groups, many of them dead, for `learn_from_search.py`. Arrays are for the player to move."""

from collections.abc import Sequence

import numpy as np
import torch

from go_rl.games import Go
from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.games.go.planes import ENCODER
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.training.actors.crowded_board import crowded_board
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples

POINTS_IN_BATCH = 14_000
SETTLED = 0.9  # the mean size of the playouts' ownership, from which they are trusted
REHEARSED_SHARE = 0.43


class DeadGroups:
    """A stream of batches that needs no search. The rest of each holds the `old` network's opinions of the records."""

    def __init__(self, game: Go, old: TiedEvaluator, records: Sequence[Dataset], rng: np.random.Generator) -> None:
        self.game, self._old, self._records, self._rng = game, old, records, rng

    def batches(self, evaluator: TiedEvaluator, count: int) -> list[Samples]:
        rng, size, batches = self._rng, POINTS_IN_BATCH // self.game.size**2, []
        for _ in range(count):
            dataset = self._records[int(rng.integers(len(self._records)))]
            planes, legal, *_ = dataset.samples(rng.integers(len(dataset), size=round(REHEARSED_SHARE * size)))
            rehearsed = list(map(position, planes, legal, *opinion(self._old, planes, legal)))
            batches.append(stacked(rehearsed + [misread(self.game, evaluator, rng) for _ in range(size - len(planes))]))
        return batches


def misread(game: Go, evaluator: TiedEvaluator, rng: np.random.Generator) -> Samples:
    """Of two crowded boards, the one whose certain points the network has more wrong. Most are soon easy."""
    boards = [crowded_position(game, rng) for _ in range(2)]
    both = stacked(boards)
    errors = np.abs(evaluator.ownership(both.planes) - both.ownership)
    return boards[int(errors.sum(axis=1, where=np.abs(both.ownership) == 1).argmax())]


def crowded_position(game: Go, rng: np.random.Generator) -> Samples:
    """Large random groups, judged by playouts, which capture whatever lacks two eyes. It teaches no move."""
    while True:
        state, moves = game.batch(1), crowded_board(game, rng).moves
        state.replay(moves, np.array([0]), np.array([len(moves)]))
        (owners,) = final_owners(state.stones()[0], 8, first=state.to_play.tolist())  # [playouts, S * S] for Black
        if np.abs(owners.mean(axis=0)).mean() > SETTLED:
            break
    legal, leads = state.legal_mask(), owners.sum(axis=1) - game.komi
    planes = ENCODER.encode(state, legal)
    if rng.random() < 0.5:  # A board that was set up has no last moves.
        planes[:, ENCODER.history] = 0
    targets = np.r_[np.sign(leads).mean(), np.median(leads), owners.mean(axis=0)] * state.signs()
    return position(planes[0], legal[0], np.zeros(game.num_actions), targets)


def opinion(evaluator: TiedEvaluator, planes: np.ndarray, legal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A network's own outputs, as [B, A] policies and the [B, 2 + S * S] other targets of `position`."""
    logits, values, leads, _, ownership = evaluator.all_heads(planes)
    policies = torch.tensor(np.where(legal, logits, -np.inf)).softmax(dim=1).numpy()
    return policies, np.column_stack([values, leads, ownership])


def position(planes: np.ndarray, legal: np.ndarray, policy: np.ndarray, targets: np.ndarray) -> Samples:
    """One row of a batch. `targets` is the value, the lead and the ownership, as [2 + S * S]."""
    targets = targets.astype(np.float32)
    return Samples(planes, legal, policy.astype(np.float32), np.zeros_like(legal), targets[0], targets[1], targets[2:])


def stacked(positions: Sequence[Samples]) -> Samples:
    return Samples(*map(np.stack, zip(*positions, strict=True)))
