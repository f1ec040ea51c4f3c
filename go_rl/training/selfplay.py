"""The self-play training loop, as in AlphaZero (Silver et al., 2018).

Actors play with the newest weights, in processes of their own. Meanwhile this process, the learner, trains on a replay
buffer of their recent games. With 0 actors, this process takes turns at playing and learning.
"""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.processes import thread_count
from go_rl.games import Game
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.training.actors.actor import Update, weights_of
from go_rl.training.actors.cluster import ray_hosts
from go_rl.training.actors.games import board_size, compile_kernels
from go_rl.training.actors.pool import ROUND_SECONDS, ActorPool, InProcessActor, local_hosts
from go_rl.training.actors.recorded_starts import recorded_starts
from go_rl.training.config import default_actors
from go_rl.training.data.batches import Mixture, Positions, load_batches
from go_rl.training.data.records import TrainingRecords
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.growth import Growth
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.elo import EloRater
from go_rl.training.run import is_finished, training_session
from go_rl.training.schedule import Schedule, training_clock
from go_rl.training.setup.folder import ARCHIVE_KEY, ELO_KEY, GameArchive, open_run_folder
from go_rl.training.setup.plan import Plan, Request, plan_run

_log = logging.getLogger(__name__)


def train_selfplay(
    request: Request, actors: int | None = None, ray: str | None = None, data: Sequence[Path] = ()
) -> None:
    """`ray` is "local" or a cluster's address. Without it, the actors are processes of this machine.

    With `data`, a part of each batch comes from those records, and some games start from their positions.
    """
    started, records = training_clock(), TrainingRecords(data)
    with open_run_folder(request.folder) as folder:
        # Build the learner and the replay buffer, and restore them if the folder holds a run.
        saved = folder.load_state()
        plan, network = plan_run(request, "self-play", saved, data, records.game_for)
        game, config = plan.game, plan.config
        learner, schedule = Learner(network, config.learner, config.device), Schedule(plan, started)
        replay = ReplayBuffer(game, network.encoder, config.selfplay)
        rng = np.random.default_rng([plan.seed, plan.session])
        (openings_rng,) = rng.spawn(1)  # Ranks publish at different times, but must draw the same batches.
        archive = GameArchive(folder.path, game, config.selfplay.games_megabytes)
        elo = EloRater(game, learner.device, seed=(plan.seed, plan.session))
        growth = Growth(plan.free)
        # What is saved with the run, by its key in state.pt:
        parts: dict[str, Any] = {"learner": learner, "replay": replay, "growth": growth}
        parts |= {ARCHIVE_KEY: archive, ELO_KEY: elo}
        if saved:
            for key, part in parts.items():
                part.load_state_dict(saved.pop(key))
            replay.samples_used = saved["samples_used"]
            schedule.restore(saved, learner.steps)
            if is_finished(folder, plan, schedule):
                return

        datasets = records.datasets(plan, network.encoder)[0] if data else {}

        def from_games(size: int) -> int:
            """The samples of a batch of this board size that come from self-play."""
            record_share = config.selfplay.record_share if size in datasets else 0
            return math.ceil(learner.config.batch_size * (1 - record_share))

        def save() -> None:
            averaged = learner.checked_network()
            archive.flush()  # The folder then holds the games that the saved run has seen.
            state = {key: part.state_dict() for key, part in parts.items()} | {"samples_used": replay.samples_used}
            folder.save(plan.state_dict() | schedule.state_dict() | state, averaged)

        def log_and_save_if_due() -> None:
            if schedule.due_to_log():
                metrics.log_losses()
            if schedule.milestone("snapshot"):
                folder.save_snapshot(learner.checked_network(), learner.steps, schedule.seconds)
            if schedule.due_to_save():
                save()

        def steps_allowed() -> int:
            """The learner waits for new games rather than use each position more than `reuse` times."""
            samples = plan.config.selfplay.reuse * replay.positions_added - replay.samples_used
            return max(0, int(samples / from_games(replay.largest_size)))

        def pick() -> tuple[Positions, np.ndarray]:
            window, indices = replay.sample(learner.config.batch_size, rng, from_games)
            if (dataset := datasets.get(window.game.size)) is None:
                return window, indices
            first = from_games(window.game.size)
            indices[first:] = -1 - rng.integers(len(dataset), size=len(indices) - first)
            return Mixture(window, dataset), indices

        def update_for(board: Game) -> Update:
            averaged, share, openings = learner.checked_network(), config.selfplay.misjudged_share, []
            for dataset in (datasets[size] for size in config.size_shares(board) if size in datasets):
                evaluator = TorchEvaluator(averaged.on_board(dataset.game))
                openings += recorded_starts(dataset, evaluator, share, openings_rng)
            return Update(plan.config, weights_of(averaged), openings)

        with (
            _start_actors(plan, learner, actors, ray) as pool,
            training_session(folder, plan, schedule, learner, save) as metrics,
        ):
            rate_first_network = learner.steps == 0
            while schedule.running:
                # Publish the weights, and the board to play on.
                size = board_size(game, config.selfplay, schedule.progress, plan.minutes)
                board = game.resized(max(size, replay.largest_size))  # Extending a run must not shrink its board.
                if pool.wants_weights(schedule) or board != pool.game:
                    pool.publish(board, update_for(board))

                # Take in the games that have ended.
                played = pool.collect(wait_seconds=0 if steps_allowed() else ROUND_SECONDS)
                replay.add(played.records, config.mixed_shares(board))
                archive.add(played.records)
                metrics.count_games(played)

                # Train on the replay buffer, for up to a round.
                schedule.update(learner.steps)
                end_of_round = schedule.seconds + pool.training_seconds
                for samples in load_batches((pick() for _ in range(steps_allowed())), learner.device):
                    learner.step(samples, schedule.progress)
                    replay.samples_used += from_games(samples.planes.shape[-1])
                    schedule.update(learner.steps)
                    if schedule.seconds > end_of_round or not schedule.running:
                        break
                    log_and_save_if_due()  # With 0 actors, a round can last minutes.

                # Grow the network and the search.
                grown = growth.next_config(plan.config, schedule, replay, timed=not isinstance(pool, InProcessActor))
                if grown != plan.config:
                    plan = dataclasses.replace(plan, config=grown)
                    learner.change(grown.learner, grown.network)

                # Report and save.
                if schedule.due("curves", 10) or not schedule.running:
                    metrics.log_games(replay, plan.config)
                if schedule.milestone(ELO_KEY, elo.interval(60)) or schedule.progress >= 1 or rate_first_network:
                    metrics.log_strength(learner.checked_network(), elo)
                    rate_first_network = False
                log_and_save_if_due()


