"""The search for one move of a game in play: a batched search with one tree, which can reuse an earlier one."""

import numpy as np

from go_rl.common.jit import kernel
from go_rl.games import State
from go_rl.games.base import Encoder
from go_rl.search.config import TUNED, PlayingConstants
from go_rl.search.evaluator import Evaluator
from go_rl.search.forest import EXCLUDED, NONE, move_statistics
from go_rl.search.mcts import BatchedSearch
from go_rl.search.policies import prepare_roots

_FIRST = np.zeros(1, np.int64)  # the only tree, and also its root node


class SingleTreeSearch:
    """Searches an unfinished state for up to `visits` simulations. The root is node 0 of `forest`."""

    def __init__(
        self,
        state: State,
        visits: int,
        rng: np.random.Generator,
        encoder: Encoder | None = None,
        constants: PlayingConstants = TUNED,
    ) -> None:
        self.state, self.config, self._rng = state, constants.search_config(visits), rng
        self._search = BatchedSearch(state.game, 1, self.config, rng, encoder)
        root = state.as_batch()
        self._search.restart(_FIRST, root, visits)
        self._search.states.avoided = root.avoided
        self.forest = self._search.forest

    @property
    def visits(self) -> int:
        """The root's visits, including its own evaluation."""
        return int(self.forest.visits[0])

    @property
    def finished(self) -> bool:
        return bool(self._search.finished()[0])

    def step(self, evaluator: Evaluator, leaves: int = 1) -> int:
        """Evaluate up to this many new leaves in one batch, and return how many. The first step evaluates the root."""
        return self._search.step(evaluator, leaves)

    def best_move(self) -> tuple[int, float]:
        """The action to play, and its value for the player to move."""
        (action,), _, (value,), _ = self._search.policy(_FIRST)
        return int(action), float(value)

    def move_visits(self) -> dict[int, int]:
        """The visits of each move that the root searches."""
        actions = np.flatnonzero(self.forest.priors[0] != EXCLUDED)
        (visits,), _ = move_statistics(self.forest, _FIRST)
        return dict(zip(actions.tolist(), visits[actions].tolist(), strict=True))

    def reuse(self, earlier: "SingleTreeSearch") -> bool:
        """Before any step, copy this state's subtree from an earlier search. False if it is absent or too large."""
        old, new, node = earlier.forest, self.forest, earlier._find(self.state)
        if node is None or old.visits[node] > self.config.simulations:
            return False
        numbers = np.full(old.sizes[0] + 1, NONE, np.int32)  # With one extra entry, numbers[NONE] is NONE.
        _number_subtree(old.parents, node, numbers[:-1])
        kept = np.flatnonzero(numbers != NONE)
        new.sizes[0] = size = len(kept)
        for name in ("priors", "visits", "totals", "estimates", "confidences", "weights", "terminal"):
            getattr(new, name)[:size] = getattr(old, name)[kept]
        new.children[:size], new.parents[:size] = numbers[old.children[kept]], numbers[old.parents[kept]]
        self._search.states.put(np.arange(size), earlier._search.states.take(kept))
        prepare_roots(new, _FIRST, _FIRST, self.config, self._rng)
        return True

    def _find(self, state: State) -> int | None:
        """The node reached by the state's last move, or last two, if it has the same position and history."""
        states, wanted = self._search.states, state.as_batch()
        if states.avoided is not None or wanted.avoided is not None:
            return None
        for moves in (state.moves[-1:], state.moves[-2:]):
            node = 0
            for _, action in moves:
                node = node if node == NONE else int(self.forest.children[node, action])
            if node > 0 and (states.key(node), states.history_key(node)) == (state.key, wanted.history_key(0)):
                return node
        return None


@kernel
def _number_subtree(parents: np.ndarray, top: int, numbers: np.ndarray) -> None:
    """Number `top` and its descendants from 0, in int32 [nodes in use] `numbers`, which starts as NONE."""
    numbers[top], count = 0, 1
    for node in range(top + 1, len(numbers)):
        if numbers[parents[node]] != NONE:
            numbers[node] = count
            count += 1
