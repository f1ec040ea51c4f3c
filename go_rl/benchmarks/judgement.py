"""Win rates and leads without search, at one position from each recorded game. All are for the player to move.

Their distance from a far stronger judge's is a quicker and steadier gauge of a long run than a match.
"""

import hashlib
import re
import shlex
import subprocess
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from go_rl.agents.networks import load_network
from go_rl.agents.review import costliest, review_moves
from go_rl.common.errors import InputError
from go_rl.common.files import write_atomically
from go_rl.games import Go, State
from go_rl.records import cache
from go_rl.records.record import Record
from go_rl.search.evaluator import in_batches

_FIRST_MOVE = 6


class Judgement(NamedTuple):
    win_rates: np.ndarray  # float [N], from 0 to 1
    leads: np.ndarray  # float [N], in points


def draw_positions(records: list[Record], most: int) -> dict[str, list[State]]:
    """Up to `most` of each kind, to be counted by area. The seed is fixed, so that every network gets the same ones."""
    rng, kinds = np.random.default_rng(0), defaultdict[str, list[State]](list)
    for record in (records[index] for index in rng.permutation(len(records))):
        stones = int(np.argmax(np.append(record.moves[:, 1], record.size**2) == record.size**2))  # before any pass
        if record.komi is None or stones <= _FIRST_MOVE:
            continue
        turn = rng.integers(_FIRST_MOVE, stones)
        states = kinds[f"{record.size}x{record.size}, {'handicap' if record.setup else 'even'}"]
        if len(states) < most:
            states.append(list(record.states())[turn])
    return dict(sorted(kinds.items()))


def by_network(checkpoint: str, states: list[State], trust: bool) -> Judgement:
    """From the network as agents run it. An empty name stands for the shipped one."""
    network, batches = load_network(checkpoint, Go(states[0].game.size), trust), [each.as_batch() for each in states]
    planes = np.concatenate([network.encoder.encode(each, each.legal_mask()) for each in batches])
    _, values, leads, _ = in_batches(network.evaluator, 64)(planes)
    return Judgement((1 + values) / 2, leads if network.has_lead else np.full(len(states), np.nan))


def points_lost(records: list[Record], checkpoint: str, trust: bool, judge: str) -> np.ndarray:
    """float [2, M]: by the reviews, and by KataGo's leads, what each listed mistake loses against the better move."""
    ours, states = [], []
    for record in records:
        before = list(record.states())
        for number, played, better, lost, _ in costliest(review_moves(record, checkpoint=checkpoint, trust=trust)):
            ours.append(lost)
            states += [before[number - 1].play(move.action) for move in (played, better[0])]
    leads = by_katago(judge, states).leads if states else np.zeros(0)
    return np.array([ours, leads[::2] - leads[1::2]], float)


def by_katago(command: str, states: list[State]) -> Judgement:
    """A large network takes a second for each position, so its answers are kept in the cache folder."""
    asked, size = [], 0
    for state in states:
        if size != state.game.size:
            asked.append(f"boardsize {(size := state.game.size)}")
        stones = [f"{'bw'[player]} {state.game.vertex(action)}" for player, action in (*state.setup, *state.moves)]
        asked += [f"komi {state.game.komi}", " ".join(["set_position", *stones[: len(state.setup)]])]
        asked += [*(f"play {each}" for each in stones[len(state.setup) :]), "kata-raw-nn 0"]
    question = "\n".join(asked) + "\n"
    kept = cache.folder() / f"judge-{hashlib.sha256((command + question).encode()).hexdigest()[:32]}.txt"
    if kept.exists():
        answer = kept.read_text("utf-8")
    else:
        answer = subprocess.run(shlex.split(command), input=question, stdout=subprocess.PIPE, text=True).stdout
    lines = re.findall(r"^white(?:Win|Loss|Lead) .*\n", answer, re.MULTILINE)
    if len(lines) != 3 * len(states):
        raise InputError(f"{command} did not answer kata-raw-nn")
    kept.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(kept, "".join(lines).encode())
    wins, losses, leads = np.array([line.split()[1] for line in lines], float).reshape(-1, 3).T  # for White
    signs = np.array([2 * state.to_play - 1 for state in states])
    return Judgement((1 + (wins - losses) * signs) / 2, leads * signs)
