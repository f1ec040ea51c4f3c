"""The short games that `learn_from_search.py` learns from. Arrays are for the player to move, unless said.

The few games that a CPU can play have results that are mostly noise. So a game starts from a recorded position, stops
after a few moves, and its targets are the lambda-returns (Sutton, 1988) of its searches. Every target stays tied to the
opinion of the old network, with which the run began. Otherwise leads drift towards one colour.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from go_rl.arena.openings import random_opening
from go_rl.games import Batch, Go, State
from go_rl.games.base import KOMI_UNIT, PLANE_UNIT
from go_rl.games.go.planes import ENCODER, KOMI
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.search.cache import CachedEvaluator
from go_rl.search.config import TUNED
from go_rl.search.evaluator import Evaluation
from go_rl.search.forest import move_statistics
from go_rl.search.mcts import BatchedSearch
from go_rl.training.actors.crowded_board import crowded_board
from go_rl.training.actors.games import lambda_returns
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples

SEARCH = replace(TUNED.search_config(48), margin_weight=0.35, prior_temperature=1.15)
GAMES_AT_ONCE, POINTS_IN_BATCH, BATCHES_IN_POOL, REUSE = 12, 23_000, 150, 2
EMPTY_SHARE, HANDICAP_SHARE = 0.15, 0.3  # of the starts, and of those on the empty board
GO_ON_SHARE, BLUNDER_SHARE = 0.5, 0.2  # of the games that stop early, and of all starts
LOPSIDED, LOPSIDED_SHARE = 1.3, 0.3  # a lead in units of S, and the share of the starts beyond it that are kept
CROWDED_SHARE = 0.06  # of the samples
DECIDED = 0.6  # Beyond this value, the search gets a fair komi.
DECAY, OLD_SHARE = 0.8, 0.3  # of the lambda-returns, and the old network's share beside them
TILT = 9.0  # the logits that a move gains for each unit of utility
SHARPNESS = 1.08  # of the log odds. A search's mean lies nearer to an even game than the network's own value.


def log_odds(values: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(values.astype(np.float64).clip(-1 + 1e-7, 1 - 1e-7))


def with_more_points(values: np.ndarray, points: np.ndarray, raw: Evaluation) -> np.ndarray:
    """The [B] values that these would be with [B] more points, by the spreads of the `raw` evaluation."""
    spreads = (np.abs(raw.leads) + 1e-6) / (np.abs(log_odds(raw.values)) + 1e-6)
    return np.tanh((log_odds(values) + points / spreads) / 2)


def tilted(policies: np.ndarray, visits: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Policies that lean towards the moves with a higher Q, the more so the more visits confirm it. All are [B, A].

    Unlike a short search's shares of visits, this keeps what the policy knows of the moves that were not tried.
    """
    weights = policies * (visits > 0) + 1e-9 * visits
    advantages = q - (weights * q).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    improved = policies * np.exp(TILT * advantages * visits / (visits + 2))
    return improved / improved.sum(axis=1, keepdims=True)


def positions(planes: np.ndarray, legal: np.ndarray, policies: np.ndarray, targets: np.ndarray) -> list[Samples]:
    """Single rows of a batch. `targets` holds the value, the lead and the ownership, as [B, 2 + S * S]."""
    policies, targets = policies.astype(np.float32), targets.astype(np.float32)
    return list(map(Samples, planes, legal, policies, np.zeros_like(legal), *targets.T[:2], targets[:, 2:]))


class AnyKomi:
    """An encoder and an evaluator for one search. The trunk always sees the usual komi, as in the samples.

    It would otherwise see White's komi as Black's whenever the fair one is negative, and never learn those positions.
    """

    def __init__(self, evaluator: TiedEvaluator) -> None:
        self._cache = CachedEvaluator(evaluator, 8000, ignored=ENCODER.history)

    def encode(self, states: Batch, legal: np.ndarray) -> np.ndarray:
        planes, (*_, komi) = ENCODER.encode(states, legal), states.arrays
        planes[:, KOMI] = -states.signs()[:, None, None] * round(Go.komi * PLANE_UNIT / KOMI_UNIT)
        self._points = (Go.komi - komi) * states.signs()
        return planes

    def __call__(self, planes: np.ndarray) -> Evaluation:
        raw = self._cache(planes)
        return raw._replace(values=with_more_points(raw.values, self._points, raw), leads=raw.leads + self._points)


class Turn(NamedTuple):
    planes: np.ndarray  # [P, S, S]
    legal: np.ndarray  # bool [A]
    visits: np.ndarray  # [A]
    q: np.ndarray  # [A]
    sign: int  # 1 if Black is to move
    estimates: np.ndarray  # [2 + S * S] for Black: the searched value and lead, and the network's ownership


