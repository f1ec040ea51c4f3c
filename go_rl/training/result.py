"""The network that a run hands over: its newest, unless an earlier one did better on held-out games."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from go_rl.nets.network import Experience, Network
from go_rl.records.record import Record
from go_rl.records.table import fingerprint
from go_rl.training.learner import Learner


class Best(NamedTuple):
    network: Network
    steps: int
    loss: float
    positions: int  # that were held out. With others, the loss could not be compared.
    is_earlier: bool = False  # Has a later network been judged worse?


class Result:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._played = learner, list[int]()
        self.games = learner.network.experience.games  # as in `Experience`, with this run's own
        self.best: Best | None = None
        self.last_judged = 0, 0.0  # samples and progress. A resumed run must go on to judge the same steps.

    def newest(self) -> Network:
        """Raises InputError if training has diverged."""
        if self._played and self.games is not None:
            self.games = np.union1d(self.games, np.array(self._played, np.uint64).astype(np.int32))
        self._played.clear()
        network = self._learner.checked_network()
        network.experience = Experience(self._learner.earlier_samples + self._learner.samples_seen, self.games)
        return network

    def network(self) -> Network:
        newest = self.newest()
        return self.best.network if self.best and self.best.is_earlier else newest

    def remember(self, played: Sequence[Record]) -> None:
        """Self-play's games are learned too, so they must not be held out when a later run reads them."""
        self._played += map(fingerprint, played)

    def judge(self, loss: float, positions: int) -> None:
        """Take note of the newest network's loss on the held-out games."""
        if self.best and loss > self.best.loss:
            self.best = self.best._replace(is_earlier=True)
        else:
            self.best = Best(self.newest().copy(), self._learner.steps, loss, positions)

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"games": None if self.games is None else torch.from_numpy(self.games)}
        state["last_judged"] = self.last_judged
        if self.best:
            network, *figures = self.best
            shape = {"blocks": network.config.blocks, "channels": network.config.channels}
            state["best"] = shape, network.module.state_dict(), network.experience.samples, figures
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.games = None if state["games"] is None else state["games"].numpy()
        self.last_judged = state.get("last_judged", self.last_judged)
        if "best" in state:
            (shape, weights, samples, figures), newest = state["best"], self._learner.averaged
            network = Network(newest.game, dataclasses.replace(newest.config, **shape))
            network.module.load_state_dict(weights)
            network.mixed_sizes, network.experience = newest.mixed_sizes, Experience(samples, self.games)
            self.best = Best(network, *figures)
