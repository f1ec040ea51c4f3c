"""The short games that `learn_from_search.py` learns from. Arrays are for the player to move, unless said.

The few games that a CPU can play have results that are mostly noise. So a game starts from a recorded position, stops
after a few moves, and its targets are the lambda-returns (Sutton, 1988) of its searches. Only a lopsided game is played
to its end, since a lead that is too small can stay so for a hundred moves.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from go_rl.arena.openings import random_opening
from go_rl.games import Batch, Go, State
from go_rl.games.base import KOMI_UNIT, PLANE_UNIT
from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.games.go.planes import ENCODER, KOMI
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.search.cache import CachedEvaluator
from go_rl.search.config import TUNED
from go_rl.search.evaluator import Evaluation
from go_rl.search.mcts import BatchedSearch
from go_rl.training.actors.crowded_board import crowded_board
from go_rl.training.actors.games import lambda_returns
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples

VISITS, LOPSIDED_VISITS = 32, 6
SEARCH = replace(TUNED.search_config(VISITS), margin_weight=0.3)
GAMES_AT_ONCE, POINTS_IN_BATCH, BATCHES_IN_POOL = 16, 14_000, 30
EMPTY_SHARE, HANDICAP_SHARE = 0.03, 0.3  # of the starts, and of those on the empty board
GO_ON_SHARE, BLUNDER_SHARE = 0.3, 0.2  # of the games that stop early, and of all starts
CROWDED_SHARE, CROWDED_CANDIDATES = 0.006, 3  # The share of the samples is S times as much.
DECIDED = 0.6  # Beyond this value, the search gets a fair komi.
LOPSIDED = 0.6  # a lead, in units of S
SETTLED = 0.9  # the mean size of the playouts' ownership, from which they are trusted
OLD_SHARE = 0.35  # the first network's, of the estimates in a close game. Without it, leads drift towards one colour.
OLD_VISITS = 12  # Its policy counts like a search of so many, for the moves that no search tried.
SHARPNESS = 1.6  # of the log odds. Strong players keep a lead more often than these short searches do.


def log_odds(values: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh(values.astype(np.float64).clip(-1 + 1e-7, 1 - 1e-7))


def with_more_points(values: np.ndarray, points: np.ndarray, raw: Evaluation) -> np.ndarray:
    """The [B] values that these would be with [B] more points, by the spreads of the `raw` evaluation."""
    spreads = (np.abs(raw.leads) + 1e-6) / (np.abs(log_odds(raw.values)) + 1e-6)
    return np.tanh((log_odds(values) + points / spreads) / 2)


class AnyKomi:
    """An encoder and an evaluator for one search. The trunk always sees the usual komi, as in the samples.

    It would otherwise see White's komi as Black's whenever the fair one is negative, and never learn those positions.
    """

    def __init__(self, evaluator: TiedEvaluator) -> None:
        self._cache = CachedEvaluator(evaluator, 4000, ignored=ENCODER.history)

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
    policy: np.ndarray  # [A]
    sign: int  # 1 if Black is to move
    estimates: np.ndarray  # [2 + S * S] for Black: the searched value and lead, and the network's ownership


class SearchedGames:
    """A stream of batches for one board. Each of the `records` gives an equal share of the starts."""

    def __init__(self, game: Go, old: TiedEvaluator, records: Sequence[Dataset], rng: np.random.Generator) -> None:
        self.game, self._old, self._records, self._rng = game, old, records, rng
        self._states: Batch = game.batch(GAMES_AT_ONCE)
        self._turns: list[list[Turn]] = [[] for _ in range(GAMES_AT_ONCE)]
        self._is_whole = np.zeros(GAMES_AT_ONCE, np.bool_)  # A game from the empty board goes on in several parts.
        self._is_close = np.zeros(GAMES_AT_ONCE, np.bool_)  # at the start of this part
        self._pool: list[Samples] = []  # single positions, from which a batch takes many games'
        for slot in range(GAMES_AT_ONCE):
            self._start(slot)

    def batches(self, evaluator: TiedEvaluator, count: int) -> list[Samples]:
        rng, size, batches = self._rng, POINTS_IN_BATCH // self.game.size**2, []
        any_komi = AnyKomi(evaluator)
        search = BatchedSearch(self.game, GAMES_AT_ONCE, SEARCH, rng, replace(ENCODER, encode=any_komi.encode))
        for _ in range(count):
            while len(self._pool) < BATCHES_IN_POOL * size:
                self._move(evaluator, search, any_komi)
            positions = [
                self._misread(evaluator) if is_crowded else self._pool.pop(rng.integers(len(self._pool)))
                for is_crowded in rng.random(size) < CROWDED_SHARE * self.game.size
            ]
            batches.append(Samples(*map(np.stack, zip(*positions, strict=True))))
        return batches

    def _misread(self, evaluator: TiedEvaluator) -> Samples:
        """Of a few crowded boards, the one whose certain points the network has most wrong. Most are soon easy."""
        boards = [crowded_position(self.game, self._rng) for _ in range(CROWDED_CANDIDATES)]
        owners = np.stack([each.ownership for each in boards])
        errors = np.abs(evaluator.ownership(np.stack([each.planes for each in boards])) - owners)
        return boards[int(errors.sum(axis=1, where=np.abs(owners) == 1).argmax())]

    def _start(self, slot: int) -> None:
        game, rng = self.game, self._rng
        self._is_whole[slot] = not self._records or rng.random() < EMPTY_SHARE
        if self._is_whole[slot]:
            stones = int(rng.integers(2, 7)) if rng.random() < HANDICAP_SHARE else 0
            state = random_opening(game.initial_state(stones), int(rng.integers(5)), rng).as_batch()
        else:
            dataset = self._records[int(rng.integers(len(self._records)))]
            (opening,) = dataset.openings(rng.integers(len(dataset), size=1))
            state = game.start(game.komi, opening.setup).as_batch()
            state.replay_one(opening.moves)
        self._go_on(slot, state)

    def _go_on(self, slot: int, state: Batch) -> None:
        """A review has to judge the positions after bad moves too."""
        if state.done[0]:
            return self._start(slot)
        if self._rng.random() < BLUNDER_SHARE and (points := State(state).legal_actions()[:-1]):
            state.advance(self._rng.choice(points, 1))
        self._states.put([slot], state)

    def _move(self, evaluator: TiedEvaluator, search: BatchedSearch, any_komi: AnyKomi) -> None:
        states, size = self._states, self.game.size
        legal, signs = states.legal_mask(), states.signs()
        planes = ENCODER.encode(states, legal)
        *heads, ownership = evaluator.all_heads(planes)
        raw, fair = Evaluation(*heads), states.take(np.arange(GAMES_AT_ONCE))
        (*_, komi), surplus = fair.arrays, np.where(np.abs(raw.values) > DECIDED, raw.leads.round(), 0)
        komi += surplus * signs  # Otherwise the leader would give points away, and the lead would look too small.
        is_new = [not turns for turns in self._turns]
        self._is_close[is_new] = np.abs(raw.leads[is_new]) < LOPSIDED * size
        actions, policies, values, leads = search.search(
            fair, any_komi, np.where(self._is_close, VISITS, LOPSIDED_VISITS)
        )
        estimates = np.column_stack([with_more_points(values, surplus, raw), leads + surplus, ownership])
        states.advance(actions)
        for slot, turns in enumerate(self._turns):
            turns.append(Turn(planes[slot], legal[slot], policies[slot], signs[slot], signs[slot] * estimates[slot]))
            is_close = bool(self._is_close[slot])
            if states.done[slot] or len(turns) >= (size + 2 if is_close else 1.5 * size**2):
                state = states.take([slot])
                self._pool += self._positions(turns, state, is_close)
                turns.clear()
                if is_close and (self._is_whole[slot] or self._rng.random() < GO_ON_SHARE):
                    self._go_on(slot, state)
                else:
                    self._start(slot)

    def _positions(self, turns: list[Turn], last: Batch, is_close: bool) -> list[Samples]:
        """Of at most S + 2 of the turns, or the network would learn one game's luck."""
        size = self.game.size
        planes, legal, policies, signs, estimates = map(np.array, zip(*turns, strict=True))
        if last.done[0]:
            estimates = np.vstack([estimates, np.r_[np.sign(last.scores()), last.scores(), last.ownership()[0]]])
        returns = lambda_returns(list(estimates), 1 - (2.5 / size if is_close else 60 / size**3))
        kept = self._rng.permutation(len(turns))[: size + 2]
        planes, legal, policies, targets = planes[kept], legal[kept], policies[kept], returns[kept] * signs[kept, None]

        logits, values, leads, _, ownership = self._old.all_heads(planes)
        priors = torch.tensor(np.where(legal, logits, -np.inf)).softmax(dim=1).numpy()
        policies += OLD_VISITS / (OLD_VISITS + (VISITS if is_close else LOPSIDED_VISITS)) * (priors - policies)
        targets[:, 0] = np.tanh(SHARPNESS * log_odds(targets[:, 0]) / 2)
        if is_close:
            targets += OLD_SHARE * (np.column_stack([values, leads, ownership]) - targets)
        return list(map(position, planes, legal, policies, targets))


def position(planes: np.ndarray, legal: np.ndarray, policy: np.ndarray, targets: np.ndarray) -> Samples:
    """One row of a batch. `targets` is the value, the lead and the ownership, as [2 + S * S]."""
    targets = targets.astype(np.float32)
    return Samples(planes, legal, policy.astype(np.float32), np.zeros_like(legal), targets[0], targets[1], targets[2:])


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
