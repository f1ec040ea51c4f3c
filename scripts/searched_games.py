"""The short games that `learn_from_search.py` learns from. Arrays are for the player to move, unless said.

The few games that a CPU can play have results that are mostly noise. So a game starts from a recorded position, stops
after a few moves, and its targets are the lambda-returns (Sutton, 1988) of its searches. Only a lopsided game is played
to its end, since a lead that is too small can stay so for a hundred moves.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from positions import crowded_position, first_position, log_odds, opinion, position, sharpened, stacked

from go_rl.games import Batch, Go, State
from go_rl.games.base import KOMI_UNIT, PLANE_UNIT
from go_rl.games.go.planes import ENCODER, KOMI
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.search.cache import CachedEvaluator
from go_rl.search.config import TUNED
from go_rl.search.evaluator import Evaluation
from go_rl.search.mcts import BatchedSearch
from go_rl.training.actors.games import lambda_returns
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples

SEARCH = replace(
    TUNED.search_config(8),
    rule="gumbel",
    candidates=4,
    value_scale=0.3,
    move_noise=0.0,
    margin_weight=0.4,
    policy_temperature=1.0,
    prior_temperature=1.05,
)
GAMES_AT_ONCE, POINTS_IN_BATCH, BATCHES_IN_POOL = 16, 14_000, 30
EMPTY_SHARE = 0.03  # of the starts
GO_ON_SHARE, BLUNDER_SHARE = 0.3, 0.2  # of the games that stop early, and of all starts
CROWDED_SHARE, CROWDED_CANDIDATES = 0.005, 6  # The share of the samples is S times as much.
DECIDED = 0.6  # Beyond this value, the search gets a fair komi.
LOPSIDED = 0.6  # a lead, in units of S
# The first network's shares of the targets in a close game. Without them, leads drift towards one colour.
OLD_POLICY_SHARE, OLD_ESTIMATE_SHARE = 0.7, 0.35
SHARPNESS = 1.4  # of the log odds. Strong players keep a lead more often than these short searches do.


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
            batches.append(stacked(positions))
        return batches

    def _misread(self, evaluator: TiedEvaluator) -> Samples:
        """Of a few crowded boards, the one whose certain points the network has most wrong. Most are soon easy."""
        boards = [crowded_position(self.game, self._rng) for _ in range(CROWDED_CANDIDATES)]
        owners = np.stack([each.ownership for each in boards])
        errors = np.abs(evaluator.ownership(np.stack([each.planes for each in boards])) - owners)
        return boards[int(errors.sum(axis=1, where=np.abs(owners) == 1).argmax())]

    def _start(self, slot: int) -> None:
        self._is_whole[slot] = not self._records or self._rng.random() < EMPTY_SHARE
        self._go_on(slot, first_position(self.game, [] if self._is_whole[slot] else self._records, self._rng))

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
        actions, policies, values, leads = search.search(fair, any_komi)
        estimates = np.column_stack([with_more_points(values, surplus, raw), leads + surplus, ownership])
        states.advance(actions)
        for slot, turns in enumerate(self._turns):
            turns.append(Turn(planes[slot], legal[slot], policies[slot], signs[slot], signs[slot] * estimates[slot]))
            is_close = abs(turns[0].estimates[1]) < LOPSIDED * size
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

        old_policies, old_targets = opinion([self._old], planes, legal)
        policies += OLD_POLICY_SHARE * (1 - old_targets[:, :1] ** 2) * (old_policies - policies)
        if is_close:
            targets += OLD_ESTIMATE_SHARE * (old_targets - targets)
        targets[:, 0] = sharpened(targets[:, 0], SHARPNESS)
        return list(map(position, planes, legal, policies, targets))
