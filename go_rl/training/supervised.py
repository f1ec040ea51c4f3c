"""Supervised training: learn the moves and winners of recorded games."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.games import Go
from go_rl.nets.hardware import cores
from go_rl.nets.torch_backend import TorchEvaluator
from go_rl.training.accuracy import Accuracy, measure
from go_rl.training.corpus import read_datasets
from go_rl.training.dataset import Dataset
from go_rl.training.run import Request, Run, open_run, say

PACKAGED_GAMES = PACKAGED / "data" / "selfplay9.tar.xz"
_VALIDATION_POSITIONS = 8192


def train_supervised(request: Request, data: list[Path]) -> None:
    data = data or [PACKAGED_GAMES]
    with open_run(request, "supervised", sorted(path.resolve().name for path in data)) as run:
        if run.game:
            if not isinstance(run.game, Go):
                raise InputError(f"records are games of Go, not of {run.game.kind}")
            run.prepare(run.game)
            if run.already_finished():
                return
        training, validation = read_datasets(run, data)
        if not run.going and not run.saved:
            raise InputError(f"reading the games took all of the {run.minutes:g} minutes: give more --minutes")
        learner = run.learner
        torch.set_num_threads(cores() if learner.device.type == "cpu" else 1)
        picks = _shuffled(len(training), learner.config.batch_size, learner.samples_seen, run.seed)
        with run.sitting():
            for samples in learner.batches((training, indices) for indices in picks):
                learner.step(samples, run.progress)
                if not run.going:
                    break
                if run.milestone("validate"):
                    _validate(run, validation)
                run.tick()
            if accuracy := _validate(run, validation):
                say(f"Held-out games: {accuracy}")


def _shuffled(count: int, batch_size: int, seen: int, seed: int) -> Iterator[np.ndarray]:
    """Batches that visit every index once before any twice, by long strides, so that resuming needs no state."""
    stride = next(step for step in itertools.count(round(count * 0.381966)) if math.gcd(step, count) == 1)
    offset = np.random.default_rng(seed).integers(count)
    for first in itertools.count(seen, batch_size):
        indices = (offset + np.arange(first, first + batch_size) % count * stride) % count
        yield np.random.default_rng([seed, first]).permutation(indices)  # A row's place picks its symmetry.


def _validate(run: Run, validation: Dataset) -> Accuracy | None:
    if len(validation) == 0:
        return None
    indices = np.linspace(0, len(validation) - 1, min(len(validation), _VALIDATION_POSITIONS)).astype(np.int64)
    accuracy = measure(TorchEvaluator(run.learner.averaged), validation, indices)
    curves = {name: value for name, value in accuracy._asdict().items() if isinstance(value, float)}
    run.log({f"validation/{name}": value for name, value in curves.items()})
    return accuracy
