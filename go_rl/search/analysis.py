"""What a tree search has found so far, in terms that a person can read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from go_rl.games import Go, State
from go_rl.games.drawing import draw_board, player_name, side_by_side
from go_rl.search import tree_kernels as kernels
from go_rl.search.tree import ONLY_TREE, TreeSearch


class Candidate(NamedTuple):
    """A move, judged for the player who would make it."""

    action: int
    prior: float  # the network's probability, before any search
    visits: int
    win_rate: float | None  # from 0 to 1, a draw counting half; None without a visit
    lead: float | None  # the expected final lead, in points of Go; None without a visit
    line: tuple[int, ...]  # the expected moves, starting with this one


@dataclass(frozen=True, eq=False)
class Analysis:
    """Everything is for the player to move in `state`."""

    state: State
    candidates: list[Candidate]  # the move to play, and then the others by visits and prior
    visits: int
    win_rate: float  # that of the move to play; before any visit, the network's own
    lead: float
    ownership: np.ndarray  # float [S, S], laid out as `state.board`: from 1, surely this player's at the end, to -1

    def __repr__(self) -> str:
        name, move = player_name(self.state, self.state.to_play), self.state.game.vertex(self.candidates[0].action)
        return f"{name} plays {move}, with a win rate of {self.win_rate:.0%}"

    def _repr_svg_(self) -> str:
        """The moves' shares of the visits, or without any their priors; and in Go, ownership beside them."""
        state, policy = self.state, np.zeros(self.state.game.num_actions)
        for each in self.candidates:
            policy[each.action] = each.visits / self.visits if self.visits else each.prior
        moves = draw_board(state, caption=repr(self), policy=policy)
        if not isinstance(state.game, Go):
            return moves
        leader = player_name(state, state.to_play if self.lead > 0 else 1 - state.to_play)
        caption = f"Expected owners: {leader} leads by {abs(self.lead):.1f}"
        owners = draw_board(state, caption=caption, ownership=self.ownership * (1 - 2 * state.to_play))
        return side_by_side(moves, owners)


def read_tree(search: TreeSearch, state: State, ownership: np.ndarray) -> Analysis:
    """A snapshot of a search with one tree, whose root has been evaluated."""
    forest, config = search.forest, search.config

    def outlook(node: int, sign: int) -> tuple[float, float]:
        utility, value = sign * forest.totals[node] / forest.visits[node]
        margin = np.clip(value + (utility - value) / config.margin_weight, -0.9999, 0.9999)
        return float(value + 1) / 2, float(np.arctanh(margin)) * 1.5 * state.game.size  # This undoes `outcome`.

    priors = np.maximum(forest.priors[0], 0) ** config.prior_temperature  # as they were before the root flattened them
    priors /= priors.sum()
    candidates = []
    for action in np.flatnonzero(forest.priors[0] != kernels.EXCLUDED).tolist():
        prior, child = float(priors[action]), forest.children[0, action]
        if child == kernels.NONE:
            candidates.append(Candidate(action, prior, 0, None, None, (action,)))
        else:
            line = (action, *_expected_line(forest, child))
            candidates.append(Candidate(action, prior, int(forest.visits[child]), *outlook(child, -1), line))

    chosen = search.conclude(ONLY_TREE).actions[0]
    candidates.sort(key=lambda each: (each.action == chosen, each.visits, each.prior), reverse=True)
    child = forest.children[0, chosen]
    win_rate, lead = outlook(0, 1) if child == kernels.NONE else outlook(child, -1)
    return Analysis(state, candidates, int(forest.visits[0]) - 1, win_rate, lead, ownership)


def _expected_line(forest: kernels.Forest, node: int) -> list[int]:
    """The most visited move at each step down."""
    line = []
    while (tried := np.flatnonzero(forest.children[node] != kernels.NONE)).size:
        line.append(int(tried[forest.visits[forest.children[node, tried]].argmax()]))
        node = forest.children[node, line[-1]]
    return line
