"""The strongest agent, `puct` with a book, time management, tree reuse and several cores, and its weaker levels."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from go_rl.agents.base import Agent, Resignation, contents_of
from go_rl.agents.book import SHIPPED_BOOK, Book, load_book
from go_rl.agents.classic import GreedyOptions, RaveOptions
from go_rl.agents.levels import FULL_STRENGTH, LEVELS, MixedAgent, draw_move
from go_rl.agents.networks import game_of, shipped_network
from go_rl.agents.neural import NetworkOptions, PuctAgent, scaled_visits, warmed_up
from go_rl.agents.time_manager import WIDE_RESERVE, StoppingRule, TimeManager
from go_rl.common.errors import InputError
from go_rl.common.files import user_path
from go_rl.common.logs import warn_once
from go_rl.common.processes import thread_count
from go_rl.common.settings import setting
from go_rl.games import Game, Go, State
from go_rl.games.go.counting.endgame import may_resign
from go_rl.search.analysis import Analysis, analysis_of
from go_rl.search.config import PlayingConstants
from go_rl.search.single_tree import SingleTreeSearch

_MOST_VISITS = 40_000  # Reusing a full tree of 9x9 Go then takes under 400 MB.
_VISITS_TO_RESIGN = 50  # It never resigns after a shorter search.
_SECONDS_WITHOUT_CLOCK = 1.0


class BestAgent(PuctAgent):
    def __init__(self, game: Game, options: "BestOptions", book: Book | None, rng: np.random.Generator) -> None:
        network = warmed_up(options.network(game), game, rng)
        # Threads change the batches, so a weaker level keeps to one, and plays alike on any computer.
        threads = options.threads or (min(4, thread_count()) if options.level == FULL_STRENGTH else 1)
        time_manager = TimeManager(options.seconds or math.inf, WIDE_RESERVE, options.seconds or _SECONDS_WITHOUT_CLOCK)
        visits = scaled_visits(_MOST_VISITS, game)
        super().__init__(game, network, visits, rng, time_manager, options, threads)
        self._options, self._book = options, book
        self._last_search: SingleTreeSearch | None = None

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        if (known := self._move_without_search(state)) is not None:
            return known
        *_, search = self._search_for_move(state, time_limit)
        action, value = search.best_move()
        self._resign_if_lost(state, (value + 1) / 2, search.visits)
        return action

    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        """Searches even where `get_move` would not. The first candidate is the move that `get_move` would play."""
        known = self._move_without_search(state) if visits is None else None
        for analysis in super().analyse(state, time_limit, visits):
            yield replace(analysis, candidates=sorted(analysis.candidates, key=lambda each: each.action != known))

    def move_from(self, analysis: Analysis) -> int:
        if analysis.win_rate is not None and self._move_without_search(analysis.state) is None:
            self._resign_if_lost(analysis.state, analysis.win_rate, analysis.visits + 1)
        return super().move_from(analysis)

    def clear_cache(self) -> None:
        super().clear_cache()
        self._last_search = None

    def _search_for_move(self, state: State, time_limit: float | None) -> Iterator[SingleTreeSearch]:
        budget, started = self._time.budget(state, time_limit), time.monotonic()
        rule = StoppingRule(budget, self._options.pacing)
        for search in self._search(state, self._visits, started + budget.most, self._last_search):
            if self._options.reuse:
                self._last_search = search
            yield search
            spent = time.monotonic() - started
            if rule.is_due(spent) and rule.should_stop(spent, search.move_visits(), *search.best_move()):
                return

    def _move_without_search(self, state: State) -> int | None:
        """A pass that ends the game with a win, or else the book's move, if there is one."""
        passing = state.game.pass_action
        if state.as_batch().avoided is not None:
            return None
        if passing is not None and not state.is_terminal and state.play(passing).winner == state.to_play:
            return passing
        return self._book.move(state, self._rng) if self._book else None

    def _resign_if_lost(self, state: State, win_rate: float, visits: int) -> None:
        if win_rate < self._options.resign and visits >= _VISITS_TO_RESIGN and may_resign(state):
            raise Resignation


class WeakenedAgent(BestAgent):
    """`best` below full strength. Only a clock cuts its search short, so it is as strong on any computer."""

    def _search_for_move(self, state: State, time_limit: float | None) -> Iterator[SingleTreeSearch]:
        return self._search(state, LEVELS[self._options.level].visits, self._time.deadline(state, time_limit))

    def _move_without_search(self, state: State) -> int | None:
        level, known = LEVELS[self._options.level], super()._move_without_search(state)
        if known is not None or level.visits:
            return known
        return draw_move(analysis_of(next(self._search(state, 0, math.inf))), level, self._rng)


@dataclass(frozen=True)
class BestOptions(NetworkOptions, PlayingConstants):
    """`puct` with a book, time management, tree reuse and up to four cores. In other games it plays by RAVE."""

    book: str = setting("", "An opening book of your own, or `none`; by default the shipped one, on 9x9 at level 10")
    seconds: float = setting(
        0.0, f"The time for a move, unless it is settled sooner; {_SECONDS_WITHOUT_CLOCK:g} without a clock", 0.001
    )
    threads: int = setting(0, "Threads that search together; by default the cores, up to 4", 1, 64)
    resign: float = setting(0.0, "It resigns below this win rate. From Python, `get_move` then raises", 0, 0.5)
    reuse: bool = setting(True, "Reuse the subtree of the moves that were played")
    pacing: bool = setting(True, "Stop early when the choice is settled, and think longer when it is close")
    level: int = setting(FULL_STRENGTH, "1 suits someone who has just learned the rules", 1, FULL_STRENGTH)

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        has_network = game.kind == game_of(self.checkpoint, game).kind if self.checkpoint else shipped_network(game)
        if not (self.held or has_network):
            return self._build_without_network(game, rng)
        return (BestAgent if self.level == FULL_STRENGTH else WeakenedAgent)(game, self, self._load_book(game), rng)

    def read_files(self) -> dict[Path, bytes]:
        return super().read_files() | contents_of(self.book)

    def _build_without_network(self, game: Game, rng: np.random.Generator) -> Agent:
        strong = RaveOptions(seconds=self.seconds or 1.0).build(game, rng)
        if self.level == FULL_STRENGTH:
            warn_once(f"best has no network for {game.size}x{game.size} {game.kind}, so it plays by RAVE.")
            return strong
        return MixedAgent(GreedyOptions().build(game, rng), strong, self.level, rng)

    def _load_book(self, game: Game) -> Book | None:
        uses_shipped_book = isinstance(game, Go) and game.size == 9 and self.level == FULL_STRENGTH
        if self.book == "none" or not (self.book or uses_shipped_book):
            return None
        book = load_book(user_path(self.book) if self.book else SHIPPED_BOOK)
        if book.game.size != game.size:
            raise InputError(f"{self.book} is a book for {book.game}, not for {game}")
        if self.book and book.game != game:
            warn_once(f"{self.book} is a book for {book.game}, so best does not use it in {game}.")
        return book
