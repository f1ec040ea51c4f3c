"""What happens at the root before and after a search: exploration noise, the move to play, and the policy target.

`trees` and `roots` are int [n]: some trees of the forest, and their root nodes.
"""

from typing import NamedTuple

import numpy as np

from go_rl.search.config import SearchConfig
from go_rl.search.forest import EXCLUDED, UTILITY, Forest, mean_lead, mean_value, move_statistics
from go_rl.search.q_transforms import completed_q, sigma


class PolicyOutput(NamedTuple):
    actions: np.ndarray  # int64 [n]: the moves to play
    policies: np.ndarray  # float [n, A]: the improved policy, which is the network's training target
    values: np.ndarray  # float [n]: the values of those moves, for the player who makes them
    leads: np.ndarray  # float [n]: likewise, in points


def prepare_roots(
    forest: Forest, trees: np.ndarray, roots: np.ndarray, config: SearchConfig, rng: np.random.Generator
) -> None:
    """Flatten the priors by the temperature, and draw Gumbel noise or mix in AlphaZero's Dirichlet noise."""
    allowed = forest.priors[roots] != EXCLUDED
    priors = np.maximum(forest.priors[roots], 0, dtype=np.float64) ** (1 / config.prior_temperature)
    priors /= priors.sum(axis=1, keepdims=True)
    if config.rule == "gumbel":
        forest.gumbels[trees] = rng.gumbel(size=priors.shape)
    elif config.noise_share:
        noise = rng.gamma(allowed * config.noise_concentration / allowed.sum(axis=1, keepdims=True))
        priors += config.noise_share * (noise / (noise.sum(axis=1, keepdims=True) + 1e-300) - priors)
    forest.priors[roots] = np.where(allowed, priors, EXCLUDED)
    forest.root_logits[trees] = np.where(allowed, np.log(priors + 1e-30), -np.inf)


def gumbel_policy(forest: Forest, trees: np.ndarray, roots: np.ndarray, config: SearchConfig) -> PolicyOutput:
    """Plays the winner of sequential halving. The target is softmax(logits + sigma(completed Q))."""
    (visits, q), logits = move_statistics(forest, roots), forest.root_logits[trees]
    most_visits = visits.max(axis=1, keepdims=True)
    q = completed_q(q, visits, np.exp(logits), forest.estimates[roots, UTILITY])
    improved = logits + sigma(q, most_visits, config.value_scale)
    # The budget may end after one visit of the last round. That visit can refute its move, so the runner-up stays in.
    finalists = visits >= np.maximum(np.sort(visits, axis=1)[:, -2:-1], np.minimum(most_visits, 1))
    actions = np.where(finalists, improved + config.move_noise * forest.gumbels[trees], -np.inf).argmax(axis=1)
    return _output(forest, roots, actions, np.exp(improved - improved.max(axis=1, keepdims=True)))


def puct_policy(forest: Forest, trees: np.ndarray, roots: np.ndarray, config: SearchConfig) -> PolicyOutput:
    """Plays the move with the highest lower confidence bound, Q - caution / sqrt(n). The target is the visits' share.

    This avoids a most visited move whose Q has just fallen. Only moves with over a sixth of that move's visits are
    considered. Before any visit, the move and the target both follow the prior.
    """
    (visits, q), logits = move_statistics(forest, roots), forest.root_logits[trees]
    most_visits = visits.max(axis=1, keepdims=True)
    lower_bounds = np.where(visits > most_visits / 6, q - config.caution / np.sqrt(np.maximum(visits, 1)), -np.inf)
    actions = np.where(most_visits > 0, lower_bounds, logits).argmax(axis=1)
    return _output(forest, roots, actions, np.where(most_visits > 0, visits, np.exp(logits)))


def _output(forest: Forest, roots: np.ndarray, actions: np.ndarray, weights: np.ndarray) -> PolicyOutput:
    # The value is that of the chosen move, since the root's mean includes the poor moves that search explored.
    nodes = np.where(forest.visits[roots] > 1, forest.children[roots, actions], roots)
    policies, signs = weights / weights.sum(axis=1, keepdims=True), np.where(nodes == roots, 1, -1)
    return PolicyOutput(actions, policies, signs * mean_value(forest, nodes), signs * mean_lead(forest, nodes))
