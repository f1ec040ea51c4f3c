"""Walking the trees: down to new leaves, and back up with their evaluations. These kernels never call a game."""

import math

import numpy as np

from go_rl.common.jit import inlined, kernel
from go_rl.search.action_selection import (
    SelectionConstants,
    interior_action_selection,
    root_action_selection,
    sequential_halving_round,
)
from go_rl.search.forest import EXCLUDED, LEAD, NONE, UTILITY, VALUE, Forest

_SURENESS = 1.84  # the log-odds that a move is better than the mean, for each unit of utility after one visit


@kernel
def select_leaves(forest: Forest, constants: SelectionConstants, leaves_each: int, selected: np.ndarray) -> int:
    """Add up to `leaves_each` leaves to each unfinished tree, and return how many there are in all.

    Gumbel search instead adds one leaf for each candidate of its current round, since their subtrees are independent.
    The rows of int64 [3, L] `selected` get the leaves, their parents, and the actions from parent to leaf. A new root
    is listed as its own parent.
    """
    count, nodes_each = 0, len(forest.visits) // len(forest.sizes)
    for tree in range(len(forest.sizes)):
        root, first = tree * nodes_each, count
        if forest.sizes[tree] == 0:
            _add_leaf(forest, root, NONE)
            selected[0, count], selected[1, count], selected[2, count] = root, root, NONE
            forest.sizes[tree] = 1
            count += 1
        round_visits, most_leaves, budget = 0, leaves_each, forest.budgets[tree]
        if constants.candidates and 0 < forest.visits[root] <= budget:
            round_visits, most_leaves = sequential_halving_round(forest, tree, root, constants)
            budget = min(budget, forest.visits[root] - 1 + most_leaves)
        while count - first < most_leaves and forest.visits[root] + forest.in_flight[root] <= budget:
            node, action = _descend(forest, tree, root, round_visits, constants)
            if forest.visits[node] == 0:
                break  # This node is still waiting for its own evaluation.
            if forest.terminal[node]:
                _back_up(forest, node, 0, constants)
                continue
            leaf = forest.children[node, action] = root + forest.sizes[tree]
            _add_leaf(forest, leaf, node)
            selected[0, count], selected[1, count], selected[2, count] = leaf, node, action
            forest.sizes[tree] += 1
            count += 1
    return count


@kernel
def expand_and_back_up(
    forest: Forest, constants: SelectionConstants, leaves: np.ndarray, weights: np.ndarray, allowed: np.ndarray
) -> None:
    """Set the priors of L leaves, and back their estimates up to every node above them.

    The priors are positive float32 [L, A] `weights`, normalised over the bool [L, A] `allowed` moves.
    """
    for row, leaf in enumerate(leaves):
        priors, children, total = forest.priors[leaf], forest.children[leaf], np.float32(0)
        for action in range(len(priors)):
            total += weights[row, action] * np.float32(allowed[row, action])
        for action in range(len(priors)):
            children[action], prior = NONE, weights[row, action] / total
            priors[action] = prior if allowed[row, action] else np.float32(EXCLUDED)
        forest.terminal[leaf] = total == 0
        _back_up(forest, leaf, 1, constants)


@inlined
def _descend(forest: Forest, tree: int, root: int, round_visits: int, constants: SelectionConstants) -> tuple[int, int]:
    """Select moves down to an untried one, and return its node and action. A terminal or waiting node gives NONE."""
    node = root
    while forest.visits[node] > 0 and not forest.terminal[node]:
        if node == root:
            action = root_action_selection(forest, tree, root, round_visits, constants)
        else:
            action = interior_action_selection(forest, node, constants)
        if forest.children[node, action] == NONE:
            return node, action
        node = forest.children[node, action]
    return node, NONE


@inlined
def _add_leaf(forest: Forest, node: int, parent: int) -> None:
    """Clear a new node, and add a virtual loss along its path."""
    forest.parents[node] = parent
    forest.visits[node] = forest.in_flight[node] = 0
    forest.totals[node, UTILITY] = forest.totals[node, VALUE] = forest.totals[node, LEAD] = forest.weights[node] = 0
    while node != NONE:
        forest.in_flight[node] += 1
        node = forest.parents[node]


@inlined
def _back_up(forest: Forest, node: int, virtual_losses: int, constants: SelectionConstants) -> None:
    """Count a node's estimate in each node on its path, and remove this many virtual losses from each."""
    utility, value, lead = forest.estimates[node, UTILITY], forest.estimates[node, VALUE], forest.estimates[node, LEAD]
    confidence = forest.confidences[node]
    while node != NONE:
        forest.visits[node] += 1
        forest.weights[node] += confidence
        forest.totals[node, UTILITY] += utility
        forest.totals[node, VALUE] += value
        forest.totals[node, LEAD] += lead
        forest.in_flight[node] -= virtual_losses
        if not constants.plain_means and forest.visits[node] > 1 and not forest.terminal[node]:
            _reweight(forest, node, constants)
        node, utility, value, lead = forest.parents[node], -utility, -value, -lead


@inlined
def _reweight(forest: Forest, node: int, constants: SelectionConstants) -> None:
    """Replace a node's totals by ones in which doubtful evaluations and poorer moves count for less, as in KataGo.

    A plain mean includes the moves that search tried and refuted, which the player would not choose.
    """
    below, mean = forest.weights[node] - forest.confidences[node], 0.0
    for child in forest.children[node]:
        if child != NONE and forest.visits[child] > 0:
            mean -= forest.totals[child, UTILITY] / forest.visits[child] * forest.weights[child] / below
    weights = utility = value = lead = 0.0
    for child in forest.children[node]:
        if child != NONE and forest.visits[child] > 0:
            visits = forest.visits[child]
            # The more visits a move has, the surer it is that its Q is really above or below the mean.
            advantage = (-forest.totals[child, UTILITY] / visits - mean) * _SURENESS * visits**0.25
            weight = forest.weights[child] * (1 + math.exp(-advantage)) ** -constants.value_weighting
            weights += weight
            utility -= weight * forest.totals[child, UTILITY] / visits
            value -= weight * forest.totals[child, VALUE] / visits
            lead -= weight * forest.totals[child, LEAD] / visits
    own = constants.own_weight * forest.confidences[node]
    for column, total in ((UTILITY, utility), (VALUE, value), (LEAD, lead)):
        mixed = (own * forest.estimates[node, column] + below * total / weights) / (own + below)
        forest.totals[node, column] = forest.visits[node] * mixed
