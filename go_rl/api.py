"""The public functions for records, training and checkpoints. `go_rl/__init__.py` exports them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.agents.base import NetworkFile, holding_weights
from go_rl.agents.courtesy import CourteousAnalyser
from go_rl.agents.networks import SHIPPED, load_network, shipped_network
from go_rl.agents.neural import PuctAgent
from go_rl.common.errors import InputError
from go_rl.common.files import pinning, read_file, user_path, write_atomically
from go_rl.games import Game, Go, State
from go_rl.games.base import Encoder
from go_rl.nets import checkpoint as stored
from go_rl.nets.network import Network
from go_rl.records.collection import Collection
from go_rl.records.record import Record
from go_rl.records.sgf import write_record
from go_rl.search.analysis import Analysis
from go_rl.training import selfplay, supervised
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import PACKAGED_GAMES
from go_rl.training.report import accuracy
from go_rl.training.setup.recipes import Trainer
from go_rl.training.setup.request import make_request

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint(NetworkFile):
    path: Path
    game: Game
    steps: int  # of its run, when it was saved
    minutes: float
    _content: bytes = field(repr=False)
    _trust: bool = field(default=False, repr=False, compare=False)

    @property
    def encoder(self) -> Encoder:
        """A function from a batch to this network's input, float32 [B, P, S, S]."""
        return self._load().encoder

    def evaluate(self, state: State, visits: int = 0) -> Analysis:
        """The network's analysis of an unfinished state, after a search of so many visits."""
        game = state.game.for_search()
        with holding_weights(self):
            network = load_network(str(self.path), game, self._trust)
        agent: Any = PuctAgent(game, network, visits, np.random.default_rng(0))
        *_, analysis = (agent if game == state.game else CourteousAnalyser(agent)).analyse(state, visits=visits)
        return analysis

    def predict(self, records: Sequence[Record]) -> accuracy.Predictions:
        """At every position of the records, as `go-rl evaluate` does."""
        network, size = self._load(), self.game.size
        dataset = Dataset(self.game, network.encoder, [record for record in records if record.size == size])
        if len(dataset) == 0:
            raise InputError(f"{self.path} was made for {size}x{size}, and no record has a move on that board")
        return accuracy.predict_all(network, dataset)

    def __fspath__(self) -> str:
        return str(self.path)

    def _load(self) -> Network:
        with holding_weights(self):
            return stored.load_checkpoint(self.path, self.game, self._trust)


def load_checkpoint(path: str | Path | None = None, game: Game | None = None, *, trust: bool = False) -> Checkpoint:
    """`game` is for another board size, or a user's own game. `trust` runs the code of a user's own network."""
    path = (shipped_network(game or Go()) or SHIPPED) if path is None else user_path(path)
    content = read_file(path, "checkpoint")
    with pinning({path.absolute(): content}):  # A run may replace the file at any moment.
        game = stored.load_checkpoint(path, game, trust).game
        progress = stored.read_checkpoint(path).get("progress", {})
    return Checkpoint(path, game, progress.get("steps", 0), progress.get("minutes", 0.0), content, trust)


def load_run(folder: str | Path, game: Game | None = None, *, trust: bool = False) -> list[Checkpoint]:
    """A run's snapshots and its latest network, oldest first. A file that cannot be loaded is named in a warning."""
    folder = user_path(folder)
    paths = [*sorted(folder.glob("snapshots/*.pt")), folder / "latest.pt"]
    if not any(path.is_file() for path in paths):
        raise InputError(f"{folder} holds no run: it has no latest.pt")
    by_steps, errors = {}, []
    for path in paths:
        try:
            checkpoint = load_checkpoint(path, game, trust=trust)
            by_steps[checkpoint.steps] = checkpoint
        except InputError as error:
            errors.append(error)
    if not by_steps:  # They may all need trust, or a game.
        raise errors[0]
    for reason in errors:
        _log.warning(f"Skipped a checkpoint: {reason}.")
    return [by_steps[steps] for steps in sorted(by_steps)]


def read_records(*data: str | Path, size: int | None = None, held_out: bool = False) -> list[Record]:
    """The games of one size, by default the commonest. `held_out` keeps only those that training leaves out."""
    collection = Collection([user_path(each) for each in data] or [PACKAGED_GAMES])
    rows = collection.choose(size or collection.commonest_size, Config().data if held_out else None)
    return list(collection.table.records(collection.split(rows, Config.validation_share)[1] if held_out else rows))


def write_records(records: Iterable[Record], path: str | Path) -> None:
    """Save games of Go as one SGF collection, which replaces any file of that name."""
    path = user_path(path)
    if path.suffix.lower() != ".sgf":  # An SGF file under an archive's name could not be read back.
        raise InputError(f"records are written as SGF, so the name must end in .sgf, and {path} does not")
    write_atomically(path, b"".join(write_record(record, Go(record.size)) for record in records))


def train_supervised(
    run: str | Path,
    *data: str | Path,
    game: Game | str | None = None,
    init: Checkpoint | str | Path | None = None,
    minutes: float | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    trust: bool = False,
) -> Checkpoint:
    """`go-rl train-supervised`, with `settings` for its `--set`. Returns the latest network."""
    return _train(
        "supervised", run, game, init, trust, data=data, minutes=minutes, config=config, settings=settings, seed=seed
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
    data: str | Path | Sequence[str | Path] = (),
    config: str | Path | None = None,
    trust: bool = False,
) -> Checkpoint:
    """`go-rl train-selfplay`, with `settings` for its `--set`. Returns the latest network."""
    data = [data] if isinstance(data, str | Path) else data
    return _train(
        "self-play",
        run,
        game,
        init,
        trust,
        data=data,
        minutes=minutes,
        config=config,
        settings=settings,
        seed=seed,
        actors=actors,
    )


def _train(
    trainer: Trainer,
    run: str | Path,
    game: Game | str | None,
    init: Checkpoint | str | Path | None,
    trust: bool,
    **flags: Any,
) -> Checkpoint:
    if isinstance(init, Checkpoint):
        game, trust = game or init.game, trust or init._trust
    request = make_request(trainer, run, game=game, init=init, trust=trust, **flags)
    with holding_weights(init):
        (supervised.train_supervised if trainer == "supervised" else selfplay.train_selfplay)(request)
    return load_checkpoint(request.folder / "latest.pt", request.game, trust=True)  # Training has just run that code.
