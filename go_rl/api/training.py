"""The two trainers."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from go_rl.api.checkpoint import Checkpoint, load_checkpoint
from go_rl.common.errors import InputError
from go_rl.games import Game
from go_rl.records.record import Record
from go_rl.training import selfplay, supervised
from go_rl.training.setup.recipes import Trainer
from go_rl.training.setup.request import make_request

Data = str | Path | Record | Iterable[str | Path | Record]


def train_supervised(
    run: str | Path,
    *data: Data,
    game: Game | str | None = None,
    init: Checkpoint | str | Path | None = None,
    minutes: float | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    trust: bool = False,
) -> Checkpoint:
    """`go-rl train-supervised`, with `settings` for its `--set`. Returns the latest network."""
    if not (listed := _listed(data)) and data:  # The packaged games must not stand in for an empty list.
        raise InputError("the list of data is empty")
    return _train(
        "supervised", run, game, init, trust, data=listed, minutes=minutes, config=config, settings=settings, seed=seed
    )


def train_selfplay(
    run: str | Path,
    game: Game | str | None = None,
    init: Checkpoint | str | Path | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    actors: int | None = None,
    *,
    data: Data = (),
    config: str | Path | None = None,
    trust: bool = False,
) -> Checkpoint:
    """`go-rl train-selfplay`, with `settings` for its `--set`. Returns the latest network."""
    return _train(
        "self-play",
        run,
        game,
        init,
        trust,
        data=_listed([data]),
        minutes=minutes,
        config=config,
        settings=settings,
        seed=seed,
        actors=actors,
    )


def _listed(data: Iterable[Data]) -> list[Any]:
    return [each for part in data for each in ([part] if isinstance(part, str | os.PathLike | Record) else part)]


def _train(
    trainer: Trainer,
    run: str | Path,
    game: Game | str | None,
    init: Checkpoint | str | Path | None,
    trust: bool,
    **flags: Any,
) -> Checkpoint:
    if isinstance(init, Checkpoint):
        game, trust, flags["initial"] = game or init.game, trust or init._trust, init._network
    request = make_request(trainer, run, game=game, init=init, trust=trust, **flags)
    (supervised.train_supervised if trainer == "supervised" else selfplay.train_selfplay)(request)
    return load_checkpoint(request.folder / "latest.pt", request.game, trust=True)  # Training has just run that code.
