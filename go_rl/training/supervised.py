"""The supervised training loop: learn the moves and the winners of recorded games."""

import logging

from go_rl.common.errors import InputError
from go_rl.common.processes import thread_count
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.training.data.batches import Batches
from go_rl.training.parallel import distributed
from go_rl.training.report.validation import Validation
from go_rl.training.run import Run, open_run
from go_rl.training.setup.request import Request

_log = logging.getLogger(__name__)


def train_supervised(request: Request) -> None:
    with open_run(request) as run:
        if not run.is_finished():
            _learn_from_records(run)


def _learn_from_records(run: Run) -> None:
    learner, schedule = run.learner, run.schedule
    training, held_out = run.read_records()
    if missing := [size for size in run.config.listed_sizes() if size not in training]:
        raise InputError(f"mixed_sizes has {missing[0]}, but --data has no usable game of that size")
    batches = Batches(run, training).of_records()
    if run.config.steps:  # It must repeat, so it cannot give up a thread later, and leaves a core for other programs.
        learner.use_threads(thread_count(distributed.own_cores() - 1), fixed=True)
    else:
        learner.use_threads(thread_count(distributed.own_cores()))

    with run.session():
        validation = Validation(run, held_out)
        while schedule.running:
            if validation.is_due():  # A step may save the run, so this must not follow it.
                validation.judge()
            run.step(next(batches))
            if run.is_due_to_rate(least_seconds=180):
                run.rate()

        if run.config.network.user_code:
            _log.info(f"Agents will run the network on {make_evaluator(learner.checked_network()).backend}.")
        validation.finish()
        if schedule.progress >= 1:
            run.rate()
