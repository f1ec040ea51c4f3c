"""The loops of the batched tree search. They see only arrays, and never call a game.

T trees of up to N nodes share the arrays: node `tree * N + i` is the i-th of its tree, whose root is the
0th. Players alternate, so a value changes its sign at each step up.
"""

import math
from typing import NamedTuple

import numpy as np

from go_rl.common.jit import inlined, kernel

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


@inlined
def _puct_action(forest: Forest, node: int, rule: Rule) -> int:
    """The move with the most value plus optimism: Q + c P sqrt(N) / (1 + n)."""
    priors, children = forest.priors[node], forest.children[node]
    optimism = rule.exploration * math.sqrt(forest.visits[node] + forest.in_flight[node])
    hopeless = min(0, forest.estimates[node, UTILITY] - 0.3)
    best, best_score, new, new_prior = NONE, -math.inf, NONE, np.float32(EXCLUDED)
    for action in range(len(priors)):
        child = children[action]
        if child == NONE:  # Unvisited moves differ only in their priors.
            new, new_prior = action if priors[action] > new_prior else new, max(priors[action], new_prior)
        else:
            count = forest.visits[child] + forest.in_flight[child]
            value = -(forest.totals[child, UTILITY] + forest.in_flight[child]) / count
            # Where there is hope, a sure loss gets no optimism: its visits would drag `unvisited` down with them.
            lost = value < hopeless and forest.visits[child] > 0 and forest.terminal[child]
            score = value if lost else value + optimism * priors[action] / (1 + count)
            if score > best_score:
                best, best_score = action, score
    unvisited = forest.totals[node, UTILITY] / forest.visits[node] - rule.first_play_reduction
    return new if new != NONE and unvisited + optimism * new_prior > best_score else best


@inlined
def _next_round(forest: Forest, tree: int, root: int, rule: Rule) -> tuple[int, int]:
    """Sequential halving goes round its candidates. How many visits has each of them had, and how many are they?"""
    budget, choices = forest.budgets[tree], 0
    for action in range(forest.root_logits.shape[1]):
        choices += forest.root_logits[tree, action] > -math.inf
    candidates = max(1, min(rule.candidates, choices, budget))
    phases, spent, visits = max(1, math.ceil(math.log2(candidates))), forest.visits[root] - 1, 0
    while True:
        rounds = max(1, budget // (phases * candidates))
        if spent < rounds * candidates:
            return visits + spent // candidates, candidates
        spent -= rounds * candidates
        visits += rounds
        candidates = max(min(2, candidates), candidates // 2)


@inlined
def _gumbel_action(forest: Forest, tree: int, root: int, due: int, rule: Rule) -> int:
    """Of the root's moves that have had `due` visits, the best by noise, prior and value."""
    logits, children = forest.root_logits[tree], forest.children[root]
    best, best_score = NONE, -math.inf
    for action in range(len(logits)):
        child = children[action]
        if (0 if child == NONE else forest.visits[child] + forest.in_flight[child]) == due:
            value = 0.0 if child == NONE else -forest.totals[child, UTILITY] / forest.visits[child]
            score = forest.gumbels[tree, action] + logits[action] + rule.value_scale * (50 + due) * value
            if score > best_score:
                best, best_score = action, score
    return best


@inlined
def _back_up(forest: Forest, node: int, in_flight: int) -> None:
    utility, value = forest.estimates[node, UTILITY], forest.estimates[node, VALUE]
    while node != NONE:
        forest.visits[node] += 1
        forest.totals[node, UTILITY] += utility
        forest.totals[node, VALUE] += value
        forest.in_flight[node] -= in_flight
        node, utility, value = forest.parents[node], -utility, -value


@inlined
def _descend(forest: Forest, tree: int, root: int, due: int, rule: Rule) -> tuple[int, int]:
    """A node and its move that has no child yet; or a node that is terminal or in flight, and NONE."""
    node = root
    while forest.visits[node] > 0 and not forest.terminal[node]:
        if node == root and rule.candidates:
            action = _gumbel_action(forest, tree, root, due, rule)
        else:
            action = _puct_action(forest, node, rule)
        if forest.children[node, action] == NONE:
            return node, action
        node = forest.children[node, action]
    return node, NONE


@inlined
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

    Gumbel's rule gives each of a round's candidates one, since their subtrees do not depend on each other.
    Fills int64 [3, room] with each leaf, the node whose state leads to it, and the action that does.
    """
    count, stride = 0, len(forest.visits) // len(forest.sizes)
    for tree in range(len(forest.sizes)):
        root = tree * stride
        if forest.sizes[tree] == 0:
            _add_leaf(forest, root, NONE)
            leaves[0, count], leaves[1, count], leaves[2, count] = root, root, NONE
            forest.sizes[tree] = 1
            count += 1
        due, room, last = 0, leaves_each, forest.budgets[tree]
        if rule.candidates and 0 < forest.visits[root] <= last:
            due, room = _next_round(forest, tree, root, rule)
            last = min(last, forest.visits[root] - 1 + room)
        while forest.in_flight[root] < room and forest.visits[root] + forest.in_flight[root] <= last:
            node, action = _descend(forest, tree, root, due, rule)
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
def back_up(forest: Forest, leaves: np.ndarray, weights: np.ndarray, allowed: np.ndarray) -> None:
    """Give L leaves priors in proportion to positive float32 [L, A] weights, and carry their estimates to the roots."""
    for row, leaf in enumerate(leaves):
        priors, children, total = forest.priors[leaf], forest.children[leaf], np.float32(0)
        for action in range(len(priors)):
            total += weights[row, action] * np.float32(allowed[row, action])
        for action in range(len(priors)):
            children[action], prior = NONE, weights[row, action] / total
            priors[action] = prior if allowed[row, action] else np.float32(EXCLUDED)
        forest.terminal[leaf] = total == 0
        _back_up(forest, leaf, 1)
