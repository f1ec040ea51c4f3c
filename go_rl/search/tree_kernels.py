"""The loops of the batched tree search. They see only arrays, and never call a game.

T trees of up to N nodes share the arrays: node `tree * N + i` is the i-th of its tree, whose root is the
0th. Players alternate, so a value changes its sign at each step up.
"""

import math
from typing import NamedTuple

import numpy as np

from go_rl.common.jit import kernel

NONE = -1  # no node, or no action
EXCLUDED = -1.0  # the prior of a move that is not searched
UTILITY, VALUE = 0, 1  # Search maximises utility, which also counts the margin, and reports value.


class Forest(NamedTuple):
    priors: np.ndarray  # float32 [T * N, A]
    children: np.ndarray  # int32 [T * N, A]
    parents: np.ndarray  # int32 [T * N]
    visits: np.ndarray  # int32 [T * N], counting the node's own evaluation
    totals: np.ndarray  # float64 [T * N, 2]: those visits' UTILITY and VALUE, for the player to move there
    estimates: np.ndarray  # float64 [T * N, 2]: the node's own evaluation, likewise
    in_flight: np.ndarray  # int32 [T * N]: leaves below that await evaluation, each a virtual loss
    terminal: np.ndarray  # bool [T * N]
    sizes: np.ndarray  # int64 [T]: nodes in use
    budgets: np.ndarray  # int64 [T]: simulations wanted
    root_logits: np.ndarray  # float32 [T, A]: log priors, minus infinity where excluded
    gumbels: np.ndarray  # float32 [T, A]


class Rule(NamedTuple):
    """The numbers of `SearchConfig` that selection needs. No candidates means PUCT at the root too."""

    exploration: float
    first_play_reduction: float
    candidates: int
    value_scale: float


@kernel
def _puct_action(forest: Forest, node: int, rule: Rule) -> int:
    """The move with the most value plus optimism: Q + c P sqrt(N) / (1 + n)."""
    priors, children = forest.priors[node], forest.children[node]
    optimism = rule.exploration * math.sqrt(forest.visits[node] + forest.in_flight[node])
    unvisited = forest.totals[node, UTILITY] / forest.visits[node] - rule.first_play_reduction
    hopeless = min(0, forest.estimates[node, UTILITY] - 0.3)
    best, best_score = NONE, -math.inf
    for action in range(len(priors)):
        child = children[action]
        if priors[action] == EXCLUDED:
            continue
        if child == NONE:
            score = unvisited + optimism * priors[action]
        else:
            count = forest.visits[child] + forest.in_flight[child]
            value = -(forest.totals[child, UTILITY] + forest.in_flight[child]) / count
            # Where there is hope, a sure loss gets no optimism: its visits would drag `unvisited` down with them.
            lost = value < hopeless and forest.visits[child] > 0 and forest.terminal[child]
            score = value if lost else value + optimism * priors[action] / (1 + count)
        if score > best_score:
            best, best_score = action, score
    return best


