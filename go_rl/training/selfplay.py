"""The self-play training loop, as in AlphaZero (Silver et al., 2018).

Actors play with the newest weights, in processes or threads of their own. Meanwhile the learner trains on a replay
buffer of their recent games. With 0 actors, it takes turns at playing and learning. With `--data`, a part of each batch
comes from records, and some games start from their positions.
"""

import numpy as np

from go_rl.training.actors.actor import Update, weights_of
from go_rl.training.actors.curriculum import board_size
from go_rl.training.actors.pool import ROUND_SECONDS
from go_rl.training.actors.recorded_starts import openings_for
from go_rl.training.actors.start import start_actors
from go_rl.training.data.batches import Batches
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.parallel.cuda_step import first_in_line
from go_rl.training.run import Run, open_run
from go_rl.training.setup.request import Request


def train_selfplay(request: Request) -> None:
    with open_run(request) as run:
        if not run.is_finished():
            _play_and_learn(run, request)


def _play_and_learn(run: Run, request: Request) -> None:
    plan, learner, schedule = run.plan, run.learner, run.schedule
    replay = run.keep("replay", ReplayBuffer(plan.game, learner.network.encoder))
    records, _ = run.read_records(beside_selfplay=True)
    batches, rng = Batches(run, records), np.random.default_rng([plan.seed, plan.session, 0, 2])

    with start_actors(run, request.actors, request.ray) as actors, first_in_line(learner.device), run.session():
        is_unrated = learner.steps == 0
        while schedule.running:
            # Send the actors the newest weights, and the board to play on.
            size = board_size(plan.game, run.config.selfplay, schedule.progress, plan.minutes, learner.samples_seen)
            board = plan.game.resized(max(size, replay.largest_size))  # Extending a run must not shrink its board.
            if actors.wants_weights(schedule) or board != actors.game:
                network = learner.checked_network()
                openings = openings_for(board, network, records, run.config, rng)
                actors.publish(board, Update(run.config, weights_of(network), openings))

            # Take in the games that have ended.
            played = actors.collect(wait_seconds=0 if batches.allowed(replay) else ROUND_SECONDS)
            replay.add(played.records, run.config.selfplay, run.config.mixed_shares(board))
            run.archive.add(played.records)
            run.result.remember(played.records)
            run.metrics.count_games(played)

            # Learn from the replay buffer, for up to a round.
            run.tick()
            end_of_round = schedule.seconds + actors.training_seconds
            for samples in batches.of_selfplay(replay):
                run.step(samples)
                if schedule.seconds > end_of_round or not schedule.running:
                    break

            # Report.
            if schedule.often("curves", 10) or not schedule.running:
                run.metrics.log_games(replay, run.config)
            if run.is_due_to_rate(least_seconds=60) or schedule.progress >= 1 or is_unrated:
                run.rate()
                is_unrated = False