class SearchedGames:
    """A stream of batches for one board. Each of the `records` gives an equal share of the starts."""

    def __init__(self, game: Go, old: TiedEvaluator, records: Sequence[Dataset], rng: np.random.Generator) -> None:
        self.game, self._old, self._records, self._rng = game, old, records, rng
        self._states: Batch = game.batch(GAMES_AT_ONCE)
        self._turns: list[list[Turn]] = [[] for _ in range(GAMES_AT_ONCE)]
        self._pool: list[Samples] = []  # single positions, from which a batch takes many games'
        for slot in range(GAMES_AT_ONCE):
            self._start(slot, self._first_position())

    def batches(self, evaluator: TiedEvaluator, count: int) -> list[Samples]:
        rng, size = self._rng, POINTS_IN_BATCH // self.game.size**2
        any_komi, crowded = AnyKomi(evaluator), max(1, round(CROWDED_SHARE * size))
        search = BatchedSearch(self.game, GAMES_AT_ONCE, SEARCH, rng, replace(ENCODER, encode=any_komi.encode))
        batches = []
        for _ in range(count):
            while len(self._pool) < BATCHES_IN_POOL * size:
                self._move(evaluator, search, any_komi)
            rows = [self._pool.pop(rng.integers(len(self._pool))) for _ in range(size - crowded)]
            batches.append(Samples(*map(np.stack, zip(*rows, *self._crowded(crowded), strict=True))))
        return batches

    def _old_opinion(self, planes: np.ndarray, legal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The [B, A] policies, and the [B, 2 + S * S] other targets."""
        logits, values, leads, _, ownership = self._old.all_heads(planes)
        policies = torch.tensor(np.where(legal, logits, -np.inf)).softmax(dim=1).numpy()
        return policies, np.column_stack([values, leads, ownership])

    def _crowded(self, count: int) -> list[Samples]:
        """Games seldom show a large dead group, so these keep what the old network knows of them, and teach no move."""
        states = self.game.batch(count)
        for row in range(count):
            (state := self.game.batch(1)).replay_one(crowded_board(self.game, self._rng).moves)
            states.put([row], state)
        planes = ENCODER.encode(states, legal := states.legal_mask())
        planes[::2, ENCODER.history] = 0  # A board that was set up has no last moves.
        return positions(planes, legal, np.zeros(legal.shape), self._old_opinion(planes, legal)[1])

    def _first_position(self) -> Batch:
        game, rng = self.game, self._rng
        if not self._records or rng.random() < EMPTY_SHARE:
            stones = int(rng.integers(2, 7)) if rng.random() < HANDICAP_SHARE else 0
            return random_opening(game.initial_state(stones), int(rng.integers(5)), rng).as_batch()
        dataset = self._records[int(rng.integers(len(self._records)))]
        (opening,) = dataset.openings(rng.integers(len(dataset), size=1))
        (state := game.start(game.komi, opening.setup).as_batch()).replay_one(opening.moves)
        return state

    def _start(self, slot: int, state: Batch) -> None:
        """From `state`, unless it has too little to teach. A review has to judge the positions after bad moves too."""
        (lead,) = self._old(ENCODER.encode(state, state.legal_mask())).leads
        if state.done[0] or (abs(lead) > LOPSIDED * self.game.size and self._rng.random() > LOPSIDED_SHARE):
            return self._start(slot, self._first_position())
        if self._rng.random() < BLUNDER_SHARE and (points := State(state).legal_actions()[:-1]):
            state.advance(self._rng.choice(points, 1))
        self._states.put([slot], state)

    def _move(self, evaluator: TiedEvaluator, search: BatchedSearch, any_komi: AnyKomi) -> None:
        states, slots = self._states, np.arange(GAMES_AT_ONCE)
        legal, signs = states.legal_mask(), states.signs()
        planes = ENCODER.encode(states, legal)
        *heads, ownership = evaluator.all_heads(planes)
        raw, fair = Evaluation(*heads), states.take(slots)
        (*_, komi), surplus = fair.arrays, np.where(np.abs(raw.values) > DECIDED, raw.leads.round(), 0)
        komi += surplus * signs  # Otherwise the leader would give points away, and the lead would look too small.
        actions, _, values, leads = search.search(fair, any_komi)
        visits, q = move_statistics(search.forest, slots * (SEARCH.simulations + 1))
        estimates = signs[:, None] * np.column_stack(
            [with_more_points(values, surplus, raw), leads + surplus, ownership]
        )
        states.advance(actions)
        for slot, turn in enumerate(map(Turn, planes, legal, visits, q, signs, estimates)):
            (turns := self._turns[slot]).append(turn)
            if states.done[slot] or len(turns) >= 1.6 * self.game.size:
                state = states.take([slot])
                self._pool += self._positions(turns, state) * REUSE
                turns.clear()
                self._start(slot, state if self._rng.random() < GO_ON_SHARE else self._first_position())

    def _positions(self, turns: list[Turn], last: Batch) -> list[Samples]:
        planes, legal, visits, q, signs, estimates = map(np.array, zip(*turns, strict=True))
        if last.done[0]:
            estimates = np.vstack([estimates, np.r_[np.sign(last.scores()), last.scores(), last.ownership()[0]]])
        targets = lambda_returns(list(estimates), DECAY)[: len(turns)] * signs[:, None]
        old_policies, old_targets = self._old_opinion(planes, legal)
        targets += OLD_SHARE * (old_targets - targets)
        targets[:, 0] = np.tanh(SHARPNESS * log_odds(targets[:, 0]) / 2)
        return positions(planes, legal, tilted(old_policies, visits, q), targets)
