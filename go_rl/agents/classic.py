"""The classic agents: random, greedy, minimax, alpha-beta, iterative deepening, UCT and RAVE."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from go_rl.agents.base import Agent, Options, TimedAgent, require_unfinished
from go_rl.agents.networks import SHIPPED_SMALL, load_evaluator
from go_rl.common.errors import InputError, unknown
from go_rl.common.settings import one_of, within
from go_rl.games import Batch, Game, State
from go_rl.games.base import Style
from go_rl.search.alphabeta import AlphaBeta, Shortcuts
from go_rl.search.heuristics import COUNTS, Heuristic, learned, users_own
from go_rl.search.lookahead import MAX_DEPTH, Lookahead, Result, Step
from go_rl.search.mcts import MAX_PLAYOUTS, MonteCarloSearch
from go_rl.search.minimax import Minimax
from go_rl.search.timer import Timer


class RandomAgent:
    """Any legal move, passing included, with equal chance."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        return int(self._rng.choice(state.legal_actions()))


class SearchAgent(TimedAgent):
    """Plays the first move of the best line that a search finds within `seconds`."""

    def __init__(self, search: Callable[[Batch, Timer], Result], seconds: float) -> None:
        self._search, self._seconds = search, seconds

    def search(self, state: State, time_limit: float | None = None) -> Result:
        """The value for the player to move, the best line, the nodes visited and the depth reached."""
        timer = Timer(self._deadline(time_limit, self._seconds))
        require_unfinished(state)
        return self._search(state.as_batch(), timer)

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        return self.search(state, time_limit).line[0]


class LookaheadAgent(SearchAgent):
    """Looks `depth` moves ahead. Against a deadline it gets there by deepening, so as to have a move ready."""

    def __init__(self, begin: Callable[[Batch, Timer], Lookahead], depth: int, seconds: float) -> None:
        super().__init__(self._look_ahead, seconds)
        self._begin, self._depth = begin, depth

    def _look_ahead(self, root: Batch, timer: Timer) -> Result:
        search = self._begin(root, timer)
        return search.run(self._depth) if timer.deadline == math.inf else search.deepen(self._depth)

    def trace(self, state: State) -> Iterator[Step]:
        """The search to the full depth, which goes only as far as its steps are asked for."""
        require_unfinished(state)
        return self._begin(state.as_batch(), Timer()).trace(self._depth)


@dataclass(frozen=True)
class _Random:
    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return RandomAgent(rng)


@dataclass(frozen=True)
class _Greedy:
    heuristic: str = "stones"
    checkpoint: str = ""
    shuffle: bool = True

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        heuristic, depth = self._load_heuristic(game), self._plies(game)

        def begin(root: Batch, timer: Timer) -> Lookahead:
            return self._begin(root, heuristic, rng if self.shuffle else None, timer)

        # Loads the kernels and tries the heuristic, off the clock.
        start = game.batch(1)
        start.payoffs()
        heuristic.values(start)
        Minimax(start, COUNTS["stones"], np.random.default_rng(0), Timer()).run(1)
        return LookaheadAgent(begin, depth, getattr(self, "seconds", math.inf))

    def _load_heuristic(self, game: Game) -> Heuristic:
        if self.heuristic == "learned":
            return learned(load_evaluator(self.checkpoint, game, SHIPPED_SMALL), game)
        if self.checkpoint:
            raise InputError("a checkpoint is only used with heuristic=learned")
        if self.heuristic.startswith("python:"):
            return users_own(self.heuristic)
        if self.heuristic not in COUNTS:
            raise unknown("heuristic", self.heuristic, [*COUNTS, "learned", "python:FILE.py:FUNCTION"])
        return COUNTS[self.heuristic]

    def _plies(self, game: Game) -> int:
        return 1

    def _begin(self, root: Batch, heuristic: Heuristic, rng: np.random.Generator | None, timer: Timer) -> Lookahead:
        return AlphaBeta(root, heuristic, rng, timer, Shortcuts())


@dataclass(frozen=True)
class _Minimax(_Greedy):
    depth: str = ""

    def _plies(self, game: Game) -> int:
        depth = self.depth or ("end" if game.is_small else "2")
        if depth == "end":
            return MAX_DEPTH
        if not (depth.isdecimal() and 1 <= int(depth) <= MAX_DEPTH):
            raise InputError(f"depth must be from 1 to {MAX_DEPTH}, or end, not {depth!r}")
        return int(depth)

    def _begin(self, root: Batch, heuristic: Heuristic, rng: np.random.Generator | None, timer: Timer) -> Lookahead:
        return Minimax(root, heuristic, rng, timer)


@dataclass(frozen=True)
class _AlphaBeta(_Minimax):
    ordering: bool = True
    table: bool = True
    symmetry: bool = True

    def _begin(self, root: Batch, heuristic: Heuristic, rng: np.random.Generator | None, timer: Timer) -> Lookahead:
        return AlphaBeta(root, heuristic, rng, timer, Shortcuts(self.ordering, self.table, self.symmetry))


@dataclass(frozen=True)
class _Deepening(_AlphaBeta):
    depth: str = "end"
    seconds: float = within(1.0, 0.001)


@dataclass(frozen=True)
class _Uct:
    playouts: int = within(0, 1, MAX_PLAYOUTS)  # 0, here and below, stands for "not given"
    seconds: float = within(0.0, 0.001)
    exploration: float = within(1.0, 0)
    expand: str = one_of("one", "all")
    style: str = one_of("light", "heavy", "uniform")

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        # Loads the kernels, off the clock.
        MonteCarloSearch(game, 1, 0, 0, False, "light", rng).search(game.batch(1), Timer())
        playouts = self.playouts or (MAX_PLAYOUTS if self.seconds else 5000)
        equivalence, style = getattr(self, "equivalence", 0), cast(Style, self.style)
        search = MonteCarloSearch(game, playouts, self.exploration, equivalence, self.expand == "all", style, rng)
        return SearchAgent(search.search, self.seconds or math.inf)


@dataclass(frozen=True)
class _Rave(_Uct):
    exploration: float = within(0.05, 0)
    style: str = one_of("heavy", "light", "uniform")
    equivalence: float = within(2000.0, 1)


NAMES: dict[str, type[Options]] = {
    "random": _Random,
    "greedy": _Greedy,
    "minimax": _Minimax,
    "alphabeta": _AlphaBeta,
    "deepening": _Deepening,
    "uct": _Uct,
    "rave": _Rave,
}
