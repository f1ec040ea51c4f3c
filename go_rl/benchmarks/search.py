"""The speed of UCT and alpha-beta on 9x9 Go, beside OpenSpiel's, and of `mcts` beside mctx, on one core.

UCT: both run 5,000 simulations from the empty board, with the same exploration constant and one random playout
for each. OpenSpiel's C++ playouts choose among all legal moves; ours also check superko and keep their own eyes.

Alpha-beta: both search the same positions to depth 3 on the difference in stones, and must agree on the value.
OpenSpiel's search is Python over C++ rules, and counts stones in the board's text, its quickest way.

mcts: both play the first 30 moves of a batch of games by Gumbel search, with an untrained 4x32 network.
"""

import importlib
from pathlib import Path
from typing import Any, cast

import numpy as np

from go_rl.agents.classic import SearchAgent
from go_rl.agents.spec import load_agent
from go_rl.api.checkpoint import Checkpoint
from go_rl.api.search import mcts
from go_rl.benchmarks.jax_peers import on_one_core, selfplay_rate
from go_rl.benchmarks.timing import Row, installed, rates
from go_rl.games import Go, State
from go_rl.nets.network import Network, NetworkConfig

SIMULATIONS, DEPTH = 5000, 3
POSITIONS, MOVES = 12, 30  # Mid-game positions are this many random moves from the empty board.
BLOCKS, CHANNELS, GAMES, GUMBEL_SIMULATIONS, CANDIDATES = 4, 32, 64, 32, 16


def search_rates() -> list[Row]:
    game = Go()
    peer = _OpenSpiel(game) if installed("pyspiel") else None
    uct = load_agent(f"uct:playouts={SIMULATIONS}", game, seed=0)
    alphabeta = cast(SearchAgent, load_agent(f"alphabeta:depth={DEPTH},heuristic=stones", game, seed=0))
    states = _middle_games(game)

    def our_values() -> list[float]:
        return [round(alphabeta.search(state).value * game.num_actions) for state in states]

    if peer and peer.alphabeta(states) != our_values():
        raise RuntimeError("OpenSpiel's alpha-beta and ours disagree on a value")
    simulations = rates(SIMULATIONS, lambda: uct.get_move(game.initial_state()), peer.mcts if peer else None)
    searches = rates(POSITIONS, our_values, (lambda: peer.alphabeta(states)) if peer else None)
    return [
        Row("UCT, simulations a second", simulations[0], "OpenSpiel's C++ MCTS", simulations[1]),
        Row(f"alpha-beta, searches to depth {DEPTH} a second", searches[0], "OpenSpiel's Python", searches[1]),
        *_mcts_rates(game),
    ]


def _mcts_rates(game: Go) -> list[Row]:
    network = Checkpoint(Network(game, NetworkConfig(BLOCKS, CHANNELS)), Path(), 0, 0, trust=False)

    def play(precision: str) -> None:
        batch = game.batch(GAMES)
        for move in range(MOVES):
            batch.step(
                mcts(batch, network, GUMBEL_SIMULATIONS, seed=move, candidates=CANDIDATES, precision=precision).actions
            )

    ours = rates(GAMES * MOVES * GUMBEL_SIMULATIONS, lambda: play("auto"), lambda: play("float32"), rounds=2)
    work, theirs = (BLOCKS, CHANNELS, GAMES, GUMBEL_SIMULATIONS, CANDIDATES), None
    if installed("pgx", "mctx"):  # Its evaluations include each root's.
        theirs = on_one_core(selfplay_rate, *work) * GUMBEL_SIMULATIONS / (GUMBEL_SIMULATIONS + 1)
    labels = "mcts, simulations a second", "the same in float32"
    return [Row(label, rate, "pgx with mctx", theirs) for label, rate in zip(labels, ours, strict=True)]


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
