"""Finding a game's costliest moves. The command and the page both list `costliest(review_moves(record))`."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from go_rl.agents.networks import LoadedNetwork, load_network
from go_rl.agents.neural import MOST_VISITS, PuctAgent, scaled_visits
from go_rl.common.errors import InputError
from go_rl.games import Game, Move, State
from go_rl.games.go.counting.life import judge
from go_rl.games.go.game import count, state_for_search
from go_rl.records.record import Record
from go_rl.search.config import TUNED

LEAST_LOSS = 2.0  # in points; a smaller difference is within the network's error
LEAST_WIN_RATE_LOSS = 0.05  # likewise, for a network that estimates no lead
MOST_LISTED = 10
MOST_ALIKE = 3  # More mistakes with one better move are one oversight, or a misreading, and are listed once.
_VISITS = 100
_LONGER = 4  # times the visits, for the search that confirms a mistake
_TRUSTED_VISITS = 200  # A shorter search often misreads a fight, so the network alone has a say too.
_LONGEST_LINE = 6


class Mistake(NamedTuple):
    number: int  # of the move, from 1
    played: Move
    better: tuple[Move, ...]  # the line that replaces it, starting with the best move
    points_lost: float | None  # for the player who moved, to a tenth; None if the network estimates no lead
    win_rate_lost: float | None = None  # from 0 to 1, in that case only

    @property
    def loss(self) -> float:
        """In points, or else in percentage points of win rate."""
        return self.points_lost or 100 * (self.win_rate_lost or 0)


class _Verdict(NamedTuple):
    standing: float  # the lead of the player to move, or else the win rate
    line: tuple[int, ...]
    priors: dict[int, float]  # by action


class _Reviewer:
    """Judges the moves of one game. An `index` is the number of moves before a state."""

    def __init__(self, game: Game, network: LoadedNetwork, visits: int) -> None:
        self._game, self._network, self._budgets = game, network, (visits, min(_LONGER * visits, MOST_VISITS))
        self._constants = replace(TUNED, margin_weight=1.0) if network.has_lead else TUNED  # A won game's points count.
        self._known: dict[Hashable, _Verdict] = {}

    def mistake(self, index: int, state: State, action: int) -> Mistake | None:
        """The largest losses are often mere errors, so the smaller estimate counts."""
        by_points, loss = self._network.has_lead, math.inf
        least = LEAST_LOSS if by_points else LEAST_WIN_RATE_LOSS
        networks_say = max(0, 1 - self._budgets[-1] / _TRUSTED_VISITS)
        for visits in self._budgets:
            _, line, priors = self._verdict(index, state, visits)
            if networks_say and priors.get(action, 0) > priors[line[0]]:
                return None
            if (loss := min(loss, self._loss(index, state, action, line[0], visits))) < least:
                return None
        if networks_say:
            loss -= networks_say * max(0.0, loss - self._loss(index, state, action, line[0], 0))
        loss = round(loss, 1 if by_points else 3)
        losses = (loss, None) if by_points else (None, loss)
        played = Move(state.to_play, action)
        return Mistake(index + 1, played, _as_moves(state, line), *losses) if loss >= least else None

    def _loss(self, index: int, state: State, action: int, best: int, visits: int) -> float:
        """Both positions have the same player to move and the same search, so much of the network's bias cancels."""
        if action == best:
            return 0.0
        after_played, after_best = (self._verdict(index + 1, state.play(each), visits) for each in (action, best))
        return after_played.standing - after_best.standing

    def _verdict(self, index: int, state: State, visits: int) -> _Verdict:
        by_points = self._network.has_lead
        if (searched := state_for_search(state)).is_terminal:
            lead = searched.score * (1 - 2 * state.to_play)
            return _Verdict(lead if by_points else float(np.sign(lead) + 1) / 2, (), {})
        if (key := (index, state.key, visits)) not in self._known:
            agent = PuctAgent(self._game, self._network, visits, np.random.default_rng(0), constants=self._constants)
            *_, last = agent.analyse(searched, None, visits)
            standing = last.lead if by_points else last.win_rate
            assert standing is not None
            priors = {each.action: each.prior for each in last.candidates}
            self._known[key] = _Verdict(standing, last.candidates[0].line, priors)
        return self._known[key]


def review_moves(
    record: Record,
    first: int = 0,
    visits: int | None = None,
    checkpoint: str = "",
    trust: bool = False,
    device: str = "cpu",
) -> Iterator[Mistake | None]:
    """An item for each move of a game of Go after the `first`: None unless it is a mistake.

    Every search is seeded afresh, so an item does not depend on `first`, and a caller may stop and go on later.
    """
    game = record.as_go()
    network = load_network(checkpoint, game.for_search(), trust, device=device)
    if not network.has_value:
        raise InputError(f"{checkpoint} has only a policy, and a review needs a value")
    mistake = _Reviewer(game, network, visits or scaled_visits(_VISITS, game)).mistake
    for index, (state, action) in enumerate(zip(record.states(game), record.moves[:, 1].tolist(), strict=False)):
        if index < first:
            continue
        is_closing_pass = (record.moves[index:, 1] == game.pass_action).all() and _is_finished(state)
        # A move that only other rules allow is not judged.
        yield None if is_closing_pass or action not in state.legal_actions() else mistake(index, state, action)


def costliest(reviewed: Iterable[Mistake | None]) -> list[Mistake]:
    """The mistakes that are listed, the costliest first."""
    ranked = sorted(filter(None, reviewed), key=lambda each: -each.loss)
    better = [each.better[0].action for each in ranked]
    is_kept = [better.count(action) <= MOST_ALIKE or better.index(action) == rank for rank, action in enumerate(better)]
    return list(compress(ranked, is_kept))[:MOST_LISTED]


def _is_finished(state: State) -> bool:
    """Do most points have a clear owner, with no dead stone that these rules would count as alive?"""
    now = count(state)
    judgement = judge(now.stones)
    is_clear = judgement.ownership.mean(axis=0) * now.area > 0.3
    return bool(is_clear.mean() > 2 / 3 and (now.dead == judgement.dead).all())


def _as_moves(state: State, line: tuple[int, ...]) -> tuple[Move, ...]:
    """The start of a line, up to its first pass."""
    moves = []
    for depth, action in enumerate(line[:_LONGEST_LINE]):
        moves.append(Move((state.to_play + depth) % 2, action))
        if action == state.game.pass_action:
            break
    return tuple(moves)
