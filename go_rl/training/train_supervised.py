"""The supervised training loop: learn the moves and the winners of recorded games."""

import logging
from pathlib import Path

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.common.processes import thread_count
from go_rl.games import require_go
from go_rl.nets.inference import cpu_evaluator
from go_rl.training import distributed
from go_rl.training.accuracy import Accuracy, measure
from go_rl.training.dataset import Dataset
from go_rl.training.elo import EloRater
from go_rl.training.learner import Learner
from go_rl.training.loader import load_batches, shuffled_indices
from go_rl.training.metrics import Metrics
from go_rl.training.plan import Request, plan_run
from go_rl.training.run_folder import ELO_KEY, open_run_folder
from go_rl.training.schedule import Schedule, training_clock
from go_rl.training.session import is_finished, training_session
from go_rl.training.training_records import TrainingRecords

_log = logging.getLogger(__name__)

PACKAGED_GAMES = PACKAGED / "data" / "selfplay9.tar.xz"
_VALIDATION_POSITIONS = 8192  # at the end of a run, and a quarter as many during it


def train_supervised(request: Request, data: list[Path]) -> None:
    started, data = training_clock(), data or [PACKAGED_GAMES]
    records = TrainingRecords(data)
    with open_run_folder(request.folder) as folder:
        # Build the learner, and restore it if the folder holds a run.
        saved = folder.load_state()
        plan, network = plan_run(request, "supervised", saved, data, records.game_for)
        game, config = require_go(plan.game, "records are games of Go"), plan.config
        learner, schedule = Learner(network, config.learner, config.device), Schedule(plan, started)
        elo = EloRater(game, learner.device, seed=(plan.seed, plan.session))
        if saved:
            learner.load_state_dict(saved["learner"])
            schedule.restore(saved, learner.steps)
            elo.load_state_dict(saved[ELO_KEY])
            if is_finished(folder, plan, schedule):
                return

        def save() -> None:
            parts = {"learner": learner.state_dict(), ELO_KEY: elo.state_dict()}
            folder.save(plan.state_dict() | schedule.state_dict() | parts, learner.checked_network())

        # Read the games, and hold some out for validation.
        training, validation = records.datasets(plan, network.encoder)
        schedule.update(learner.steps)
        if not schedule.running and not saved:
            raise InputError(f"reading the games took all of the {plan.minutes:g} minutes: give more --minutes")
        indices = shuffled_indices(len(training), config.learner.batch_size, learner.samples_seen, plan.seed)
        batches = load_batches(((training, each) for each in indices), learner.device)
        repeatable = bool(config.steps)  # It cannot give up a thread later, so it leaves a core for other programs.
        learner.use_threads(thread_count(distributed.own_cores() - repeatable), repeatable)

        with training_session(folder, plan, schedule, learner, save) as metrics:
            while schedule.running:
                learner.step(next(batches), schedule.progress)
                schedule.update(learner.steps)

                if schedule.milestone("validate"):
                    _validate(learner, validation, _VALIDATION_POSITIONS // 4, metrics)
                if schedule.milestone(ELO_KEY, least_seconds=180):  # Rating is slow.
                    metrics.log_strength(learner.checked_network(), elo)
                if schedule.due_to_log():
                    metrics.log_losses()
                if schedule.milestone("snapshot"):
                    folder.save_snapshot(learner.checked_network(), learner.steps, schedule.seconds)
                if schedule.due_to_save():
                    save()

            if config.network.user_code:
                evaluator = cpu_evaluator(learner.checked_network().copy("cpu"), int8=not game.is_small)
                _log.info(f"Agents will run the network on {evaluator.backend}.")
            if accuracy := _validate(learner, validation, _VALIDATION_POSITIONS, metrics):
                _log.info(f"Held-out games: {accuracy}")
            if schedule.progress >= 1 and schedule.seconds > 60:  # In a shorter run it would take much of the time.
                metrics.log_strength(learner.checked_network(), elo)


@distributed.main_only
def _validate(learner: Learner, validation: Dataset, positions: int, metrics: Metrics) -> Accuracy | None:
    if len(validation) == 0:
        return None
    indices = np.linspace(0, len(validation) - 1, min(len(validation), positions)).astype(np.int64)
    accuracy = measure(learner.averaged, validation, indices)
    metrics.log({f"validation/{name}": value for name, value in accuracy._asdict().items() if isinstance(value, float)})
    return accuracy
