"""The agents that play by the searches of `go_rl.classic`, with their names and options."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from go_rl.agents.base import Agent, AgentOptions, TimedAgent, Tracer, require_unfinished
from go_rl.agents.neural import NetworkOptions
from go_rl.agents.time_manager import TimeManager
from go_rl.classic.alphabeta import AlphaBeta, Enhancements
from go_rl.classic.deadline import Deadline, OutOfTime
from go_rl.classic.flatmc import SAFE_PLAYOUTS, flat_monte_carlo
from go_rl.classic.heuristics import COUNTING_HEURISTICS, Heuristic, learned, user_heuristic
from go_rl.classic.lookahead import MAX_DEPTH, Lookahead, Outline, SearchResult, Step
from go_rl.classic.minimax import Minimax
from go_rl.classic.uct import MAX_PLAYOUTS, UctSearch
from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import is_user_code
from go_rl.common.settings import inherited, setting
from go_rl.games import Batch, Game, State
from go_rl.games.playouts import PlayoutPolicy, play_out

_DEFAULT_PLAYOUTS = 5000

NewSearch = Callable[[Batch, Heuristic, np.random.Generator | None, Deadline], Lookahead]


class RandomAgent(Agent):
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        return int(self._rng.choice(state.legal_actions()))


class FlatMonteCarloAgent(TimedAgent):
    def __init__(self, playouts: int, uniform: bool, rng: np.random.Generator) -> None:
        super().__init__(TimeManager())
        self._playouts, self._uniform, self._rng = playouts, uniform, rng

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        deadline = Deadline(self._time.deadline(state, time_limit))
        return flat_monte_carlo(state.as_batch(), self._playouts, self._uniform, deadline, self._rng)


class SearchAgent(TimedAgent):
    """Plays the first move of the best line that a search finds within `seconds`."""

    def __init__(self, search: Callable[[Batch, Deadline], SearchResult], seconds: float) -> None:
        super().__init__(TimeManager(seconds))
        self._search = search

    def search(self, state: State, time_limit: float | None = None) -> SearchResult:
        """The value for the player to move, the best line, the nodes visited and the depth reached."""
        deadline = Deadline(self._time.deadline(state, time_limit))
        require_unfinished(state)
        return self._search(state.as_batch(), deadline)

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        return self.search(state, time_limit).line[0]


class LookaheadAgent(SearchAgent, Tracer):
    """Looks `depth` moves ahead. With a deadline it deepens iteratively, so that it always has a move ready."""

    def __init__(self, new_search: Callable[[Batch, Deadline], Lookahead], depth: int, seconds: float) -> None:
        super().__init__(self._look_ahead, seconds)
        self._new_search, self._depth = new_search, depth

    def _look_ahead(self, root: Batch, deadline: Deadline) -> SearchResult:
        search = self._new_search(root, deadline)
        return search.run(self._depth) if deadline.at == math.inf else search.deepen(self._depth)

    def trace(self, state: State) -> Iterator[Step]:
        require_unfinished(state)
        return self._new_search(state.as_batch(), Deadline()).trace(self._depth)

    def outline(self, state: State, seconds: float, detailed: int) -> tuple[Outline, bool]:
        require_unfinished(state)
        try:
            search = self._new_search(state.as_batch(), Deadline(time.monotonic() + 0.7 * seconds))
            return search.outline(self._depth, detailed), True
        except OutOfTime:
            depth = max(1, self.search(state, 0.15 * seconds).depth)  # The second search takes about as long again.
            return self._new_search(state.as_batch(), Deadline()).outline(depth, detailed), depth == self._depth


@dataclass(frozen=True)
class RandomOptions(AgentOptions):
    """Any legal move, passing included, with equal chance."""

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return RandomAgent(rng)


@dataclass(frozen=True)
class GreedyOptions(NetworkOptions):
    """The move after which the heuristic is best."""

    heuristic: str = setting("stones", "`stones`, `area`, `learned` (a network's value) or `python:FILE.py:FUNCTION`")
    checkpoint: str = setting(
        "", "The network for `heuristic=learned`; by default a shipped one, the small one if it can"
    )
    shuffle: bool = setting(True, "Choose among equal moves at random. Otherwise moves are tried in order of action")

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        heuristic, depth, search = self._load_heuristic(game), self._plies(game), self._algorithm()

        def new_search(root: Batch, deadline: Deadline) -> Lookahead:
            return search(root, heuristic, rng if self.shuffle else None, deadline)

        # Load the kernels and try the heuristic before any clock runs.
        start = game.batch(1)
        start.outcomes()
        heuristic.values(start)
        Minimax(start, COUNTING_HEURISTICS["stones"], np.random.default_rng(0), Deadline()).run(1)
        return LookaheadAgent(new_search, depth, self._most_seconds())

    def user_code(self) -> list[str]:
        return [self.heuristic, *super().user_code()] if self.runs_outside_code() else super().user_code()

    def runs_outside_code(self) -> bool:
        return callable(self.heuristic) or is_user_code(self.heuristic)

    def _load_heuristic(self, game: Game) -> Heuristic:
        if self.heuristic == "learned":
            network = self.network(game, small=True)
            if not network.has_value:
                raise InputError("this network has only a policy, and a heuristic needs a value: try policy or puct")
            return learned(network.evaluator, network.encoder, game)
        if self.checkpoint or self.held:
            raise InputError("a checkpoint is only used with heuristic=learned")
        if self.runs_outside_code():
            return user_heuristic(self.heuristic)
        if self.heuristic not in COUNTING_HEURISTICS:
            raise unknown("heuristic", self.heuristic, [*COUNTING_HEURISTICS, "learned", "python:FILE.py:FUNCTION"])
        return COUNTING_HEURISTICS[self.heuristic]

    def _plies(self, game: Game) -> int:
        return 1

    def _algorithm(self) -> NewSearch:
        return partial(AlphaBeta, enhancements=Enhancements())

    def _most_seconds(self) -> float:
        return math.inf


@dataclass(frozen=True)
class MinimaxOptions(GreedyOptions):
    """Tries every line of `depth` moves."""

    depth: str = setting(
        "", f"Moves to look ahead: 1 to {MAX_DEPTH}, or `end`. Unless set, `end` for graphs and 3x3 tic-tac-toe, else 2"
    )

    def _plies(self, game: Game) -> int:
        depth = self.depth or ("end" if game.is_small else "2")
        if depth == "end":
            return MAX_DEPTH
        if not (re.fullmatch(r"\d{1,9}", depth) and 1 <= int(depth) <= MAX_DEPTH):
            raise InputError(f"depth must be from 1 to {MAX_DEPTH}, or end, not {depth!r}")
        return int(depth)

    def _algorithm(self) -> NewSearch:
        return Minimax


@dataclass(frozen=True)
class AlphaBetaOptions(MinimaxOptions):
    """Finds the same value as minimax, and prunes the lines that cannot change it."""

    ordering: bool = setting(True, "Try the most promising moves first")
    table: bool = setting(True, "Use a transposition table")
    symmetry: bool = setting(True, "Try only one of the moves that mirror each other")

    def _algorithm(self) -> NewSearch:
        return partial(AlphaBeta, enhancements=Enhancements(self.ordering, self.table, self.symmetry))


@dataclass(frozen=True)
class DeepeningOptions(AlphaBetaOptions):
    """Alpha-beta to depth 1, 2, 3 and so on, until the time is up."""

    depth: str = setting("end", "The depth at which it stops even with time left")
    seconds: float = setting(1.0, "The most time for a move", 0.001)

    def _most_seconds(self) -> float:
        return self.seconds


@dataclass(frozen=True)
class UctOptions(AgentOptions):
    """The most visited move of a tree grown by random playouts."""

    playouts: int = setting(0, f"Playouts for a move; {_DEFAULT_PLAYOUTS} unless `seconds` is given", 1, MAX_PLAYOUTS)
    seconds: float = setting(0.0, "The most time for a move. With `playouts` too, it stops at the first limit", 0.001)
    exploration: float = setting(1.0, "c in the bonus c * sqrt(ln N / n), for values from -1 to 1", 0)
    expand: str = setting(
        "one",
        "`one` expands a leaf on its second visit, and `all` plays out each of its children",
        choices=("one", "all"),
    )
    style: str = setting("light", "The playout policy in Go", choices=("light", "heavy", "uniform"))

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return self._build(game, rng, equivalence=0)

    def _build(self, game: Game, rng: np.random.Generator, equivalence: float) -> Agent:
        UctSearch(game, 1, 0, 0, False, "light", rng).search(game.batch(1), Deadline())  # Loads the kernels.
        playouts = self.playouts or (MAX_PLAYOUTS if self.seconds else _DEFAULT_PLAYOUTS)
        policy = cast(PlayoutPolicy, self.style)
        search = UctSearch(game, playouts, self.exploration, equivalence, self.expand == "all", policy, rng)
        return SearchAgent(search.search, self.seconds or math.inf)


@dataclass(frozen=True)
class RaveOptions(UctOptions):
    """UCT that also credits a move with the playouts in which it was played later."""

    exploration: float = inherited(UctOptions, "exploration", 0.05)
    style: str = inherited(UctOptions, "style", "heavy")
    equivalence: float = setting(2000.0, "The visits at which a move's own mean and its RAVE mean weigh the same", 1)

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return self._build(game, rng, self.equivalence)


@dataclass(frozen=True)
class FlatMonteCarloOptions(AgentOptions):
    """Random playouts after each legal move, without a tree."""

    playouts: int = setting(SAFE_PLAYOUTS, "Playouts for each legal move. Give far fewer for games larger than 3x3", 1)
    uniform: bool = setting(False, "Make every move of a playout random, even where a player could win at once")

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        play_out(game.batch(1), rng)  # These two lines load the kernels before any clock runs.
        FlatMonteCarloAgent(1, self.uniform, rng).get_move(game.initial_state(), time_limit=0)
        return FlatMonteCarloAgent(self.playouts, self.uniform, rng)
