"""Monte Carlo tree search guided by a network, over many games at once.

It follows AlphaZero (Silver et al., 2018). At the root it can use Gumbel search instead (Danihelka et al., 2022), which
improves on the policy even with a handful of simulations. `BatchedSearch.step` is the whole loop, and its parts are in:

- `forest.py`: the trees' arrays
- `traversal.py`: selecting leaves, expanding them and backing up
- `action_selection.py`: root selection, interior selection and sequential halving
- `q_transforms.py`: sigma and completed Q
- `policies.py`: root noise, the move to play and the policy target
"""

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Batch, Game
from go_rl.games.base import Encoder
from go_rl.search.action_selection import SelectionConstants
from go_rl.search.config import SearchConfig
from go_rl.search.evaluator import Evaluator
from go_rl.search.forest import VALUE, empty_forest, move_statistics
from go_rl.search.policies import PolicyOutput, gumbel_policy, prepare_roots, puct_policy
from go_rl.search.traversal import expand_and_back_up, select_leaves

MARGIN_SCALE = 1.5  # In the utility, a lead of this many times S points counts as tanh(1).
_MOST_DOUBT = 4.5  # that of a value which is as wrong as can be


class BatchedSearch:
    """T trees, each with its own budget. Call `restart`, then `step` until they are `finished`, then `policy`."""

    def __init__(
        self, game: Game, trees: int, config: SearchConfig, rng: np.random.Generator, encoder: Encoder | None = None
    ) -> None:
        self._encoder = encoder or game.default_encoder
        self.config, self._rng, self._nodes_each = config, rng, config.simulations + 1
        self.forest = empty_forest(trees, self._nodes_each, game.num_actions)
        self.states = game.batch(1)  # It gets a row for each node, which is written before it is read.
        nodes = trees * self._nodes_each
        self.states.arrays = tuple(np.zeros((nodes, *each.shape[1:]), each.dtype) for each in self.states.arrays)
        self._constants = SelectionConstants(
            c_puct=float(config.exploration),
            first_play_reduction=float(config.first_play_reduction),
            candidates=min(config.candidates, game.num_actions) if config.rule == "gumbel" else 0,
            c_scale=float(config.value_scale),
            move_noise=float(config.move_noise),
            value_weighting=float(config.value_weighting),
            own_weight=float(config.own_weight),
            plain_means=(config.value_weighting, config.doubt_weighting, config.own_weight) == (0, 0, 1),
        )

    def restart(self, trees: np.ndarray, states: Batch, simulations: np.ndarray | int) -> None:
        """Start int [n] trees afresh from n unfinished states, with at most the config's number of simulations."""
        self.states.put(trees * self._nodes_each, states)
        self.forest.sizes[trees] = self.forest.visits[trees * self._nodes_each] = 0
        self.forest.budgets[trees] = np.minimum(simulations, self.config.simulations)

    def step(self, evaluator: Evaluator, leaves_each: int = 1) -> int:
        """Grow every unfinished tree, with one call of the evaluator. Returns the number of new leaves."""
        # Select leaves, and play the moves that lead to them.
        selected = np.empty((3, len(self.forest.sizes) * max(leaves_each, self._constants.candidates)), np.int64)
        count = select_leaves(self.forest, self._constants, leaves_each, selected)
        if count == 0:
            return 0
        leaves, parents, actions = selected[:, :count]
        states = self.states.take(parents)
        states.advance(actions)
        self.states.put(leaves, states)

        # Evaluate them: by the network, or by the rules where the game is over.
        legal = states.legal_mask()
        logits, values, leads, doubts = evaluator(self._encoder.encode(states, legal))
        if not (np.isfinite(logits).all() and np.isfinite(values + leads + doubts).all()):
            raise InputError("the network's outputs are not finite")
        self.forest.estimates[leaves] = self._estimates(values, leads)
        self.forest.confidences[leaves] = np.exp(-self.config.doubt_weighting * doubts.clip(0, _MOST_DOUBT))
        if (ended := np.flatnonzero(states.done)).size:
            final = states.take(ended)
            scores = final.scores() * final.signs()
            self.forest.estimates[leaves[ended]] = self._estimates(np.sign(scores), scores)
            self.forest.confidences[leaves[ended]] = 1

        # Expand them, which masks and normalises the priors, and back their estimates up to the roots.
        logits = (logits - logits.max(axis=1, keepdims=True)) / self.config.policy_temperature
        priors = np.exp(np.maximum(logits, -80), dtype=np.float32, order="C")
        if self.config.reads_passes and (won := _won_by_passing(states, actions, legal)).size:
            self.forest.estimates[leaves[won]] = self._estimates(np.ones(len(won)), np.maximum(leads[won], 0))
            self.forest.confidences[leaves[won]] = 1
            priors[won] = np.where(np.arange(legal.shape[1]) == states.game.pass_action, 1, 1e-6)
        expand_and_back_up(self.forest, self._constants, leaves, priors, states.sensible_mask(legal))
        if (roots := leaves[leaves == parents]).size:
            prepare_roots(self.forest, roots // self._nodes_each, roots, self.config, self._rng)
        return count

    def finished(self) -> np.ndarray:
        """bool [T]."""
        return self.forest.visits[:: self._nodes_each] > self.forest.budgets

    def root_states(self, trees: np.ndarray) -> Batch:
        return self.states.take(trees * self._nodes_each)

    def policy(self, trees: np.ndarray) -> PolicyOutput:
        """The moves and the training targets of int [n] trees, whose roots have been evaluated."""
        policy = gumbel_policy if self.config.rule == "gumbel" else puct_policy
        return policy(self.forest, trees, trees * self._nodes_each, self.config)

    def root_moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The visits and the mean value of each root's moves, both [T, A]. Without a visit, it is the root's own."""
        forest, roots = self.forest, np.arange(len(self.forest.sizes)) * self._nodes_each
        visits, values = move_statistics(forest, roots, VALUE)
        return visits, np.where(visits > 0, values, forest.estimates[roots, VALUE, None])

    def search(self, states: Batch, evaluator: Evaluator) -> PolicyOutput:
        """Search up to T unfinished states to the full budget."""
        trees = np.arange(len(states))
        self.restart(trees, states, self.config.simulations)
        while not self.finished().all():
            self.step(evaluator)
        return self.policy(trees)

    def _estimates(self, values: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """float [n, 3]: utilities, values and leads."""
        margins = np.tanh(leads / (MARGIN_SCALE * self.states.game.size))
        return np.column_stack([values + self.config.margin_weight * (margins - values), values, leads])


def _won_by_passing(states: Batch, last_actions: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """int [n]: the rows in which the last move was a pass, and another one would win the game for its player."""
    passing = states.game.pass_action
    if (rows := np.flatnonzero(last_actions == passing)).size == 0:
        return rows
    rows = rows[legal[rows, passing] & ~states.done[rows]]
    after = states.take(rows)
    after.advance(np.full(len(rows), passing))
    return rows[after.done & (after.scores() * states.signs()[rows] > 0)]
