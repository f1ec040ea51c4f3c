"""The supervised training loop: learn the moves and the winners of recorded games."""

import itertools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.common.processes import thread_count
from go_rl.games import require_go
from go_rl.nets.backends.evaluators import cpu_evaluator
from go_rl.training.data.batches import load_batches, shuffled_indices
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import TrainingRecords
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.accuracy import Accuracy, measure
from go_rl.training.report.elo import EloRater
from go_rl.training.report.metrics import Metrics
from go_rl.training.run import is_finished, training_session
from go_rl.training.schedule import Schedule, training_clock
from go_rl.training.setup.folder import ELO_KEY, open_run_folder
from go_rl.training.setup.plan import Plan, Request, plan_run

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
        if missing := [size for size in network.mixed_sizes if size not in training]:
            raise InputError(f"mixed_sizes has {missing[0]}, but --data has no usable game of that size")
        batches = load_batches(_picks(training, plan, learner.samples_seen), learner.device)
        repeatable = bool(config.steps)  # It cannot give up a thread later, so it leaves a core for other programs.
        learner.use_threads(thread_count(distributed.own_cores() - repeatable), repeatable)

        with training_session(folder, plan, schedule, learner, save) as metrics:
            while schedule.running:
                learner.step(next(batches), schedule.progress)
                schedule.update(learner.steps)

                if schedule.milestone("validate"):
                    _validate(learner, validation, _VALIDATION_POSITIONS // 4, metrics)
                if schedule.milestone(ELO_KEY, elo.interval(least_seconds=180)):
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
            for size, accuracy in (_validate(learner, validation, _VALIDATION_POSITIONS, metrics) or {}).items():
                _log.info(f"Held-out games{'' if size == game.size else f' of {size}x{size}'}: {accuracy}")
            if schedule.progress >= 1 and schedule.seconds > 60:  # In a shorter run it would take much of the time.
                metrics.log_strength(learner.checked_network(), elo)


def _picks(training: Mapping[int, Dataset], plan: Plan, seen: int) -> Iterator[tuple[Dataset, np.ndarray]]:
    """Each batch's board size and int [B] positions, after `seen` samples. A resumed run goes on with the same ones."""
    shares, batch_size = plan.config.size_shares(plan.game), plan.config.learner.batch_size
    orders = [shuffled_indices(len(training[size]), batch_size, seen, plan.seed) for size in shares]
    for first, *indices in zip(itertools.count(seen, batch_size), *orders):
        chosen = np.random.default_rng([first, plan.seed]).choice(len(shares), p=list(shares.values()))
        yield training[list(shares)[chosen]], indices[chosen]


@distributed.main_only
def _validate(learner: Learner, validation: Mapping[int, Dataset], most: int, metrics: Metrics) -> dict[int, Accuracy]:
    """For each board size that has held-out games, on up to `most` positions."""
    accuracies = {}
    for size, dataset in validation.items():
        if len(dataset):
            indices = np.linspace(0, len(dataset) - 1, min(len(dataset), most)).astype(np.int64)
            accuracies[size] = measure(learner.averaged.on_board(dataset.game), dataset, indices)
            tag = f"validation_{size}x{size}" if size in learner.network.mixed_sizes else "validation"
            figures = accuracies[size]._asdict().items()
            metrics.log({f"{tag}/{name}": value for name, value in figures if isinstance(value, float)})
    return accuracies
