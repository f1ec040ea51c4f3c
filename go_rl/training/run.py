"""A run's folder: its clock, its config, its curves, and everything needed to resume it."""

import contextlib
import dataclasses
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from go_rl.common.errors import InputError
from go_rl.common.settings import as_table, override
from go_rl.games import Game, stored_game
from go_rl.nets.checkpoint import is_finite, load_checkpoint, load_file, save_checkpoint, save_file
from go_rl.nets.hardware import find_device
from go_rl.nets.model import Network
from go_rl.training.config import Config, Kind, default_config
from go_rl.training.learner import Learner

VERSION = 1
DEFAULT_MINUTES = 10.0
_SAVE_SECONDS = 30
_OWN_LEFTOVERS = {".lock", "state.pt.partial"}


@dataclass(frozen=True)
class Request:
    """What the user asked for. What is left out comes from the run so far, or else from the defaults."""

    folder: Path
    game: Game | None = None
    init: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    minutes: float | None = None
    seed: int | None = None


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


class Run:
    """One sitting of a run. `open_run` makes it; a trainer calls `prepare`, then works inside `sitting`."""

    def __init__(self, request: Request, kind: Kind, data: list[str]) -> None:
        self.folder, self._request, self._kind, self._started = (request.folder, request, kind, time.monotonic())
        path = self.folder / "state.pt"
        self.saved = load_file(path, "run", VERSION) if path.exists() else {}
        init = "/".join(request.init.resolve().parts[-2:]) if request.init else None  # Most are called latest.pt.
        self._origin = {"training": kind, "data": data, "init": init}
        self.game = request.game
        self._initial: Network | None = None
        if self.saved:
            self._check_same_run()
            self._origin, self.game = self.saved["origin"], stored_game(self.saved["game"], request.game, self.folder)
        elif request.init:
            self._initial = load_checkpoint(request.init, request.game)
            self.game = self._initial.game
        self.minutes = request.minutes or self.saved.get("minutes", DEFAULT_MINUTES)
        self.seed = self.saved.get("seed", 0) if request.seed is None else request.seed
        self.sittings = self.saved.get("sittings", 0) + 1
        self.interrupted = False
        self._last_times: dict[str, float] = {}

    @property
    def seconds(self) -> float:
        """Spent on the run, over all its sittings."""
        return self.saved.get("seconds", 0.0) + time.monotonic() - self._started

    @property
    def progress(self) -> float:
        """From 0 to 1, by steps if the config sets their number and otherwise by time."""
        return self.learner.steps / self.config.steps if self.config.steps else self.seconds / (60 * self.minutes)

    @property
    def going(self) -> bool:
        return self.progress < 1 and not self.interrupted

    def prepare(self, game: Game) -> None:
        """Settle the config and build the learner. Nothing is written yet."""
        self.game, asked = game, self._request.settings
        if self.saved:
            base = override(Config(), self.saved["config"])
        else:
            device = find_device(override(Config(), asked).device)
            base = default_config(self._kind, game, self.minutes, device, from_nothing=self._initial is None)
            base = dataclasses.replace(base, network=self._initial.config) if self._initial else base
        self.config = override(base, asked)
        before = as_table(base)
        for key, value in as_table(self.config).items():
            if value != before[key] and key.startswith("network.") and (self.saved or self._initial):
                owner = self.folder if self.saved else self._request.init
                raise InputError(f"{key} cannot become {value}: the network of {owner} has {before[key]}")
            if value != before[key] and self.saved:
                say(f"{key} changes from {before[key]} to {value}.")
        torch.manual_seed(self.seed)
        network = self._initial or Network(game, self.config.network)
        self.learner = Learner(network, self.config.learner, find_device(self.config.device))
        if self.saved:
            self.learner.load_state_dict(self.saved["learner"])

    def already_finished(self) -> bool:
        finished = bool(self.saved) and not self.going
        if finished:
            say(f"{self.folder} is already finished. More {'steps' if self.config.steps else '--minutes'} extend it.")
        return finished

    @contextlib.contextmanager
    def sitting(self, **parts: Any) -> Iterator[None]:
        """Train inside this. Each part has a `state_dict`, and is restored now and saved with the run."""
        self._parts = parts
        if self.saved:
            for name, part in parts.items():
                part.load_state_dict(self.saved.pop(name))
        action = "Resuming" if self.saved else "Starting"
        say(f"{action} {self.folder}: {self.game}, a {self.config.network} network, on {self.learner.device}.")
        self._logged = (self.seconds, self.learner.samples_seen)
        with contextlib.ExitStack() as stack:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._interrupt))
            self._save()
            # Points past the saved step belong to work that was lost.
            writer = SummaryWriter(str(self.folder / "tensorboard"), purge_step=self.learner.steps + 1, flush_secs=10)
            self._writer = stack.enter_context(writer)
            bar_format = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            self._bar = stack.enter_context(
                tqdm(
                    desc=self._kind, total=1.0, initial=min(self.progress, 1), bar_format=bar_format, dynamic_ncols=True
                )
            )
            try:
                yield
                self._log_learner()
                self._snapshot()
            finally:
                self._save()
        if self.progress < 1:
            say(f"Saved {self.folder}. The same command resumes.")
            raise KeyboardInterrupt
        say(f"Trained on {self.learner.samples_seen:,} samples. The network is {self.folder / 'latest.pt'}.")

    def due(self, task: str, every: float) -> bool:
        """True once in every so many seconds."""
        if self.seconds - self._last_times.setdefault(task, self.seconds) < every:
            return False
        self._last_times[task] = self.seconds
        return True

    def milestone(self, task: str) -> bool:
        """True about ten times in a run, but at most every 15 seconds."""
        return self.due(task, max(15, 6 * self.minutes))

    def tick(self) -> None:
        """Log and save, when they are due."""
        if self.due("log", 5):
            self._log_learner()
        if self.milestone("snapshot"):
            self._snapshot()
        if self.due("save", _SAVE_SECONDS):
            self._save()

    def log(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, self.learner.steps)

    def check_finite(self) -> None:
        if not is_finite(self.learner.averaged):
            raise InputError(f"training made a NaN; {self.folder} keeps its last good state. Try lower learning rates")

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True

    def _check_same_run(self) -> None:
        asked = {**self._origin, "game": self._request.game and str(self._request.game)}
        for key, was in {**self.saved["origin"], "game": self.saved["game"]}.items():
            if asked[key] is not None and asked[key] != was:
                raise InputError(
                    f"{self.folder} holds a run whose {key} is {was}, not {asked[key]}: choose another --run"
                )

    def _log_learner(self) -> None:
        losses = self.learner.recent_losses()
        (then, seen), self._logged = self._logged, (self.seconds, self.learner.samples_seen)
        self._bar.n = min(self.progress, 1)
        if losses:
            self.log({f"loss/{name}": loss for name, loss in losses.items()})
            self.log({"throughput/samples_per_second": (self.learner.samples_seen - seen) / (self.seconds - then)})
            self._bar.set_postfix({name: f"{losses[name]:.3f}" for name in ("policy", "value") if name in losses})

    def _snapshot(self) -> None:
        (self.folder / "snapshots").mkdir(exist_ok=True)
        self._save_network(self.folder / "snapshots" / f"step-{self.learner.steps:08}.pt")

    def _save_network(self, path: Path) -> None:
        self.check_finite()
        save_checkpoint(self.learner.averaged, path, steps=self.learner.steps, minutes=self.seconds / 60)

    def _save(self) -> None:
        self.check_finite()
        state = {
            "origin": self._origin,
            "game": str(self.game),
            "config": as_table(self.config),
            "minutes": self.minutes,
            "seconds": self.seconds,
            "seed": self.seed,
            "sittings": self.sittings,
            "learner": self.learner.state_dict(),
            **{name: part.state_dict() for name, part in self._parts.items()},
        }
        save_file(self.folder / "state.pt", "run", VERSION, state)
        self._save_network(self.folder / "latest.pt")


@contextlib.contextmanager
def open_run(request: Request, kind: Kind, data: list[str]) -> Iterator[Run]:
    """Hold a new or resumable run's folder. Raises InputError if it is busy or holds anything else."""
    override(Config(), request.settings)  # A misspelt key is reported before any slow work.
    folder, is_new = request.folder, not request.folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    if "state.pt" not in names and names - _OWN_LEFTOVERS:
        raise InputError(f"{folder} is not empty and holds no run to resume: choose another --run")
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another command") from None
    try:
        with lock:
            yield Run(request, kind, data)
    finally:
        if is_new and {path.name for path in folder.iterdir()} <= {".lock"}:
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