@kernel
def _halving_visits(simulation: int, candidates: int, budget: int) -> int:
    """Sequential halving: how many visits the move that gets this simulation has had before."""
    rounds = max(1, math.ceil(math.log2(candidates)))
    visits = 0
    while True:
        each = max(1, budget // (rounds * candidates))
        if simulation < each * candidates:
            return visits + simulation // candidates
        simulation -= each * candidates
        visits += each
        candidates = max(min(2, candidates), candidates // 2)


@kernel
def _gumbel_action(forest: Forest, tree: int, root: int, rule: Rule) -> int:
    """Of the root's moves that are due a visit, the best by noise, prior and value."""
    logits, children = forest.root_logits[tree], forest.children[root]
    choices = most = 0
    for action in range(len(logits)):
        choices += logits[action] > -math.inf
        if children[action] != NONE:
            most = max(most, forest.visits[children[action]])
    budget = forest.budgets[tree]
    due = _halving_visits(
        forest.visits[root] + forest.in_flight[root] - 1, min(rule.candidates, choices, budget), budget
    )
    best, best_score = NONE, -math.inf
    for action in range(len(logits)):
        child = children[action]
        if (0 if child == NONE else forest.visits[child] + forest.in_flight[child]) == due:
            value = 0.0 if child == NONE else -forest.totals[child, UTILITY] / max(1, forest.visits[child])
            score = forest.gumbels[tree, action] + logits[action] + rule.value_scale * (50 + most) * value
            if score > best_score:
                best, best_score = action, score
    return best


@kernel
def _back_up(forest: Forest, node: int, in_flight: int) -> None:
    utility, value = forest.estimates[node, UTILITY], forest.estimates[node, VALUE]
    while node != NONE:
        forest.visits[node] += 1
        forest.totals[node, UTILITY] += utility
        forest.totals[node, VALUE] += value
        forest.in_flight[node] -= in_flight
        node, utility, value = forest.parents[node], -utility, -value


@kernel
def _descend(forest: Forest, tree: int, root: int, rule: Rule) -> tuple[int, int]:
    """A node and its move that has no child yet; or a node that is terminal or in flight, and NONE."""
    node = root
    while forest.visits[node] > 0 and not forest.terminal[node]:
        if node == root and rule.candidates:
            action = _gumbel_action(forest, tree, root, rule)
        else:
            action = _puct_action(forest, node, rule)
        if forest.children[node, action] == NONE:
            return node, action
        node = forest.children[node, action]
    return node, NONE


@kernel
def _add_leaf(forest: Forest, node: int, parent: int) -> None:
    forest.parents[node] = parent
    forest.visits[node] = forest.in_flight[node] = 0
    forest.totals[node, UTILITY] = forest.totals[node, VALUE] = 0
    while node != NONE:
        forest.in_flight[node] += 1
        node = forest.parents[node]


@kernel
def select(forest: Forest, rule: Rule, leaves_each: int, leaves: np.ndarray) -> int:
    """Add up to `leaves_each` leaves to each unfinished tree, and return how many there are in all.

    Fills int64 [3, T * leaves_each] with each leaf, the node whose state leads to it, and the action that does.
    """
    count, stride = 0, len(forest.visits) // len(forest.sizes)
    for tree in range(len(forest.sizes)):
        root = tree * stride
        if forest.sizes[tree] == 0:
            _add_leaf(forest, root, NONE)
            leaves[0, count], leaves[1, count], leaves[2, count] = root, root, NONE
            forest.sizes[tree] = 1
            count += 1
        while (
            forest.in_flight[root] < leaves_each
            and forest.visits[root] + forest.in_flight[root] <= forest.budgets[tree]
        ):
            node, action = _descend(forest, tree, root, rule)
            if forest.visits[node] == 0:
                break  # Its evaluation must come first.
            if forest.terminal[node]:
                _back_up(forest, node, 0)
                continue
            leaf = forest.children[node, action] = root + forest.sizes[tree]
            _add_leaf(forest, leaf, node)
            leaves[0, count], leaves[1, count], leaves[2, count] = leaf, node, action
            forest.sizes[tree] += 1
            count += 1
    return count


@kernel
def number_subtree(parents: np.ndarray, top: int, places: np.ndarray) -> None:
    """In int32 [nodes in use], which starts as NONE, number `top` and all below it. A parent precedes its children."""
    places[top], count = 0, 1
    for node in range(top + 1, len(places)):
        if places[parents[node]] != NONE:
            places[node] = count
            count += 1


@kernel
def back_up(forest: Forest, leaves: np.ndarray, logits: np.ndarray, allowed: np.ndarray) -> None:
    """Give L leaves priors from float32 [L, A] logits, and carry their estimates to the roots."""
    for row, leaf in enumerate(leaves):
        priors, highest, total = forest.priors[leaf], -math.inf, 0.0
        for action in range(len(priors)):
            if allowed[row, action]:
                highest = max(highest, logits[row, action])
        for action in range(len(priors)):
            forest.children[leaf, action] = NONE
            priors[action] = math.exp(max(logits[row, action] - highest, -30)) if allowed[row, action] else 0
            total += priors[action]
        for action in range(len(priors)):
            priors[action] = priors[action] / total if allowed[row, action] else EXCLUDED
        forest.terminal[leaf] = total == 0
        _back_up(forest, leaf, 1)
