"""The arrays that hold T search trees of up to N nodes each.

Node `tree * N + i` is node i of its tree, and node 0 of a tree is its root. A parent always precedes its children.
A node's statistics are for the player to move there. Players alternate, so they change sign from child to parent.
"""

from typing import NamedTuple

import numpy as np

NONE = -1  # no node, or no action
EXCLUDED = -1.0  # the prior of a move that is not searched
# The columns of `totals` and `estimates`. Value is the expected result, and the lead is in points. Utility mixes the
# two, as in KataGo (Wu, 2019). Search maximises utility, and reports the others.
UTILITY, VALUE, LEAD = range(3)


class Forest(NamedTuple):
    priors: np.ndarray  # float32 [T * N, A]
    children: np.ndarray  # int32 [T * N, A]: NONE for a move that has not been tried
    parents: np.ndarray  # int32 [T * N]
    visits: np.ndarray  # int32 [T * N], including the node's own evaluation
    totals: np.ndarray  # float64 [T * N, 3]: the visits times their mean
    estimates: np.ndarray  # float64 [T * N, 3]: the node's own evaluation
    confidences: np.ndarray  # float64 [T * N]: how much that evaluation counts, up to 1 for a sure one
    weights: np.ndarray  # float64 [T * N]: the sum of the confidences of the node's visits
    in_flight: np.ndarray  # int32 [T * N]: leaves below the node that await evaluation; each counts as a virtual loss
    terminal: np.ndarray  # bool [T * N]
    sizes: np.ndarray  # int64 [T]: nodes in use
    budgets: np.ndarray  # int64 [T]: simulations to make
    root_logits: np.ndarray  # float32 [T, A]: the log of the root's priors, or minus infinity where excluded
    gumbels: np.ndarray  # float32 [T, A]: the root's Gumbel noise


def empty_forest(trees: int, nodes_each: int, actions: int) -> Forest:
    """Zeros cost neither time nor memory until they are written, so unused nodes are free."""
    nodes = trees * nodes_each
    return Forest(
        priors=np.zeros((nodes, actions), np.float32),
        children=np.zeros((nodes, actions), np.int32),
        parents=np.zeros(nodes, np.int32),
        visits=np.zeros(nodes, np.int32),
        totals=np.zeros((nodes, 3)),
        estimates=np.zeros((nodes, 3)),
        confidences=np.zeros(nodes),
        weights=np.zeros(nodes),
        in_flight=np.zeros(nodes, np.int32),
        terminal=np.zeros(nodes, np.bool_),
        sizes=np.ones(trees, np.int64),
        budgets=np.full(trees, -1, np.int64),
        root_logits=np.zeros((trees, actions), np.float32),
        gumbels=np.zeros((trees, actions), np.float32),
    )


def mean_value(forest: Forest, nodes: np.ndarray | int) -> np.ndarray:
    """The value of each node, for the player to move there. It is clipped, since a weighted mean can round past 1."""
    return np.clip(forest.totals[nodes, VALUE] / forest.visits[nodes], -1, 1)


def mean_lead(forest: Forest, nodes: np.ndarray | int) -> np.ndarray:
    """The lead of the player to move at each node."""
    return forest.totals[nodes, LEAD] / forest.visits[nodes]


def move_statistics(forest: Forest, nodes: np.ndarray, column: int = UTILITY) -> tuple[np.ndarray, np.ndarray]:
    """The visits and Q of each move of int [n] nodes, both [n, A]. Q is the mover's mean utility, or 0 unvisited."""
    children = forest.children[nodes]
    visits = np.where(children == NONE, 0, forest.visits[children])
    return visits, np.where(visits > 0, -forest.totals[children, column] / np.maximum(visits, 1), 0)
