"""The strongest agent: `puct` with a book, a sense of time, a tree that it keeps, and more than one core."""

import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from go_rl.agents import classic
from go_rl.agents.base import Agent, Options, Resignation
from go_rl.agents.book import SHIPPED_BOOK, Book, load_book
from go_rl.agents.networks import game_of, load_network, suits_shipped
from go_rl.agents.neural import PuctAgent, load_kernels
from go_rl.agents.pacing import Pace, allowance
from go_rl.common.cores import cores
from go_rl.common.errors import InputError
from go_rl.common.settings import override, within
from go_rl.games import Game, Go, State
from go_rl.search.analysis import Analysis
from go_rl.search.evaluator import on_threads
from go_rl.search.tree import ONLY_TREE, TreeSearch

_MOST_VISITS = 40_000  # Handing on a full tree of 9x9 Go then takes under 400 MB.
_SURE_VISITS = 50  # It never resigns on fewer.


class BestAgent(PuctAgent):
    def __init__(self, game: Game, options: "_Best", book: Book | None, rng: np.random.Generator) -> None:
        evaluator, ownership = load_network(options.checkpoint, game)
        threads = options.threads or min(4, cores())
        load_kernels(game, evaluator, rng)
        super().__init__(game, on_threads(evaluator, threads), _MOST_VISITS, rng, ownership)
        self._options, self._book, self._most_leaves = options, book, 8 * threads
        self._kept: TreeSearch | None = None

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        if (known := self._known_move(state)) is not None:
            return known
        *_, search = self._think(state, time_limit)
        (action,), _, (value,) = search.conclude(ONLY_TREE)
        if (value + 1) / 2 < self._options.resign and search.forest.visits[0] >= _SURE_VISITS:
            raise Resignation
        return int(action)

    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        """It searches even where `get_move` would not, and puts the move that that would play first."""
        known = self._known_move(state) if visits is None else None
        for analysis in super().analyse(state, time_limit, visits):
            yield replace(analysis, candidates=sorted(analysis.candidates, key=lambda each: each.action != known))

    def _think(self, state: State, time_limit: float | None) -> Iterator[TreeSearch]:
        usual, most = allowance(state, time_limit, self._clock, self._options.seconds or math.inf)
        pace = Pace(usual, self._options.pacing)
        for search in self._grow(state, _MOST_VISITS, time.monotonic() + most, self._kept):
            if self._options.reuse:
                self._kept = search
            yield search
            if pace.is_done(search):
                return

    def _known_move(self, state: State) -> int | None:
        """A pass that ends the game with a win, or the book's move."""
        game = state.game
        if isinstance(game, Go) and not state.is_terminal and state.play(game.size**2).winner == state.to_play:
            return game.size**2
        return self._book.move(state, self._rng) if self._book else None


@dataclass(frozen=True)
class _Best:
    checkpoint: str = ""
    book: str = ""
    seconds: float = within(0.0, 0.001)  # 0, here and below, stands for "not given"
    threads: int = within(0, 1, 64)
    resign: float = within(0.0, 0, 0.5)
    reuse: bool = True
    pacing: bool = True

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        made_for = game_of(self.checkpoint, game)
        if (game.kind, game.size) != (made_for.kind, made_for.size):
            _say_once(f"best has no network for {game.size}x{game.size} {game.kind}, so it plays by RAVE.")
            return override(classic.NAMES["rave"](), {"seconds": self.seconds or 1}).build(game, rng)
        return BestAgent(game, self, self._load_book(game), rng)

    def _load_book(self, game: Game) -> Book | None:
        if self.book == "none" or not (self.book or suits_shipped(game)):
            return None
        book = load_book(Path(self.book).expanduser() if self.book else SHIPPED_BOOK)
        if book.game.size != game.size:
            raise InputError(f"{self.book} is a book for {book.game}, not for {game}")
        if self.book and book.game != game:
            _say_once(f"{self.book} is a book for {book.game}, so best does not use it in {game}.")
        return book


@cache
def _say_once(notice: str) -> None:
    print(notice, file=sys.stderr)


NAMES: dict[str, type[Options]] = {"best": _Best}
