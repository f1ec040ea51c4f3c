"""What a tree search has found so far, in terms that a person can read.

A figure is None if the network has no head for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from go_rl.games import State
from go_rl.games.drawing import side_by_side
from go_rl.search.forest import EXCLUDED, NONE, Forest, mean_lead, mean_value
from go_rl.search.single_tree import SingleTreeSearch


class Candidate(NamedTuple):
    """A move, judged for the player who would make it."""

    action: int
    prior: float  # the network's probability, before any search
    visits: int
    win_rate: float | None  # from 0 to 1, a draw counting half; None without a visit
    lead: float | None  # in points of Go, komi included; None without a visit
    line: tuple[int, ...]  # the principal variation, starting with this move


@dataclass(frozen=True, eq=False)
class Analysis:
    """Everything is for the player to move in `state`."""

    state: State
    candidates: list[Candidate]  # the move to play, and then the others by visits and prior
    visits: int
    win_rate: float | None  # that of the move to play; before any visit, the network's own
    lead: float | None
    ownership: np.ndarray | None  # float [S, S], laid out as `state.board`: from 1, surely this player's, to -1
    line_visits: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # by action, along each visited line

    def __repr__(self) -> str:
        game = self.state.game
        name, move = game.appearance.players[self.state.to_play], game.vertex(self.candidates[0].action)
        return f"{name} plays {move}" + ("" if self.win_rate is None else f", with a win rate of {self.win_rate:.0%}")

    def _repr_svg_(self) -> str:
        """Each move's share of the visits, or its prior before any visit. In Go, ownership is drawn beside that."""
        state, policy = self.state, np.zeros(self.state.game.num_actions)
        for each in self.candidates:
            policy[each.action] = each.visits / self.visits if self.visits else each.prior
        moves = state.diagram().svg(repr(self), policy=policy)
        if not state.game.scores_points or self.ownership is None:
            return moves
        caption = "Expected owners"
        if self.lead is not None:
            leader = state.game.appearance.players[state.to_play if self.lead > 0 else 1 - state.to_play]
            caption += f": {leader} leads by {abs(self.lead):.1f}"
        owners = state.diagram().svg(caption, ownership=self.ownership * (1 - 2 * state.to_play))
        return side_by_side(moves, owners)


def analysis_of(
    search: SingleTreeSearch, ownership: np.ndarray | None = None, has_value: bool = True, has_lead: bool = True
) -> Analysis:
    """A snapshot of a search whose root has been evaluated."""
    forest, config, state = search.forest, search.config, search.state

    def win_rate_and_lead(node: int, sign: int) -> tuple[float | None, float | None]:
        win_rate, lead = float(sign * mean_value(forest, node) + 1) / 2, float(sign * mean_lead(forest, node))
        return win_rate if has_value else None, lead if has_lead else None

    temperature = config.policy_temperature * config.prior_temperature  # The network's own priors have neither.
    priors = (np.maximum(forest.priors[0], 0, dtype=float) / max(forest.priors[0])) ** temperature
    priors /= priors.sum()
    candidates, line_visits = [], {}
    for action in np.flatnonzero(forest.priors[0] != EXCLUDED).tolist():
        prior, child = float(priors[action]), forest.children[0, action]
        if child == NONE:
            candidates.append(Candidate(action, prior, 0, None, None, (action,)))
        else:
            line, visits = zip(*_principal_variation(forest, action), strict=True)
            candidates.append(Candidate(action, prior, visits[0], *win_rate_and_lead(child, -1), line))
            line_visits[action] = visits

    chosen, _ = search.best_move()
    candidates.sort(key=lambda each: (each.action == chosen, each.visits, each.prior), reverse=True)
    child = forest.children[0, chosen]
    win_rate, lead = win_rate_and_lead(0, 1) if child == NONE else win_rate_and_lead(child, -1)
    return Analysis(state, candidates, search.visits - 1, win_rate, lead, ownership, line_visits)


def _principal_variation(forest: Forest, action: int) -> list[tuple[int, int]]:
    """A move of the root, and then the most visited move at each step down, each with its visits."""
    node = forest.children[0, action]
    line = [(action, int(forest.visits[node]))]
    while (tried := np.flatnonzero(forest.children[node] != NONE)).size:
        action = int(tried[forest.visits[forest.children[node, tried]].argmax()])
        node = forest.children[node, action]
        line.append((action, int(forest.visits[node])))
    return line