@contextlib.contextmanager
def _start_actors(
    plan: Plan, learner: Learner, count: int | None, ray: str | None
) -> Iterator[ActorPool | InProcessActor]:
    """Start the actors here or on Ray, and give the learner the cores that they leave."""
    threads, seed = plan.config.selfplay.threads, distributed.own_seed((plan.seed, plan.session))
    device = learner.device
    if count != 0 and plan.uses_main_module():
        _log.info("Other processes cannot load code from this script or notebook, so self-play runs in this one.")
        count, ray = 0, None
    if count == 0:
        if ray:
            raise InputError("--actors 0 plays in this process, so it cannot go with --ray")
        # With one thread, a run of `steps` does not depend on the number of cores.
        learner.use_threads(1 if plan.config.steps else thread_count(distributed.own_cores()))
        yield InProcessActor(str(device), seed)
        return
    with contextlib.ExitStack() as stack:
        if ray:
            connect = distributed.main_only(lambda: stack.enter_context(ray_hosts(ray, count, device, threads)))
            hosts = connect() or local_hosts(0, device)
        else:
            hosts = local_hosts(count or default_actors(device), device)
        learner.use_threads(thread_count(distributed.own_cores() - hosts.local * threads))
        helper = hosts.device == device.type == "cpu"
        pool = stack.enter_context(contextlib.closing(ActorPool(hosts, seed, helper)))
        # Compiling in this process is not counted against the run's minutes, but waiting for an actor would be.
        compile_kernels(plan.game, learner.network.encoder, plan.config.search)
        yield pool
