"""The agents `policy` and `puct`, which play a network through the neural search."""

import contextlib
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from go_rl.agents.base import AgentOptions, Analyser, TimedAgent, contents_of, require_unfinished
from go_rl.agents.networks import HeldNetwork, LoadedNetwork, game_of, load_network, user_code_of
from go_rl.agents.time_manager import TimeManager
from go_rl.common.errors import InputError
from go_rl.common.plugins import TRUST_HELP
from go_rl.common.settings import internal, setting
from go_rl.games import Game, Go, State
from go_rl.games.go.counting.endgame import without_losing_pass
from go_rl.games.go.counting.life import judge
from go_rl.nets.backends import DEVICE_HELP, PRECISION_HELP, PRECISIONS
from go_rl.search.analysis import Analysis, analysis_of
from go_rl.search.cache import CachedEvaluator
from go_rl.search.config import TUNED, PlayingConstants
from go_rl.search.evaluator import in_random_symmetry
from go_rl.search.single_tree import SingleTreeSearch
from go_rl.search.threads import SearchThreads

MOST_VISITS = 100_000  # A node of 9x9 Go takes about 3 KB, and one of 19x19 about 14.
_DEFAULT_VISITS = 400
_SHORT_SEARCH = 100  # With fewer visits, a search that must not pass is told where the dead stones are.
_MOST_VISITS_PER_SECOND = 50_000  # No network is faster on one core.
_SNAPSHOT_SECONDS = 0.05
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.005, 0.025  # seconds between the pauses of a search


