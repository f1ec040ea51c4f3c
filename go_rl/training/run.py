"""How a session of either training loop begins and ends. A run takes one more session each time it is resumed."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from go_rl.common.errors import InputError
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.metrics import Metrics
from go_rl.training.schedule import Schedule
from go_rl.training.setup.folder import RunFolder
from go_rl.training.setup.plan import Plan

_log = logging.getLogger(__name__)


def is_finished(folder: RunFolder, plan: Plan, schedule: Schedule) -> bool:
    """Does a saved run have nothing left to do? If so, this says how to extend it."""
    finished = not schedule.running and folder.has_network()
    if finished:
        _require_steps(folder, plan, schedule)
        _log.info(f"{folder.path} is already finished. More {'steps' if plan.config.steps else '--minutes'} extend it.")
    return finished


@contextlib.contextmanager
def training_session(
    folder: RunFolder, plan: Plan, schedule: Schedule, learner: Learner, save: Callable[[], None]
) -> Iterator[Metrics]:
    """Saves before the block and after it, however it ends. Within it, a signal stops the schedule.

    Raises KeyboardInterrupt after saving, if the run was stopped before its end.
    """
    action, place = "Starting" if plan.session == 1 else "Resuming", distributed.describe(learner.device)
    _log.info(f"{action} {folder.path}: {plan.game}, a {plan.config.network} network, on {place}.")
    try:
        with schedule.stopping_on_signals():
            schedule.update(learner.steps)
            save()
            folder.remove_partial_files()
            with contextlib.closing(Metrics(folder.path / "tensorboard", plan, schedule, learner)) as metrics:
                try:
                    yield metrics
                    metrics.log_losses()
                    folder.save_snapshot(learner.checked_network(), learner.steps, schedule.seconds)
                finally:
                    save()
    except OSError as error:
        raise InputError(f"{error}. {folder.path} keeps its last good state; the same command resumes") from error
    if schedule.progress < 1:
        _log.info(f"Saved {folder.path}. The same command resumes.")
        raise KeyboardInterrupt
    _require_steps(folder, plan, schedule)
    _log.info(f"Trained on {learner.samples_seen:,} samples. The network is {folder.latest}.")


def _require_steps(folder: RunFolder, plan: Plan, schedule: Schedule) -> None:
    if schedule.steps == 0:
        raise InputError(
            f"{folder.path} learned nothing: its {plan.minutes:g} minutes ended before the first training step. "
            "Give more --minutes to extend it"
        )
