import threading
import time
from pathlib import Path

import numpy as np

from go_rl import load_agent, load_game
from go_rl.agents.networks import LoadedNetwork
from go_rl.games import Move
from go_rl.records.record import Record, Result
from go_rl.search.evaluator import Evaluation

ROOT = Path(__file__).parent.parent
WALLS = " ".join(f"D{row} E{row}" for row in range(1, 10))  # White leads by 16.5.


def play(moves, game="go"):
    """The state after moves such as "E5 pass"."""
    state = load_game(game).initial_state()
    for vertex in moves.split():
        state = state.play(state.game.action(vertex))
    return state


def diagram(text, to_play=0, komi=0.5, rules="tromp-taylor"):
    """A Go position from rows of X, O and dots."""
    rows = text.split()[::-1]
    game = load_game(f"go:size={len(rows)},komi={komi},rules={rules}")
    stones = [Move("XO".index(mark), point) for point, mark in enumerate("".join(rows)) if mark != "."]
    return game.give_turn(game.start(komi, stones), to_play)


def uniform_evaluator(game):
    def evaluate(planes):
        return Evaluation.unpack(np.zeros((len(planes), game.num_actions + 3), np.float32))

    return evaluate


def as_network(evaluator, game):
    return LoadedNetwork(evaluator, game.default_encoder)


def random_records(game, count, length=30, seed=0):
    rng, records = np.random.default_rng(seed), []
    for _ in range(count):
        state = game.initial_state()
        while not state.is_terminal and len(state.moves) < length:
            state = state.play(rng.choice(state.legal_actions()))
        records.append(Record(game.size, game.komi, np.array(state.moves, np.int16), Result.counted(state.score)))
    return records


def can_lose(agent, state, player):
    """Is there any sequence of the other player's moves that beats the agent?"""
    if state.is_terminal:
        return state.winner == 1 - player
    actions = [agent.get_move(state)] if state.to_play == player else state.legal_actions()
    return any(can_lose(agent, state.play(action), player) for action in actions)


def graph_game(text, folder):
    (folder / "Tree.toml").write_text(text)
    return load_game(f"graph:file={folder / 'Tree.toml'}")


def classic_search(name, state, time_limit=None):
    return load_agent(name, state.game, seed=0).search(state, time_limit)


class WorkClock:
    """Replaces `time.monotonic` by a clock that only work advances, so that the machine's speed does not matter."""

    def __init__(self, monkeypatch):
        self.now, self._lock = 0.0, threading.Lock()
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr("go_rl.classic.deadline._TICK", 1e-9)  # This clock is exact, also on Windows.

    def charging(self, function, seconds):
        """The function, taking this long for each position in its first argument."""

        def charged(positions, *arguments):
            with self._lock:
                self.now += seconds * len(positions)
            return function(positions, *arguments)

        return charged


# Finished games. At komi 7.5, Black wins the first two by 1.5 and the seki by 5.5.
SETTLED = """
    ....XO...
    ..X.XO.O.
    ....XO...
    XXXXXOOOO
    ....XO...
    ..X.XO.O.
    XXXXXOOOO
    ....XO...
    ....XO..."""
ONE_DEAD_STONE = """
    ....XO...
    .O..XO...
    ....XO...
    ..XXXOOO.
    ....XO...
    ....XO...
    ..XXXOOO.
    ....XO...
    ....XO..."""
SEKI = """
    .OX.OX.X.
    OOX.OXXXX
    .OXXOX.X.
    OOOOXXXXX
    ...OX....
    ...OX....
    .O.OX.X..
    ...OX....
    ...OX...."""
SQUARE_FOUR = """
    OOOOOX...
    O..OOX.X.
    O..OOX...
    OOOOOX.X.
    XXXXXXXXX
    XXXXXXXXX
    OOOOOOOOO
    ..O...O..
    ..O...O.."""
