"""Which move a simulation takes at the root, and at the nodes below it. These kernels see only arrays."""

import math
from typing import NamedTuple

import numpy as np

from go_rl.common.jit import inlined
from go_rl.search.forest import EXCLUDED, NONE, UTILITY, Forest
from go_rl.search.q_transforms import sigma

# A move that ends the game gets no exploration bonus if its Q is negative and this far below the node's estimate.
_SURE_LOSS_GAP = 0.3


class SelectionConstants(NamedTuple):
    """The part of `SearchConfig` that kernels need."""

    c_puct: float
    first_play_reduction: float
    candidates: int  # for sequential halving; 0 selects by PUCT at the root too
    c_scale: float
    move_noise: float
    value_weighting: float
    own_weight: float
    plain_means: bool  # Do all of a node's visits count alike?


@inlined
def interior_action_selection(forest: Forest, node: int, constants: SelectionConstants) -> int:
    """PUCT, as in AlphaGo Zero (Silver et al., 2017): the move with the highest Q + c_puct * prior * sqrt(N) / (1 + n).

    N counts the node's visits, and n is the move's share of them by weight, so that a doubtful move is searched more.
    An unvisited move's Q is the first-play urgency: the node's mean minus a constant. A leaf that awaits evaluation
    counts as a virtual loss (Chaslot et al., 2008).
    """
    priors, children = forest.priors[node], forest.children[node]
    exploration = constants.c_puct * math.sqrt(forest.visits[node] + forest.in_flight[node])
    visits_per_weight = forest.visits[node] / forest.weights[node]
    sure_loss_below = min(0, forest.estimates[node, UTILITY] - _SURE_LOSS_GAP)
    best, best_score = NONE, -math.inf
    unvisited, unvisited_prior = NONE, np.float32(EXCLUDED)  # the unvisited move with the highest prior
    for action in range(len(priors)):
        child = children[action]
        if child == NONE:
            unvisited = action if priors[action] > unvisited_prior else unvisited
            unvisited_prior = max(priors[action], unvisited_prior)
        else:
            waiting = forest.in_flight[child]
            q = -(forest.totals[child, UTILITY] + waiting) / (forest.visits[child] + waiting)
            visits = forest.weights[child] * visits_per_weight + waiting
            # More visits to a sure loss would lower this node's mean, and with it the first-play urgency.
            is_sure_loss = q < sure_loss_below and forest.visits[child] > 0 and forest.terminal[child]
            score = q if is_sure_loss else q + exploration * priors[action] / (1 + visits)
            if score > best_score:
                best, best_score = action, score
    first_play_urgency = forest.totals[node, UTILITY] / forest.visits[node] - constants.first_play_reduction
    return unvisited if unvisited != NONE and first_play_urgency + exploration * unvisited_prior > best_score else best


@inlined
def root_action_selection(
    forest: Forest, tree: int, root: int, round_visits: int, constants: SelectionConstants
) -> int:
    """PUCT, or else Gumbel (Danihelka et al., 2022): the move with the highest noise + logit + sigma(Q).

    Gumbel considers only the moves with `round_visits` visits, which this round has not visited yet.
    """
    if not constants.candidates:
        return interior_action_selection(forest, root, constants)
    logits, children = forest.root_logits[tree], forest.children[root]
    best, best_score, noise = NONE, -math.inf, constants.move_noise if round_visits else 1.0
    for action in range(len(logits)):
        child = children[action]
        if (0 if child == NONE else forest.visits[child] + forest.in_flight[child]) == round_visits:
            q = 0.0 if child == NONE else -forest.totals[child, UTILITY] / forest.visits[child]
            score = noise * forest.gumbels[tree, action] + logits[action] + sigma(q, round_visits, constants.c_scale)
            if score > best_score:
                best, best_score = action, score
    return best


@inlined
def sequential_halving_round(forest: Forest, tree: int, root: int, constants: SelectionConstants) -> tuple[int, int]:
    """Sequential halving (Karnin et al., 2013): the visits that each candidate has before this round, and their number.

    A round gives each candidate one visit. The budget is shared among phases, and each phase drops the worse half.
    """
    budget, moves = forest.budgets[tree], 0
    for action in range(forest.root_logits.shape[1]):
        moves += forest.root_logits[tree, action] > -math.inf
    candidates = max(1, min(constants.candidates, moves, budget))
    phases, spent, visits = max(1, math.ceil(math.log2(candidates))), forest.visits[root] - 1, 0
    while True:
        rounds = max(1, budget // (phases * candidates))
        if spent < rounds * candidates:
            return visits + spent // candidates, candidates
        spent -= rounds * candidates
        visits += rounds
        candidates = max(min(2, candidates), candidates // 2)
