"""A checkpoint as an object: a network in memory, which can be called, changed, played and saved."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from go_rl.agents.base import Analyser
from go_rl.agents.networks import SHIPPED, HeldNetwork, LoadedNetwork, ready_to_play, shipped_network
from go_rl.agents.spec import load_agent
from go_rl.common.errors import InputError
from go_rl.common.files import pinning, read_file, user_path
from go_rl.games import Batch, Game, Go, State
from go_rl.games.base import Encoder
from go_rl.nets import checkpoint as stored
from go_rl.nets.backends import cpu_batch
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.search.analysis import Analysis
from go_rl.training.data.dataset import Dataset
from go_rl.training.report import accuracy

_log = logging.getLogger(__name__)


class Outputs(NamedTuple):
    """float32, for the player to move. Each is None if the network lacks its head."""

    policy: np.ndarray | None  # [B, A]: the probabilities of the legal moves, all 0 in a finished game
    value: np.ndarray | None  # [B] in [-1, 1]
    lead: np.ndarray | None  # [B], in points
    ownership: np.ndarray | None  # [B, S * S] in [-1, 1]


class Checkpoint(HeldNetwork):
    """`path`, `steps` and `minutes` say where its weights came from, and how far that run had come."""

    def __init__(self, network: Network, path: Path, steps: int, minutes: float, trust: bool) -> None:
        self.path, self.game, self.steps, self.minutes = path, network.game, steps, minutes
        self._network, self._trust = network, trust
        self._version: object = None  # of the module, when `_ready` was filled
        self._ready: dict[tuple[Game, str, str], LoadedNetwork] = {}

    @property
    def module(self) -> nn.Module:
        """Change it in place, and calls, agents and `save` use the change."""
        return self._network.module

    @property
    def encoder(self) -> Encoder:
        """A function from a batch to this network's input, float32 [B, P, S, S]."""
        return self._network.encoder

    def __call__(self, batch: Batch) -> Outputs:
        """In float32, without search."""
        if not isinstance(batch, Batch):
            raise InputError(f"a checkpoint takes a batch, as from game.batch([state]), not a {type(batch).__name__}")
        network, legal, most = self.loaded(batch.game, "float32"), batch.legal_mask(), cpu_batch(batch.game.size)
        assert network.all_heads
        parts = np.split(network.encoder.encode(batch, legal), range(most, len(batch), most))
        logits, values, leads, _, ownership = map(np.concatenate, zip(*map(network.all_heads, parts), strict=True))
        logits = np.where(legal, logits, -1e9)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return Outputs(
            weights / weights.sum(axis=1, keepdims=True) * legal if "policy" in self._network.heads else None,
            values if network.has_value else None,
            leads if network.has_lead else None,
            ownership if network.ownership_head else None,
        )

    def save(self, path: str | Path) -> None:
        """With its present weights. This replaces any file of that name."""
        try:
            self._network.adapted(self.game)
        except InputError:
            advice = "A file holds only weights, so make the new layers an architecture of your own"
            raise InputError(f"the module's layers are no longer those of {self._network.config}. {advice}") from None
        stored.save_checkpoint(self._network, user_path(path), steps=self.steps, minutes=self.minutes)

    def evaluate(self, state: State, visits: int = 0) -> Analysis:
        """The network's analysis of an unfinished state, after a search of so many visits."""
        agent = load_agent("puct" if visits else "policy", state.game, seed=0, evaluator=self)
        assert isinstance(agent, Analyser)
        *_, analysis = agent.analyse(state, visits=visits)
        return analysis

    def predict(self, records: Sequence[Record]) -> accuracy.Predictions:
        """At every position of the records, as `go-rl evaluate` does."""
        size = self.game.size
        played = [replace(each, targets=None) for each in records if each.size == size]
        dataset = Dataset(self.game, self.encoder, played)
        if len(dataset) == 0:
            raise InputError(f"{self.path} was made for {size}x{size}, and no record has a move on that board")
        return accuracy.predict(self._network, dataset, np.arange(len(dataset)))

    def loaded(self, game: Game, precision: str, device: str = "cpu") -> LoadedNetwork:
        """Converting a module for the fast back end takes up to seconds, so that is done once for each change."""
        if (version := self._network.version()) != self._version:
            self._version, self._ready = version, {}
        if (key := (game, precision, device)) not in self._ready:
            network = self._network
            is_own_board = (game.kind, game.size) == (self.game.kind, self.game.size)
            fitted = network.on_board(game) if is_own_board else stored.fit_to_game(network, game, self.path)
            ready = ready_to_play(fitted, precision, device)
            self._ready[key] = ready._replace(renewed=lambda: self.loaded(*key))
        return self._ready[key]

    def contents(self) -> dict[Path, bytes]:
        return {self.path.absolute(): str(self._network.checksum()).encode()}

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Checkpoint {self.path}: {self._network.config} for {self.game}, after {self.steps:,} steps>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and (self.game, self.contents()) == (other.game, other.contents())

    def __hash__(self) -> int:
        return hash(self.game)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": {}}  # A back end cannot be copied.


def load_checkpoint(path: str | Path | None = None, game: Game | None = None, *, trust: bool = False) -> Checkpoint:
    """`game` is for another board size, or a user's own game. `trust` runs the code of a user's own network."""
    path = (shipped_network(game or Go()) or SHIPPED) if path is None else user_path(path)
    with pinning({path.absolute(): read_file(path, "checkpoint")}):  # A run may replace the file at any moment.
        network = stored.load_checkpoint(path, game, trust)
        progress = stored.read_checkpoint(path).get("progress", {})
    return Checkpoint(network, path, progress.get("steps", 0), progress.get("minutes", 0.0), trust)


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
