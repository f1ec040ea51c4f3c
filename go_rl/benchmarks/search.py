"""The speed of UCT and alpha-beta on 9x9 Go, beside OpenSpiel's, on one core.

UCT: both run 5,000 simulations from the empty board, with the same exploration constant and one random playout
for each. OpenSpiel's C++ playouts choose among all legal moves; ours also check superko and keep their own eyes.

Alpha-beta: both search the same positions to depth 3 on the difference in stones, and must agree on the value.
OpenSpiel's search is Python over C++ rules, and counts stones in the board's text, its quickest way.
"""

import importlib.util
import time
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from go_rl.agents import load_agent
from go_rl.agents.classic import SearchAgent
from go_rl.games import Go, State

SIMULATIONS, DEPTH = 5000, 3
POSITIONS, MOVES = 12, 30  # Mid-game positions are this many random moves from the empty board.


class Row(NamedTuple):
    label: str
    rate: float
    peer: str
    peer_rate: float | None  # None if OpenSpiel is not installed


def search_rates(rounds: int = 3) -> list[Row]:
    """Each rate is for a second of processor time, in the quickest of `rounds` turns that the two sides take."""
    game, peer = Go(), None
    if importlib.util.find_spec("pyspiel"):
        peer = _OpenSpiel(game)
    uct = load_agent(f"uct:playouts={SIMULATIONS}", game, seed=0)
    alphabeta = cast(SearchAgent, load_agent(f"alphabeta:depth={DEPTH},heuristic=stones", game, seed=0))
    states = _middle_games(game)

    def our_values() -> list[float]:
        return [round(alphabeta.search(state).value * game.num_actions) for state in states]

    if peer and peer.alphabeta(states) != our_values():
        raise RuntimeError("OpenSpiel's alpha-beta and ours disagree on a value")
    simulations = _rates(SIMULATIONS, rounds, lambda: uct.get_move(game.initial_state()), peer and peer.mcts)
    searches = _rates(POSITIONS, rounds, our_values, peer and (lambda: peer.alphabeta(states)))
    return [
        Row("UCT, simulations a second", simulations[0], "OpenSpiel's C++ MCTS", simulations[1]),
        Row(f"alpha-beta, searches to depth {DEPTH} a second", searches[0], "OpenSpiel's Python", searches[1]),
    ]


def _rates(work: int, rounds: int, ours: Callable[[], object], theirs: Any) -> tuple[float, float | None]:
    seconds = np.min([[_seconds(side) for side in (ours, theirs) if side] for _ in range(rounds)], axis=0)
    return float(work / seconds[0]), float(work / seconds[1]) if theirs else None


def _seconds(task: Callable[[], object]) -> float:
    started = time.process_time()
    task()
    return time.process_time() - started


def _middle_games(game: Go) -> list[State]:
    rng, states = np.random.default_rng(0), [game.initial_state()] * POSITIONS
    for _ in range(MOVES):
        states = [state.play(rng.choice(state.legal_actions()[:-1])) for state in states]
    return states


class _OpenSpiel:
    """It numbers its actions as we do."""

    def __init__(self, game: Go) -> None:
        self._spiel = importlib.import_module("pyspiel")
        self._minimax = importlib.import_module("open_spiel.python.algorithms.minimax")
        self._game = self._spiel.load_game("go", {"board_size": game.size, "komi": game.komi})

    def mcts(self) -> None:
        playouts = self._spiel.RandomRolloutEvaluator(1, 0)
        exploration, megabytes, solve, seed, verbose = 1.0, 1000, False, 0, False
        bot = self._spiel.MCTSBot(self._game, playouts, exploration, SIMULATIONS, megabytes, solve, seed, verbose)
        bot.step(self._game.new_initial_state())

    def alphabeta(self, states: list[State]) -> list[float]:
        """Each state's value, in stones. Black is to move."""
        values = []
        for state in states:
            theirs = self._game.new_initial_state()
            for move in state.moves:
                theirs.apply_action(move.action)
            values.append(self._minimax.alpha_beta_search(self._game, theirs, _black_less_white, DEPTH)[0])
        return values


def _black_less_white(state: Any) -> int:
    text = str(state)
    return text.count("X") - text.count("O")
