"""How fast an actor's games arrive, and how much of the learner's time they take.

`go-rl bench capacity --ray local` measured these on the default machine of docs/benchmarks.md, with an untrained 4x32
network and 16 simulations:

    One actor                                  11.6 games per second, of 90 positions each
    A game sent to the learner                 16,400 bytes
    A set of weights                           350,000 bytes, or 2 MB for 6x64
    Writing SGF and filling the replay buffer  5,600 games per second, or up to 20,000 beside a local actor
    Requesting and receiving a round on Ray    3.8 ms of the learner's CPU time
    Learning on one core                       2,200 samples per second
"""

import contextlib
import math
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from go_rl.nets.network import Network
from go_rl.records.sgf import write_record
from go_rl.training.actors.actor import SelfPlayBatch, Update, merge, weights_of
from go_rl.training.actors.pool import ActorPool, Hosts, round_seconds
from go_rl.training.config import Config
from go_rl.training.data.batches import load_batches
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.learner import Learner


class Trial(NamedTuple):
    batches: list[SelfPlayBatch]
    seconds: float
    cpu_seconds: float  # that the learner's process spent on requesting and receiving them

    @property
    def games(self) -> float:
        """Per second."""
        return len(merge(self.batches).records) / self.seconds

    @property
    def evaluations(self) -> float:
        """Per second. Cache hits do not count."""
        return merge(self.batches).evaluations / self.seconds


class Costs(NamedTuple):
    """Of one actor, and of a learner on one thread."""

    games: float  # per second
    positions: float  # to learn from, in a game
    game_bytes: float
    weight_bytes: int
    round_cost: float  # the learner's seconds for each round, whatever was played in it
    intake: float  # games a second that the learner can write as SGF and add to its replay buffer
    samples: float  # per second

    def actors(self, reuse: float) -> float:
        """How many actors the learner keeps up with, if it uses each position so often."""
        receiving = self.round_cost / round_seconds(1) + self.games / self.intake
        return 1 / (receiving + reuse * self.games * self.positions / self.samples)


def play(network: Network, config: Config, hosts: Hosts, seconds: float, publish_every: float = math.inf) -> Trial:
    """Self-play without a learner. The seed is fixed, so that all hosts play the same games."""
    with contextlib.closing(ActorPool(hosts, seed=(0,))) as pool:
        pool.publish(network.game, update := Update(config, weights_of(network)))
        while not pool.collect(wait_seconds=1).records:  # Start-up, and the first games' openings, are not timed.
            pass
        batches: list[SelfPlayBatch] = []
        started, used, published = time.monotonic(), time.process_time(), 0
        while (passed := time.monotonic() - started) < seconds or not merge(batches).records:
            if passed // publish_every > published:
                published += 1
                pool.publish(network.game, update)
            batches.append(pool.collect(wait_seconds=1))
        return Trial(batches, passed, time.process_time() - used)


def play_side_by_side(network: Network, config: Config, hosts_to_compare: list[Hosts], seconds: float) -> list[Trial]:
    """At the same time, since a machine's speed drifts, and with new weights as often as a run ever sends them."""
    with ThreadPoolExecutor(len(hosts_to_compare)) as threads:
        return list(threads.map(lambda hosts: play(network, config, hosts, seconds, publish_every=3), hosts_to_compare))


def measure_costs(network: Network, config: Config, one_actor: Hosts, seconds: float) -> Costs:
    trial, game = play(network, config, one_actor, seconds), network.game
    rounds = sum(batch.evaluations > 0 for batch in trial.batches)
    round_cost = max(0, trial.cpu_seconds - trial.seconds * _idle_share(seconds / 8)) / rounds
    records, replay = merge(trial.batches).records, ReplayBuffer(game, network.encoder, config.selfplay)
    replay.add(records)  # This loads the kernels.
    positions = replay.positions_added / len(records)
    started = time.process_time()
    for record in records:
        write_record(record, game)
    replay.add(records)
    intake = len(records) / max(time.process_time() - started, 1e-6)
    game_bytes, weight_bytes = len(pickle.dumps(records)) / len(records), len(pickle.dumps(weights_of(network)))
    samples = _samples_a_second(Network(game, config.network), config, replay, seconds / 8)
    return Costs(trial.games, positions, game_bytes, weight_bytes, round_cost, intake, samples)


def _idle_share(seconds: float) -> float:
    """The share of a core that this process uses while idle. Ray's own threads take that with any number of actors."""
    used = time.process_time()
    time.sleep(seconds)
    return (time.process_time() - used) / seconds


def _samples_a_second(network: Network, config: Config, replay: ReplayBuffer, seconds: float) -> float:
    torch.set_num_threads(1)
    learner, rng = Learner(network, config.learner, config.device), np.random.default_rng(0)
    batches = load_batches(iter(lambda: replay.sample(config.learner.batch_size, rng), None), learner.device)
    for _ in range(3):  # The first steps set up libraries and record a GPU's graph, so they are not timed.
        learner.step(next(batches), 0)
    started, seen = time.monotonic(), learner.samples_seen
    while time.monotonic() < started + seconds:
        learner.step(next(batches), 0)
    learner.recent_losses()  # It waits for a GPU to finish.
    return (learner.samples_seen - seen) / (time.monotonic() - started)
