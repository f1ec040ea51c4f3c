"""The agent that plays a network through the tree search."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from go_rl.agents.base import Options, TimedAgent, require_unfinished
from go_rl.agents.networks import Ownership, load_network
from go_rl.common.errors import InputError
from go_rl.common.settings import within
from go_rl.games import Game, State
from go_rl.search.analysis import Analysis, read_tree
from go_rl.search.evaluator import CachedEvaluator, Evaluator, in_random_symmetry
from go_rl.search.tree import ONLY_TREE, TreeSearch, playing_config

MOST_VISITS = 100_000  # A node of 9x9 Go takes about 3 KB.
_TOP_SPEED = 50_000  # visits a second that no network reaches on one core
_SLICE = 0.05  # seconds between snapshots


def _as_it_stands(state: State) -> np.ndarray:
    batch = state.as_batch()
    return (batch.ownership() * batch.signs()).reshape(state.board.shape)


class PuctAgent(TimedAgent):
    """With no visits it plays the policy's favourite move."""

    _most_leaves = 8  # in one batch

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        visits: int,
        rng: np.random.Generator,
        ownership: Ownership = _as_it_stands,
        seconds: float = math.inf,
    ) -> None:
        self._visits, self._seconds, self._rng, self._ownership = visits, seconds, rng, ownership
        # Different views of the board make different errors, which then cancel in the tree.
        self._evaluator = CachedEvaluator(in_random_symmetry(evaluator, game, rng) if visits else evaluator)

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        *_, search = self._think(state, time_limit)
        return int(search.conclude(ONLY_TREE).actions[0])

    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        """Growing snapshots of the search of `get_move`, which runs only while the caller asks for the next.

        The first holds the network's bare opinion, and the last comes when the visits or the time are used up.
        `visits` replaces the agent's own visits and seconds.
        """
        if visits is not None and not 0 <= visits <= MOST_VISITS:
            raise InputError(f"visits must be from 0 to {MOST_VISITS}, not {visits}")
        steps = (
            self._think(state, time_limit) if visits is None else self._grow(state, visits, self._deadline(time_limit))
        )
        search, ownership = next(steps), self._ownership(state)
        yield read_tree(search, state, ownership)
        for _ in steps:
            pause = time.monotonic() + _SLICE
            while time.monotonic() < pause and next(steps, None):
                pass
            yield read_tree(search, state, ownership)

    def _think(self, state: State, time_limit: float | None) -> Iterator[TreeSearch]:
        """The search for a move."""
        return self._grow(state, self._visits, self._deadline(time_limit, self._seconds))

    def _grow(
        self, state: State, visits: int, deadline: float, earlier: TreeSearch | None = None
    ) -> Iterator[TreeSearch]:
        """One search, once its root is evaluated and after each step. It goes on from `earlier` if it can."""
        require_unfinished(state)
        # Merely making room for visits that cannot be reached, or copying a tree, could take longer than the move may.
        reach = math.ceil(min(visits, max(0, deadline - time.monotonic()) * _TOP_SPEED))
        search = TreeSearch(state.game, 1, playing_config(reach), self._rng)
        search.restart(ONLY_TREE, state.as_batch(), reach)
        if not (earlier and search.inherit(earlier, state)):
            search.step(self._evaluator)
        earlier = None  # Its memory can go.
        yield search
        while not search.finished()[0] and time.monotonic() < deadline:
            # Leaves in flight together are evaluated faster, but are chosen with less knowledge.
            search.step(self._evaluator, min(self._most_leaves, 1 + int(search.forest.visits[0]) // 40))
            yield search


def load_kernels(game: Game, evaluator: Evaluator, rng: np.random.Generator) -> None:
    """All of them, off the clock: even those that count a game that ends inside the tree, or hand a tree on."""
    agent, start = PuctAgent(game, evaluator, 2, rng), game.initial_state()
    *_, search = agent._think(start, None)
    search.inherit(search, start.play(search.conclude(ONLY_TREE).actions[0]))
    game.batch(1).scores()


@dataclass(frozen=True)
class _Policy:
    checkpoint: str = ""

    def build(self, game: Game, rng: np.random.Generator) -> PuctAgent:
        evaluator, ownership = load_network(self.checkpoint, game)
        load_kernels(game, evaluator, rng)
        visits, seconds = self._budget()
        return PuctAgent(game, evaluator, visits, rng, ownership, seconds)

    def _budget(self) -> tuple[int, float]:
        return 0, math.inf


@dataclass(frozen=True)
class PuctOptions(_Policy):
    visits: int = within(0, 1, MOST_VISITS)  # 0, here and below, stands for "not given"
    seconds: float = within(0.0, 0.001)

    def _budget(self) -> tuple[int, float]:
        return self.visits or (MOST_VISITS if self.seconds else 400), self.seconds or math.inf


NAMES: dict[str, type[Options]] = {"policy": _Policy, "puct": PuctOptions}
