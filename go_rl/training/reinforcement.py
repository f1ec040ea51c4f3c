"""Self-play training: actors play, the learner trains on their newest games, and round again."""

import time

import numpy as np
import torch

from go_rl.games import Game, Go, load_game
from go_rl.nets.hardware import cores
from go_rl.training.actor import weights_of
from go_rl.training.actor_pool import ROUND_SECONDS, local_actors
from go_rl.training.config import default_actors
from go_rl.training.monitors import Journal, Yardstick
from go_rl.training.replay import Replay, resized
from go_rl.training.run import Request, Run, open_run
from go_rl.training.selfplay import SelfPlayConfig


def train_selfplay(request: Request, actors: int | None = None) -> None:
    with open_run(request, "self-play", data=[]) as run:
        game = run.game or load_game()
        run.prepare(game)
        if run.already_finished():
            return
        learner, config = run.learner, run.config
        on_cpu, actors = learner.device.type == "cpu", actors or default_actors(learner.device)
        torch.set_num_threads(max(1, cores() - actors * config.selfplay.threads) if on_cpu else 1)
        rng = np.random.default_rng([run.seed, run.sittings])
        replay, journal, yardstick = Replay(game, config.selfplay), Journal(run, game), Yardstick(learner.averaged)

        with (
            local_actors(actors, config, seed=(run.seed, run.sittings, 1)) as pool,
            run.sitting(replay=replay, journal=journal, yardstick=yardstick),
        ):
            while run.going:
                # Extending a run sets its progress back, but never its board.
                board = resized(game, max(board_size(game, config.selfplay, run.progress), replay.largest_size))
                # Quantising costs an actor a third of a second, and a mature network changes slowly.
                if run.due("publish", min(3 + run.seconds / 50, 30) if on_cpu else 2) or board != pool.game:
                    run.check_finite()
                    pool.publish(board, weights_of(learner.averaged))
                harvest = pool.collect(patience=0 if _steps_owed(run, replay) else ROUND_SECONDS)
                journal.add(harvest)
                replay.add(harvest.records)
                _train(run, replay, rng)
                if run.due("curves", 10) or not run.going:
                    journal.log(replay)
                if run.milestone("strength") or run.progress >= 1:
                    run.log({"strength/elo_above_start": yardstick.rate(learner.averaged, rng)})
                run.tick()


def board_size(game: Game, config: SelfPlayConfig, progress: float) -> int:
    """Go is first learned on small boards, where a game costs a fraction as much and teaches the same tactics."""
    sizes = range(config.first_size, game.size, 2)
    if not isinstance(game, Go) or not sizes or progress >= config.small_share:
        return game.size
    ends = np.cumsum(np.power(sizes, 3))  # A larger board has more to teach, and its games take longer.
    return sizes[np.searchsorted(ends, progress / config.small_share * ends[-1])]


def _steps_owed(run: Run, replay: Replay) -> int:
    allowed = run.config.selfplay.reuse * replay.positions_added - run.learner.samples_seen
    return max(0, int(allowed / run.config.learner.batch_size))


def _train(run: Run, replay: Replay, rng: np.random.Generator) -> None:
    """For up to a round, and never ahead of the actors."""
    deadline = time.monotonic() + ROUND_SECONDS
    picks = (replay.pick(run.config.learner.batch_size, rng) for _ in range(_steps_owed(run, replay)))
    for samples in run.learner.batches(picks):
        run.learner.step(samples, run.progress)
        if time.monotonic() > deadline or not run.going:
            break
