"""The speed of self-play, compared with the forward pass alone, which bounds it, and with pgx and mctx."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch

from go_rl.benchmarks import jax_peers
from go_rl.benchmarks.timing import Row, installed
from go_rl.games import Game
from go_rl.nets.backends.devices import find_device
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.network import Network
from go_rl.search.evaluator import Evaluator
from go_rl.training.actors.actor import Actor, Update, weights_of
from go_rl.training.actors.pool import Hosts
from go_rl.training.config import Config

_TURN_SECONDS = 0.3


class _Workloads:
    """The two things to compare: an actor, and as many threads that only run its untrained network."""

    def __init__(self, game: Game, config: Config, seed: int) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(0)
        network, selfplay = Network(game, config.network), config.selfplay
        device = find_device(config.device)
        evaluator = make_evaluator(
            network, device, config.precision, threads=selfplay.threads, batch_size=selfplay.games
        )
        self._evaluators = [evaluator] * selfplay.threads
        # A Gumbel search asks about several positions of each game at once.
        self._planes = sample_planes(game, network.encoder).take(np.arange(4 * selfplay.games), axis=0, mode="wrap")
        self._actor = Actor(game, np.random.SeedSequence(seed))
        self._actor.play(Update(config, weights_of(network)), 0)
        while not self._actor.play(None, _TURN_SECONDS).records:  # The first games' openings are not timed.
            pass

    def forward(self) -> int:
        def work(evaluator: Evaluator) -> int:
            deadline, evaluations = time.monotonic() + _TURN_SECONDS, 0
            while time.monotonic() < deadline:
                evaluations += len(evaluator(self._planes).values)
            return evaluations

        with ThreadPoolExecutor(len(self._evaluators)) as threads:
            return sum(threads.map(work, self._evaluators))

    def play(self) -> int:
        return self._actor.play(None, _TURN_SECONDS).evaluations


_workloads = cache(_Workloads)


def _take_turn(game: Game, config: Config, seed: int, playing: bool) -> tuple[int, float]:
    """Evaluations, and their seconds."""
    workloads = _workloads(game, config, seed)
    started = time.monotonic()
    return workloads.play() if playing else workloads.forward(), time.monotonic() - started


def bare_and_playing(game: Game, config: Config, hosts: Hosts, turns: int) -> tuple[float, float]:
    """Evaluations a second, without cache hits. The two take short turns, since a machine's speed drifts."""
    totals = np.zeros((2, hosts.actors, 2))  # bare or playing; the actor; evaluations or seconds
    with contextlib.ExitStack() as stack:
        submits = [stack.enter_context(hosts.start()) for _ in range(hosts.actors)]
        for turn in range(-1, 2 * turns):  # The first sets the processes up.
            futures = [submit(_take_turn, game, config, seed, turn % 2 == 1) for seed, submit in enumerate(submits)]
            totals[turn % 2] += np.array([future.result() for future in futures]) * (turn >= 0)
    bare, playing = (totals[..., 0] / totals[..., 1]).sum(axis=1).tolist()
    return bare, playing


def beside_mctx(game: Game, config: Config, rate: float) -> Row | None:
    """Given one core's evaluations a second. None where mctx cannot do the same work."""
    search = config.search
    if (game.kind, game.size, search.rule, find_device(config.device).type) != ("go", 9, "gumbel", "cpu"):
        return None
    work = (
        config.network.blocks,
        config.network.channels,
        config.selfplay.games,
        search.simulations,
        search.candidates,
    )
    theirs = jax_peers.on_one_core(jax_peers.selfplay_rate, *work) if installed("pgx", "mctx") else None
    return Row("the same, on each core", rate, "pgx with mctx", theirs)
