"""For the tests that train."""

import contextlib
import time

import numpy as np
import psutil
import torch
from helpers import uniform_evaluator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from go_rl.nets.checkpoint import load_checkpoint
from go_rl.search.config import SearchConfig
from go_rl.training.actors.games import SelfPlay, SelfPlayConfig

ON_CPU = ["--set", "device=cpu"]  # The defaults for a GPU are far too large for a miniature.
TINY = [*ON_CPU, "--set", "network.blocks=1", "--set", "network.channels=8", "--set", "learner.batch_size=32"]


def self_play(game, games, seed=0, rule="gumbel", openings=(), evaluator=None, **settings):
    """At least so many records, from a search without a network."""
    search, config = SearchConfig(rule=rule, simulations=4), SelfPlayConfig(games=4, **settings)
    loop, records = SelfPlay(game, game.default_encoder, search, config, np.random.default_rng(seed), openings), []
    while len(records) < games:
        records += loop.play(evaluator or uniform_evaluator(game))
    return records


def events(run):
    return EventAccumulator(str(run / "tensorboard")).Reload()


def curves(run):
    loaded = events(run)
    return {tag: loaded.Scalars(tag) for tag in loaded.Tags()["scalars"]}


def state_of(run):
    return torch.load(run / "state.pt")


def steps_of(run):
    return state_of(run)["learner"]["steps"] if (run / "state.pt").exists() else 0


def has_learned_past(run, steps):
    return (run / "tensorboard").exists() and any(point.step > steps for point in curves(run).get("loss/value", []))


def same_weights(*runs):
    one, other = (load_checkpoint(run / "latest.pt").module.state_dict() for run in runs)
    return all(torch.equal(one[name], other[name]) for name in one)


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextlib.contextmanager
def started(command, log, **options):
    """A process whose errors go to a file. If the test fails, it is ended with its descendants."""
    with log.open("w") as errors, psutil.Popen(list(map(str, command)), stderr=errors, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in [*process.children(recursive=True), process]:
                    each.kill()


def kill_and_see_nothing_stay(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no more children
        descendants = process.children(recursive=True)
        process.kill()
        process.wait()
        wait_until(lambda: not any(map(_is_alive, descendants)), 120)


def _is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
