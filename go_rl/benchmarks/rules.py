"""The speed of the rules of 9x9 Go, beside OpenSpiel's and pgx's, on one core.

Each side replays the same random games, and finds every legal move before each step. Only ours checks superko.
"""

import importlib

import numpy as np

from go_rl.benchmarks import jax_peers
from go_rl.benchmarks.timing import Row, installed, rates
from go_rl.games import Go

GAMES, MOVES = 1024, 80


def rules_rates() -> list[Row]:
    game = Go()
    turns = _random_games(game)

    def ours() -> None:
        batch = game.batch(GAMES)
        for actions in turns:
            batch.legal_mask()
            batch.step(actions)

    def open_spiel() -> None:
        theirs = importlib.import_module("pyspiel").load_game("go", {"board_size": game.size})
        for actions in lines:
            state = theirs.new_initial_state()
            for action in actions:
                state.legal_actions()
                state.apply_action(action)

    lines = turns.T.tolist()
    rate, peer_rate = rates(turns.size, ours, open_spiel if installed("pyspiel") else None, rounds=5)
    pgx_rate = jax_peers.on_one_core(jax_peers.step_rate, turns) if installed("pgx") else None
    label = "legal masks and steps a second"
    return [Row(label, rate, "OpenSpiel", peer_rate), Row(label, rate, "pgx", pgx_rate)]


def _random_games(game: Go) -> np.ndarray:
    """int [MOVES, GAMES] actions. Nobody passes who can move."""
    rng, batch, turns = np.random.default_rng(0), game.batch(GAMES), []
    for _ in range(MOVES):
        preferences = rng.random((GAMES, game.num_actions)) + (np.arange(game.num_actions) < game.size**2)
        turns.append((preferences * batch.legal_mask()).argmax(axis=1))
        batch.step(turns[-1])
    return np.array(turns)
