#!/usr/bin/env python3
"""Measure the Elo of the fixed opponents in go_rl/training/report/elo.py: each plays the one below it."""

import itertools

import numpy as np
import torch

from go_rl import load_game
from go_rl.arena.network_match import play_networks
from go_rl.arena.statistics import elo_difference
from go_rl.training.report.elo import OPPONENTS, EloRater

if __name__ == "__main__":
    game, rng, elo = load_game(), np.random.default_rng(0), 0.0
    opponent = EloRater(game, torch.device("cpu"), seed=(0,)).opponent
    for below, share in itertools.pairwise(OPPONENTS):
        tally = play_networks(game, opponent(share), opponent(below), 400, 0, rng)
        elo += elo_difference(tally)
        print(f"{share:4.0%} at random: {elo:4.0f} Elo, from {tally}", flush=True)
