import contextlib
import time
from concurrent.futures import BrokenExecutor, Future

import psutil
import pytest
import torch

from go_rl.common import pauses
from go_rl.common.errors import InputError
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.training.actors.actor import SelfPlayBatch, Update, weights_of
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.actors.pool import ActorPool, Hosts, local_hosts
from go_rl.training.config import Config


class FakeActors:
    """A pool whose rounds end when the test says so."""

    def __init__(self, actors, timeout=1000):
        self.started = []  # for each actor, its rounds as (future, seed, weights)
        self.config = Config(selfplay=SelfPlayConfig(timeout=timeout))
        self.pool = ActorPool(Hosts(actors, "cpu", 0, self.start), seed=(0,))
        self.publish("first weights")

    def publish(self, weights):
        self.pool.publish("game", Update(self.config, weights))
        self.pool.collect(0)

    @contextlib.contextmanager
    def start(self):
        self.started.append(rounds := [])

        def submit(function, game, seed, update, seconds):
            rounds.append((Future(), seed, update and update.weights))
            return rounds[-1][0]

        yield submit

    def finish(self, actor, outcome):
        self.pool.collect(0)
        future = next(future for future, _, _ in self.started[actor] if not future.done())
        future.set_exception(outcome) if isinstance(outcome, Exception) else future.set_result(
            SelfPlayBatch(outcome, 0)
        )
        return self.pool.collect(0).records


def test_an_actor_is_never_far_ahead_and_is_sent_only_the_newest_weights():
    actors = FakeActors(1)
    for weights in ("second", "third"):
        actors.publish(weights)
    assert actors.finish(0, ["a game"]) == ["a game"]
    assert [weights for _, _, weights in actors.started[0]] == ["first weights", None, None, "third"]


def test_the_learner_plays_rather_than_wait(checkpoint):
    network, actors = load_checkpoint(checkpoint), FakeActors(1)
    pool = ActorPool(Hosts(1, "cpu", 0, actors.start), seed=(0,), helper=True)
    pool.publish(network.game, Update(Config(network=network.config), weights_of(network)))
    assert [pool.collect(seconds).evaluations > 0 for seconds in (0, 0, 0.01)] == [False, False, True]


def test_a_lost_actor_is_replaced_by_one_that_plays_other_games():
    actors = FakeActors(2)
    for _ in range(5):
        assert actors.finish(-1, ["a game"]) == ["a game"]
        actors.finish(-1, BrokenExecutor())
    actors.pool.collect(0)
    assert len({rounds[0][1] for rounds in actors.started}) == 7
    assert {rounds[0][2] for rounds in actors.started} == {"first weights"}


def test_an_actor_that_always_dies_ends_the_run():
    actors = FakeActors(2)
    with pytest.raises(InputError, match=r"lost 5 times in a row \(MemoryError: too large\)"):
        for _ in range(5):
            actors.finish(-1, [])
            actors.finish(-1, MemoryError("too large"))


def test_actors_that_hang_end_the_run():
    actors = FakeActors(2, timeout=0.01)
    with pytest.raises(InputError, match="no answer"):
        for _ in range(20):
            actors.pool.collect(0.02)


def test_an_actor_is_not_lost_because_the_machine_slept(monkeypatch):
    actors, now = FakeActors(1, timeout=100), time.monotonic()
    slept = pauses.paused_seconds() + 180
    monkeypatch.setattr(time, "monotonic", lambda: now + 180)
    monkeypatch.setattr(pauses, "paused_seconds", lambda: slept)
    actors.pool.collect(0)
    assert len(actors.started) == 1


def test_an_actor_may_wait_for_room_while_others_play(monkeypatch):
    actors, now = FakeActors(2, timeout=100), time.monotonic()
    for _ in range(50):
        now += 20
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        assert actors.finish(0, ["a game"]) == ["a game"]
    assert len(actors.started) > 6


@pytest.mark.slow
def test_a_killed_process_is_replaced(checkpoint, capsys):
    network, others = load_checkpoint(checkpoint), set(psutil.Process().children())
    pool = ActorPool(local_hosts(1, torch.device("cpu")), seed=(0,))
    with contextlib.closing(pool):
        pool.publish(network.game, Update(Config(network=network.config), weights_of(network)))
        pool.collect(0)
        (first,) = set(psutil.Process().children()) - others
        first.kill()
        while not pool.collect(1).records:
            pass
    assert "its process died" in capsys.readouterr().err
    assert set(psutil.Process().children()) == others
