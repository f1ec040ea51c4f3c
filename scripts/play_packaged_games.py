#!/usr/bin/env python3
"""Play the packaged games: varied openings, and then the shipped network's first choices.

Its own self-play keeps to a few openings, and a network that learned from those alone was 200 Elo weaker.
"""

import argparse
from pathlib import Path

import numpy as np
from tqdm import trange

import go_rl
from go_rl.agents.networks import load_network
from go_rl.games import Go
from go_rl.games.base import NO_ACTION
from go_rl.records.record import Record, Result
from go_rl.search.config import TUNED
from go_rl.search.evaluator import in_random_symmetry
from go_rl.search.mcts import BatchedSearch

GAME, GAMES_AT_ONCE = Go(9), 500
TEMPERATURE, HALF_LIFE = 2.0, 8  # for the first move, and the moves after which it has halved


def play(rng: np.random.Generator) -> list[Record]:
    network, states, turns = load_network("", GAME), GAME.batch(GAMES_AT_ONCE), list[np.ndarray]()
    search = BatchedSearch(GAME, GAMES_AT_ONCE, TUNED.search_config(0), rng, network.encoder)
    evaluator = in_random_symmetry(network.evaluator, GAME, rng)
    while (rows := np.flatnonzero(~states.done)).size:
        logits = np.log(search.search(states.take(rows), evaluator).policies + 1e-300)
        noise = TEMPERATURE * 0.5 ** (len(turns) / HALF_LIFE) * rng.gumbel(size=logits.shape)
        actions = np.full(GAMES_AT_ONCE, NO_ACTION)
        actions[rows] = (logits * TUNED.policy_temperature * TUNED.prior_temperature + noise).argmax(axis=1)
        states.advance(actions)
        turns.append(actions)
    records = []
    for actions, score in zip(np.transpose(turns), states.scores().tolist(), strict=True):
        moves = np.column_stack([np.arange(len(actions)) % 2, actions])[actions != NO_ACTION]
        records.append(Record(GAME.size, GAME.komi, moves.astype(np.int16), Result.counted(score)).of_game(GAME))
    return records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the SGF file to write")
    parser.add_argument("--games", type=int, default=15_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    games = [game for _ in trange(0, options.games, GAMES_AT_ONCE, disable=None) for game in play(rng)]
    go_rl.write_records(games[: options.games], options.file)