class PuctAgent(TimedAgent, Analyser):
    """Plays by PUCT search. With 0 visits it plays the move with the highest prior."""

    def __init__(
        self,
        game: Game,
        network: LoadedNetwork,
        visits: int,
        rng: np.random.Generator,
        time_manager: TimeManager | None = None,
        constants: PlayingConstants = TUNED,
        threads: int = 1,
    ) -> None:
        super().__init__(time_manager or TimeManager())
        self._game, self._visits, self._rng, self._constants = game, visits, rng, constants
        self._threads = SearchThreads(threads)
        self._use(network)

    def _use(self, network: LoadedNetwork) -> None:
        self._network, evaluator = network, self._threads.in_parallel(network.evaluator)
        # A network makes different errors in different symmetries, and these partly cancel in the tree.
        self._evaluator = (
            CachedEvaluator(in_random_symmetry(evaluator, self._game, self._rng), ignored=network.encoder.history)
            if self._visits
            else CachedEvaluator(evaluator)
        )

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        *_, search = self._search_for_move(state, time_limit)
        return search.best_move()[0]

    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        """It searches only while the caller waits for the next snapshot.

        The first holds the network's evaluation alone, and the last comes when the visits or the time are used up.
        """
        if visits is None:
            steps = self._search_for_move(state, time_limit)
        elif 0 <= visits <= MOST_VISITS:
            steps = self._search(state, visits, TimeManager(clock=self._time.clock).deadline(state, time_limit))
        else:
            raise InputError(f"visits must be from 0 to {MOST_VISITS}, not {visits}")
        search, network = next(steps), self._network
        ownership = network.ownership(state) if network.ownership_head else None
        snapshot = partial(analysis_of, search, ownership, network.has_value, network.has_lead)
        yield snapshot()
        for _ in steps:
            next_snapshot = time.monotonic() + _SNAPSHOT_SECONDS
            while time.monotonic() < next_snapshot and next(steps, None):
                pass
            yield snapshot()

    def clear_cache(self) -> None:
        self._evaluator.clear()

    def _search_for_move(self, state: State, time_limit: float | None) -> Iterator[SingleTreeSearch]:
        """`_search`, within this agent's own limits."""
        return self._search(state, self._visits, self._time.deadline(state, time_limit))

    def _search(
        self, state: State, visits: int, deadline: float, earlier: SingleTreeSearch | None = None
    ) -> Iterator[SingleTreeSearch]:
        """Yields the same search after its root is evaluated and at short intervals. It reuses `earlier` if it can."""
        require_unfinished(state)
        if self._network.renewed and (network := self._network.renewed()) is not self._network:
            self._use(network)
            earlier = None
        # Allocating or copying a tree for more visits than the time allows could take longer than the move may.
        reachable = math.ceil(min(visits, max(0, deadline - time.monotonic()) * _MOST_VISITS_PER_SECOND))
        search = SingleTreeSearch(state, reachable, self._rng, self._network.encoder, self._constants)
        if earlier:
            search.reuse(earlier)
        earlier = None  # This frees its memory.

        def step() -> int:
            # A larger batch is evaluated faster, but its leaves are chosen with less knowledge, so batches start small.
            return search.step(self._evaluator, min(8, 1 + search.visits // 40))

        def should_pause() -> bool:
            return search.finished or (search.visits > 0 and time.monotonic() >= pause)

        started = pause = time.monotonic()
        # The threads end with the search, since a forked copy of this agent would wait for them forever.
        with ThreadPoolExecutor(self._threads.count) as pool:
            self._threads.repeat(step, should_pause, pool)  # This evaluates the root.
            wants_to_pass = search.best_move()[0] == state.game.pass_action
            if wants_to_pass and (limited := without_losing_pass(state, only_captures=visits < _SHORT_SEARCH)):
                search = SingleTreeSearch(limited, reachable, self._rng, self._network.encoder, self._constants)
                search.state = state  # A caller may play on from an analysis, and must not inherit the limit.
            while True:
                self._threads.repeat(step, should_pause, pool)
                yield search
                if search.finished or (now := time.monotonic()) >= deadline:
                    return
                pause = min(deadline, now + min(_SHORTEST_INTERVAL + (now - started) / 8, _LONGEST_INTERVAL))


class SamplingAgent(PuctAgent):
    """Draws its move from the policy, with each probability raised to the power of 1 / `temperature`."""

    def __init__(self, game: Game, network: LoadedNetwork, temperature: float, rng: np.random.Generator) -> None:
        super().__init__(game, network, 0, rng)
        self._temperature = temperature

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        return self.move_from(analysis_of(next(self._search_for_move(state, time_limit))))

    def move_from(self, analysis: Analysis) -> int:
        logits = np.log([each.prior + 1e-300 for each in analysis.candidates])
        return analysis.candidates[np.argmax(logits + self._temperature * self._rng.gumbel(size=len(logits)))].action


def scaled_visits(visits_on_9x9: int, game: Game) -> int:
    """Fewer on a larger board, so that they take the same time and memory."""
    return visits_on_9x9 * 81 // max(81, game.size**2)


def warmed_up(network: LoadedNetwork, game: Game, rng: np.random.Generator) -> LoadedNetwork:
    """Load every kernel that a search may need, including those for tree reuse and counting, before a clock runs."""
    agent, start = PuctAgent(game, network, 2, rng), game.initial_state()
    *_, search = agent._search_for_move(start, None)
    SingleTreeSearch(start.play(search.best_move()[0]), 2, rng).reuse(search)
    game.batch(1).scores()
    if isinstance(game, Go):
        judge(start.board.ravel())
    return network


@dataclass(frozen=True)
class NetworkOptions(AgentOptions):
    """The options of every agent that may have a network."""

    checkpoint: str = setting("", "The network; by default the shipped one for the board, in Go")
    trust: bool = setting(False, TRUST_HELP)
    precision: str = setting("auto", PRECISION_HELP, choices=PRECISIONS)
    device: str = setting("cpu", DEVICE_HELP)
    held: HeldNetwork | None = internal(None)  # noqa: RUF009 (from Python, in place of `checkpoint`)

    def network(self, game: Game, small: bool = False) -> LoadedNetwork:
        if self.held:
            return self.held.loaded(game, self.precision, self.device)
        return load_network(self.checkpoint, game, self.trust, small, self.precision, self.device)

    def native_game(self) -> Game:
        return self.held.game if self.held else game_of(self.checkpoint)

    def read_files(self) -> dict[Path, bytes]:
        return self.held.contents() if self.held else contents_of(self.checkpoint)

    def user_code(self) -> list[str]:
        with contextlib.suppress(InputError):  # Loading the agent reports it.
            return user_code_of(self.checkpoint) if self.trust else []  # Without trust, a checkpoint runs no code.
        return []


@dataclass(frozen=True)
class PolicyOptions(NetworkOptions):
    """The move that the network rates highest, without search."""

    temperature: float = setting(0.0, "Above 0 it draws its moves: at 1, with the policy's own probabilities", 0)

    def build(self, game: Game, rng: np.random.Generator) -> PuctAgent:
        network = warmed_up(self.network(game), game, rng)
        if self.temperature:
            return SamplingAgent(game, network, self.temperature, rng)
        return PuctAgent(game, network, 0, rng)


@dataclass(frozen=True)
class PuctOptions(NetworkOptions, PlayingConstants):
    """Tree search guided by a network, as in AlphaZero."""

    visits: int = setting(0, f"Simulations for a move; {_DEFAULT_VISITS} unless `seconds` is given", 1, MOST_VISITS)
    seconds: float = setting(
        0.0, "The most time for a move. With `visits` too, it stops at whichever comes first", 0.001
    )

    def build(self, game: Game, rng: np.random.Generator) -> PuctAgent:
        network = warmed_up(self.network(game), game, rng)
        visits = self.visits or (scaled_visits(MOST_VISITS, game) if self.seconds else _DEFAULT_VISITS)
        return PuctAgent(game, network, visits, rng, TimeManager(self.seconds or math.inf), constants=self)
