#!/usr/bin/env python3
"""The squared error of networks' win rates, without search, at one position from each of some recorded 9x9 games.

It is a quicker and steadier gauge of a long run than a match.
"""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

import go_rl
from go_rl.agents.networks import load_network
from go_rl.games import Go, State
from go_rl.search.evaluator import in_batches

FIRST_MOVE, LAST_MOVE = 6, 50


def draw_positions(path: Path, most: int, rng: np.random.Generator) -> tuple[list[State], np.ndarray]:
    """States, and float [N] results from 0 to 1 for the player to move."""
    records = go_rl.read_records(path, size=9)
    games = [(each, each.result.value) for each in records if each.result and each.result.value is not None]
    states: list[State] = []
    results = []
    for index in rng.permutation(len(games)):
        (record, black_value), turn = games[index], rng.integers(FIRST_MOVE, LAST_MOVE + 1)
        if turn < len(record.moves) and not record.setup and len(states) < most:
            states.append(state := [*record.states()][turn])
            results.append((1 + black_value * (1 - 2 * state.to_play)) / 2)
    return states, np.array(results)


def network_win_rates(path: Path, states: list[State]) -> np.ndarray:
    """As agents run the network, which is in int8."""
    network, batches = load_network(str(path), Go()), [state.as_batch() for state in states]
    planes = np.concatenate([network.encoder.encode(each, each.legal_mask()) for each in batches])
    return (1 + in_batches(network.evaluator, 256)(planes).values) / 2


def katago_win_rates(command: str, states: list[State]) -> np.ndarray:
    asked = ["boardsize 9"]
    for state in states:
        moves = [f"play {'bw'[player]} {state.game.vertex(action)}" for player, action in state.moves]
        asked += ["clear_board", f"komi {state.game.komi}", *moves, "kata-raw-nn 0"]
    answer = subprocess.check_output(shlex.split(command), input="\n".join(asked) + "\n", text=True)
    wins, losses = (np.array(re.findall(rf"white{each} (\S+)", answer), float) for each in ("Win", "Loss"))
    return (1 + (wins - losses) * [2 * state.to_play - 1 for state in states]) / 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=Path)
    parser.add_argument("checkpoints", type=Path, nargs="+")
    parser.add_argument("--katago", help="a command that starts KataGo's GTP engine, to measure it too")
    parser.add_argument("--positions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    states, results = draw_positions(options.games, options.positions, np.random.default_rng(options.seed))
    win_rates = {"KataGo": katago_win_rates(options.katago, states)} if options.katago else {}
    win_rates |= {str(path): network_win_rates(path, states) for path in options.checkpoints}
    errors = {name: (each - results) ** 2 for name, each in win_rates.items()}
    first = next(iter(errors.values()))
    print(f"{len(states):,} positions. Each error, and its difference from the first with a 95% interval:")
    for name, each in errors.items():
        interval = 1.96 * np.std(each - first) / len(each) ** 0.5
        print(f"{each.mean():.4f}  {np.mean(each - first):+.4f} ± {interval:.4f}  {name}")
