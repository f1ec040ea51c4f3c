"""Win rates without search, at one position from each recorded 9x9 game. All are for the player to move.

Their squared error is a quicker and steadier gauge of a long run than a match.
"""

import re
import shlex
import subprocess

import numpy as np

from go_rl.agents.networks import load_network
from go_rl.common.errors import InputError
from go_rl.games import Go, State
from go_rl.records.record import Record
from go_rl.search.evaluator import in_batches

FIRST_MOVE, LAST_MOVE = 6, 50


def draw_positions(records: list[Record], most: int) -> tuple[list[State], np.ndarray]:
    """States, and float [N] results from 0 to 1. The seed is fixed, so that every network gets the same ones."""
    games = [(each, each.result.value) for each in records if each.result and each.result.value is not None]
    rng, results = np.random.default_rng(0), []
    states: list[State] = []
    for index in rng.permutation(len(games)):
        record, black_value = games[index]
        turn = rng.integers(FIRST_MOVE, LAST_MOVE + 1)
        if turn < len(record.moves) and not record.setup and len(states) < most:
            states.append(list(record.states())[turn])
            results.append((1 + black_value * (1 - 2 * states[-1].to_play)) / 2)
    if not states:
        raise InputError("--data has too few even 9x9 games with a result")
    return states, np.array(results)


def network_win_rates(checkpoint: str, states: list[State], trust: bool) -> np.ndarray:
    """float [N], from the network as agents run it. An empty name stands for the shipped one."""
    network, batches = load_network(checkpoint, Go(), trust), [state.as_batch() for state in states]
    planes = np.concatenate([network.encoder.encode(each, each.legal_mask()) for each in batches])
    return (1 + in_batches(network.evaluator, 256)(planes).values) / 2


def katago_win_rates(command: str, states: list[State]) -> np.ndarray:
    """float [N]. KataGo answers for White."""
    asked = ["boardsize 9"]
    for state in states:
        moves = [f"play {'bw'[player]} {state.game.vertex(action)}" for player, action in state.moves]
        asked += ["clear_board", f"komi {state.game.komi}", *moves, "kata-raw-nn 0"]
    answer = subprocess.run(shlex.split(command), input="\n".join(asked) + "\n", stdout=subprocess.PIPE, text=True)
    wins, losses = (np.array(re.findall(rf"white{each} (\S+)", answer.stdout), float) for each in ("Win", "Loss"))
    if len(wins) != len(states):
        raise InputError(f"{command} did not answer kata-raw-nn")
    return (1 + (wins - losses) * [2 * state.to_play - 1 for state in states]) / 2
