"""The one neural tree search: select, evaluate and back up, over many games at once.

Below the root it always selects by PUCT. At the root it is AlphaZero's PUCT with Dirichlet noise, or the
sequential halving of Gumbel AlphaZero, which improves the policy even with a handful of simulations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.settings import one_of, within
from go_rl.games import Batch, Game, State
from go_rl.games.base import outcome
from go_rl.search import tree_kernels as kernels
from go_rl.search.evaluator import Evaluator

ONLY_TREE = np.zeros(1, np.int64)


@dataclass(frozen=True)
class SearchConfig:
    rule: str = one_of("gumbel", "puct")
    simulations: int = within(11, 1, 100_000)
    exploration: float = within(1.1, 0)
    first_play_reduction: float = within(0.2, 0)
    margin_weight: float = within(0.15, 0, 1)
    prior_temperature: float = within(1.1, 0.1, 100)
    candidates: int = within(6, 1)
    value_scale: float = within(1.2, 0)
    noise_share: float = within(0.25, 0, 1)
    noise_concentration: float = within(10.0, 0.01)


def playing_config(visits: int) -> SearchConfig:
    """The search with which to play a game rather than learn from it."""
    return SearchConfig(rule="puct", simulations=visits, noise_share=0.0, first_play_reduction=0.1, margin_weight=0.2)


class Conclusion(NamedTuple):
    actions: np.ndarray  # int64 [T]
    policies: np.ndarray  # float [T, A]: the improved policy, a training target
    values: np.ndarray  # float [T], for the player to move


class TreeSearch:
    """T trees, each with its own budget. Call `restart`, then `step` until they are `finished`."""

    def __init__(self, game: Game, trees: int, config: SearchConfig, rng: np.random.Generator) -> None:
        self.config, self._rng, self._stride = config, rng, config.simulations + 1
        nodes, actions = trees * self._stride, game.num_actions
        # A node's row is written before it is read. Until then, zeros cost neither time nor memory.
        self._states = game.batch(1)
        self._states.arrays = tuple(np.zeros((nodes, *each.shape[1:]), each.dtype) for each in self._states.arrays)
        self._rule = kernels.Rule(
            float(config.exploration),
            float(config.first_play_reduction),
            min(config.candidates, actions) if config.rule == "gumbel" else 0,
            float(config.value_scale),
        )
        self.forest = kernels.Forest(
            priors=np.zeros((nodes, actions), np.float32),
            children=np.zeros((nodes, actions), np.int32),
            parents=np.zeros(nodes, np.int32),
            visits=np.zeros(nodes, np.int32),
            totals=np.zeros((nodes, 2)),
            estimates=np.zeros((nodes, 2)),
            in_flight=np.zeros(nodes, np.int32),
            terminal=np.zeros(nodes, np.bool_),
            sizes=np.ones(trees, np.int64),
            budgets=np.full(trees, -1, np.int64),
            root_logits=np.zeros((trees, actions), np.float32),
            gumbels=np.zeros((trees, actions), np.float32),
        )

    def restart(self, trees: np.ndarray, states: Batch, simulations: np.ndarray | int) -> None:
        """Root int [n] trees in n unfinished states, with at most the config's number of simulations."""
        self._states.put(trees * self._stride, states)
        self.forest.sizes[trees] = self.forest.visits[trees * self._stride] = 0
        self.forest.budgets[trees] = np.minimum(simulations, self.config.simulations)

    def roots(self, trees: np.ndarray) -> Batch:
        return self._states.take(trees * self._stride)

    def finished(self) -> np.ndarray:
        """bool [T]."""
        return self.forest.visits[:: self._stride] > self.forest.budgets

    def step(self, evaluator: Evaluator, leaves_each: int = 1) -> int:
        """Grow every unfinished tree, with one call of the evaluator. Returns the number of new leaves."""
        selected = np.empty((3, len(self.forest.sizes) * max(leaves_each, self._rule.candidates)), np.int64)
        count = kernels.select(self.forest, self._rule, leaves_each, selected)
        if count == 0:
            return 0
        leaves, parents, actions = selected[:, :count]
        states = self._states.take(parents)
        states.advance(actions)
        self._states.put(leaves, states)

        legal = states.legal_mask()
        logits, values, margins = evaluator(states.planes(legal))
        if not (np.isfinite(logits).all() and np.isfinite(values + margins).all()):
            raise InputError("the network's outputs are not finite")
        self.forest.estimates[leaves] = self._estimates(values, margins)
        if (ended := np.flatnonzero(states.done)).size:
            final = states.take(ended)
            leads = final.scores() * final.signs()
            self.forest.estimates[leaves[ended]] = self._estimates(*outcome(leads, states.game.size))

        weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -80), dtype=np.float32, order="C")
        kernels.back_up(self.forest, leaves, weights, states.sensible_mask(legal))
        if (roots := leaves[leaves == parents]).size:
            self._add_noise(roots)
        return count

    def search(self, states: Batch, evaluator: Evaluator) -> Conclusion:
        """Search up to T unfinished states to the full budget."""
        trees = np.arange(len(states))
        self.restart(trees, states, self.config.simulations)
        while not self.finished().all():
            self.step(evaluator)
        return self.conclude(trees)

    def conclude(self, trees: np.ndarray) -> Conclusion:
        """The move and the targets of int [n] trees, whose roots have been evaluated."""
        forest, roots = self.forest, trees * self._stride
        children = forest.children[roots]
        visits = np.where(children == kernels.NONE, 0, forest.visits[children])
        utilities = -forest.totals[children, kernels.UTILITY] / np.maximum(visits, 1)
        most = visits.max(axis=1, keepdims=True)
        logits = forest.root_logits[trees]
        if self.config.rule == "gumbel":
            utilities = _complete(utilities, visits, np.exp(logits), forest.estimates[roots, kernels.UTILITY])
            logits = logits + self.config.value_scale * (50 + most) * utilities
            weights = np.exp(logits - logits.max(axis=1, keepdims=True))
            preferences = np.where(visits == most, logits + forest.gumbels[trees], -np.inf)
        else:
            weights = np.where(most > 0, visits, np.exp(logits))
            # A lower confidence bound, since the most visited move may just have been refuted.
            bounds = np.where(visits > most / 6, utilities - 1 / np.sqrt(np.maximum(visits, 1)), -np.inf)
            preferences = np.where(most > 0, bounds, logits)
        actions = preferences.argmax(axis=1)
        # The value is the chosen move's: the root's mean would count the poor moves that it explored.
        nodes = np.where(most[:, 0] > 0, forest.children[roots, actions], roots)
        values = np.where(nodes == roots, 1, -1) * forest.totals[nodes, kernels.VALUE] / forest.visits[nodes]
        return Conclusion(actions, weights / weights.sum(axis=1, keepdims=True), values)

    # The next three are for a search with only one tree.

    def root_visits(self) -> dict[int, int]:
        """Those of each move that may be chosen."""
        forest, actions = self.forest, np.flatnonzero(self.forest.priors[0] != kernels.EXCLUDED)
        children = forest.children[0, actions]
        visits = np.where(children == kernels.NONE, 0, forest.visits[children])
        return dict(zip(actions.tolist(), visits.tolist(), strict=True))

    def inherit(self, earlier: "TreeSearch", state: State) -> bool:
        """Go on from a copy of what an earlier search found below this state, if it met it and there is room."""
        old, new, node = earlier.forest, self.forest, earlier._find(state)
        if node is None or old.visits[node] > self.config.simulations:
            return False
        places = np.full(old.sizes[0] + 1, kernels.NONE, np.int32)  # The spare last one turns NONE into NONE.
        kernels.number_subtree(old.parents, node, places[:-1])
        kept = np.flatnonzero(places != kernels.NONE)
        new.sizes[0] = size = len(kept)
        for name in ("priors", "visits", "totals", "estimates", "terminal"):
            getattr(new, name)[:size] = getattr(old, name)[kept]
        new.children[:size], new.parents[:size] = places[old.children[kept]], places[old.parents[kept]]
        self._states.put(np.arange(size), earlier._states.take(kept))
        self._add_noise(ONLY_TREE)
        return True

    def _find(self, state: State) -> int | None:
        """The node that the state's last move, or last two, led to, if it has the same position and past."""
        states, wanted = self._states, state.as_batch()
        for moves in (state.moves[-1:], state.moves[-2:]):
            node = 0
            for _, action in moves:
                node = node if node == kernels.NONE else int(self.forest.children[node, action])
            if node > 0 and (states.key(node), states.past(node)) == (state.key, wanted.past(0)):
                return node
        return None

    def _estimates(self, values: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """[n, 2] utilities and values. Utility is mostly winning, and a little winning by more."""
        return np.column_stack([values + self.config.margin_weight * (margins - values), values])

    def _add_noise(self, roots: np.ndarray) -> None:
        config, trees = self.config, roots // self._stride
        allowed = self.forest.priors[roots] != kernels.EXCLUDED
        priors = np.maximum(self.forest.priors[roots], 0, dtype=np.float64) ** (1 / config.prior_temperature)
        priors /= priors.sum(axis=1, keepdims=True)
        if config.rule == "gumbel":
            self.forest.gumbels[trees] = self._rng.gumbel(size=priors.shape)
        elif config.noise_share:
            noise = self._rng.gamma(allowed * config.noise_concentration / allowed.sum(axis=1, keepdims=True))
            priors += config.noise_share * (noise / (noise.sum(axis=1, keepdims=True) + 1e-300) - priors)
        self.forest.priors[roots] = np.where(allowed, priors, kernels.EXCLUDED)
        self.forest.root_logits[trees] = np.where(allowed, np.log(priors + 1e-30), -np.inf)


def _complete(values: np.ndarray, visits: np.ndarray, priors: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Give unvisited moves, in [T, A] values, a mix of the root's own estimate and the visited moves' values."""
    seen, total = priors * (visits > 0), visits.sum(axis=1)
    mean = (seen * values).sum(axis=1) / (seen.sum(axis=1) + 1e-30)
    return np.where(visits > 0, values, ((estimates + total * mean) / (1 + total))[:, None])
