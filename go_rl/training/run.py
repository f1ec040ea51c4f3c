"""A run: what the two training loops share. It takes the steps, grows from stage to stage, saves, and resumes."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from go_rl.common.errors import InputError
from go_rl.training.data.game_store import Samples
from go_rl.training.data.records import Datasets
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.elo import EloRater
from go_rl.training.report.metrics import Metrics
from go_rl.training.report.status import describe_elo
from go_rl.training.result import Result
from go_rl.training.schedule import Schedule, training_clock
from go_rl.training.setup.folder import GameArchive, RunFolder, open_run_folder
from go_rl.training.setup.plan import plan_run
from go_rl.training.setup.request import Request

_log = logging.getLogger(__name__)

SAVE_SECONDS = 30
LOG_SECONDS = 5
_MOST_SAVING = 0.02  # of the time. A large replay buffer takes seconds to write.
_LAST_GROWTH = 0.5  # of the run. Later, a larger network would not make up for being slower.


class _Saved(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


Part = TypeVar("Part", bound=_Saved)


class Run:
    """`plan` is what was asked for, and never changes. `config` holds the settings of the stage that it has reached."""

    metrics: Metrics  # within a `session`

    def __init__(self, request: Request, folder: RunFolder) -> None:
        started = training_clock()
        self._folder, self._saved, self._records = folder, folder.load_state(), request.records
        self._parts: dict[str, _Saved] = {}
        self._save_seconds = 0.0  # that the last save took
        self.plan, network = plan_run(request, self._saved)
        self._stage = self._saved.get("stage", 0)  # its first sample
        plan, config = self.plan, self.plan.config_at(self._stage)
        self.config = config
        self.learner = self.keep("learner", Learner(network, config.learner, config.device, config.precision))
        self.result = self.keep("result", Result(self.learner))
        self.schedule = self.keep("schedule", Schedule(plan.minutes, config.steps, started))
        self.archive = self.keep("archive", GameArchive(folder.path, plan.game, config.selfplay.games_megabytes))
        self._elo = self.keep("elo", EloRater(plan.game, self.learner.device, seed=(plan.seed, plan.session)))
        if self._saved and not distributed.once(folder.has_network):
            _log.warning(f"{folder.latest} is missing or damaged, so it is rebuilt from state.pt.")
            folder.save_network(self.result.network(), self.learner.steps, self.schedule.seconds)

    def step(self, samples: Samples) -> None:
        """Learn from one batch."""
        self.learner.step(samples, self.schedule.progress)
        self.tick()

    def tick(self) -> None:
        """Read the clock, and do whatever is due."""
        learner, schedule = self.learner, self.schedule
        schedule.update(learner.steps)
        if schedule.progress < _LAST_GROWTH and (stage := self.plan.stage_at(learner.samples_seen)) > self._stage:
            self._stage, self.config = stage, self.plan.config_at(stage)
            learner.change(self.config.learner, self.config.network)
            _log.info(f"The stage from sample {stage:,} begins, with a {self.config.network} network.")
        if schedule.often("log", LOG_SECONDS):
            self.metrics.log_learning()
        if schedule.milestone("snapshot"):
            self._save_snapshot()
        if schedule.running and schedule.due("save", max(SAVE_SECONDS, self._save_seconds / _MOST_SAVING)):
            self._save()

    def is_due_to_rate(self, least_seconds: float) -> bool:
        return self.schedule.milestone("elo", self._elo.interval(least_seconds))

    def rate(self) -> None:
        """The newest network, or at the end the run's result."""
        network = self.result.network() if self.schedule.progress >= 1 else self.learner.checked_network()
        self.metrics.log_strength(network, self._elo)

    def read_records(self, beside_selfplay: bool = False) -> tuple[Datasets, Datasets]:
        """Those of `--data`: to learn from, and held out."""
        known = self.result.games
        if known is None and self._saved:  # An older run divided its games in another way.
            known = self._records.marks()
        training, held_out, learned = self._records.datasets(
            self.plan.game, self.config, self.learner.network.encoder, known, beside_selfplay
        )
        if training:
            self.result.games = learned
        if held_out and known is None:
            _log.warning("--init is too old to list the games that it learned, so some may be among those held out.")
        self.schedule.update(self.learner.steps)
        if training and not self.schedule.running and self.plan.session == 1:
            raise InputError(f"reading the games took all of the {self.plan.minutes:g} minutes: give more --minutes")
        return training, held_out

    def keep(self, name: str, part: Part) -> Part:
        """Save this with the run from now on, and restore it if the run is being resumed."""
        if self._saved:
            part.load_state_dict(self._saved.pop(name))
        self._parts[name] = part
        return part

    def is_finished(self) -> bool:
        """Does a saved run have nothing left to do? If so, this says how to extend it."""
        finished = not self.schedule.running
        if finished:
            self._require_steps()
            more = "steps" if self.config.steps else "--minutes"
            _log.info(f"{self._folder.path} is already finished. More {more} extend it.")
        return finished

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        """Saves before the block and after it, however it ends. Within it, a signal stops the schedule.

        Raises KeyboardInterrupt after saving, if the run was stopped before its end.
        """
        plan, folder, schedule, learner = self.plan, self._folder, self.schedule, self.learner
        _log.info(
            f"{'Starting' if plan.session == 1 else 'Resuming'} {folder.path} with the recipe {plan.recipe}: "
            f"{plan.game}, a {self.config.network} network, on {distributed.describe(learner.device)}."
        )
        try:
            with schedule.stopping_on_signals():
                schedule.update(learner.steps)
                self._save()
                folder.save_recipe(plan.as_toml())
                folder.remove_partial_files()
                with contextlib.closing(Metrics(folder.path / "tensorboard", plan, schedule, learner)) as self.metrics:
                    try:
                        yield
                        self.metrics.log_learning()
                        self._save_snapshot()
                    finally:
                        self._save()
        except OSError as error:
            raise InputError(f"{error}. {folder.path} keeps its last good state; the same command resumes") from error
        if schedule.progress < 1:
            _log.info(f"Saved {folder.path}. The same command resumes.")
            raise KeyboardInterrupt
        self._require_steps()
        elo = describe_elo(self.metrics.status())
        strength = f" Without search it has {elo}, where random play has 0." if elo else ""
        _log.info(f"Trained on {learner.samples_seen:,} samples. The network is {folder.latest}.{strength}")

    def _save(self) -> None:
        started, network = training_clock(), self.result.network()
        self.archive.flush()  # The folder then holds the games that the saved run has seen.
        parts = {name: part.state_dict() for name, part in self._parts.items()}
        self._folder.save(self.plan.state_dict() | {"stage": self._stage} | parts, network)
        (self._save_seconds,) = distributed.largest(training_clock() - started)

    def _save_snapshot(self) -> None:
        self._folder.save_snapshot(self.result.newest(), self.learner.steps, self.schedule.seconds)

    def _require_steps(self) -> None:
        if self.learner.steps == 0:
            raise InputError(
                f"{self._folder.path} learned nothing: its {self.plan.minutes:g} minutes ended before the first "
                "training step. Give more --minutes to extend it"
            )


@contextlib.contextmanager
def open_run(request: Request) -> Iterator[Run]:
    """A new run, or the one that the request's folder holds. The folder is locked meanwhile."""
    with open_run_folder(request.folder) as folder:
        yield Run(request, folder)
