"""The Elo that TensorBoard shows: a policy without search, against the nearest of some fixed opponents."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from go_rl.agents.networks import LoadedNetwork
from go_rl.arena.network_match import play_networks
from go_rl.arena.statistics import elo_difference
from go_rl.common.files import PACKAGED
from go_rl.common.pauses import running_seconds
from go_rl.games import Game, Go
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.encoders import load_encoder
from go_rl.nets.network import Network
from go_rl.search.evaluator import Evaluation

# This network defines the scale, so it is never replaced, whichever network the agents ship with.
ANCHOR = PACKAGED / "checkpoints" / "elo-anchor.pt"
_ANCHOR_ENCODER = "planes-v1"
# Each opponent is the anchor's policy with a share of its moves made at random. These are the Elo ratings of those
# shares on 9x9, from 400 games of `play_networks` between each two neighbours.
OPPONENTS = {1.0: 0, 0.75: 400, 0.5: 800, 0.35: 1040, 0.2: 1310, 0.1: 1560, 0.0: 1900}
_MOST_TIME_SHARE = 0.05  # of a run, for the ratings during it


class EloRater:
    """In a game other than Go, the only opponent is the wholly random one."""

    def __init__(self, game: Game, device: torch.device, seed: tuple[int, ...]) -> None:
        self._game, self._device, self._rng = game, device, np.random.default_rng([*seed, 0, 1])
        self._games = 256 if device.type == "cuda" else 40 if game.size <= 9 else 10
        self._shares = list(OPPONENTS) if isinstance(game, Go) else [1.0]
        self._elo = 0.0  # the last result, which picks the next opponent
        self._seconds = 0.0  # that the last rating took

    def interval(self, least_seconds: float) -> float:
        """The least seconds between ratings. On a large board, one can take minutes."""
        return max(least_seconds, self._seconds / _MOST_TIME_SHARE)

    def rate(self, network: LoadedNetwork) -> tuple[float, float]:
        """Its Elo, and the 95% error. A lopsided match says little, so one against a closer opponent follows it."""
        started = running_seconds()
        for _ in range(3):
            share = self._nearest_opponent()
            tally = play_networks(self._game, network, self.opponent(share), self._games, 0, self._rng)
            difference, error = elo_difference(tally)
            self._elo = OPPONENTS[share] + difference
            if 0.1 < tally.share < 0.9 or self._nearest_opponent() == share:
                break
        self._seconds = running_seconds() - started
        return self._elo, error

    def opponent(self, random_share: float) -> LoadedNetwork:
        def evaluate(planes: np.ndarray) -> Evaluation:
            packed = self._rng.random((len(planes), self._game.num_actions + 3), np.float32)
            if (rows := np.flatnonzero(self._rng.random(len(planes)) >= random_share)).size:
                packed[rows] = self._anchor.evaluator(planes[rows]).pack()
            return Evaluation.unpack(packed)

        return LoadedNetwork(evaluate, load_encoder(_ANCHOR_ENCODER, self._game))

    def load(self, network: Network) -> LoadedNetwork:
        """Both sides play in float32, so that a rating does not depend on how well a network bears rounding."""
        return LoadedNetwork(make_evaluator(network, self._device, "float32"), network.encoder)

    def state_dict(self) -> dict[str, Any]:
        return {"elo": self._elo, "seconds": self._seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._elo, self._seconds = state["elo"], state["seconds"]

    def _nearest_opponent(self) -> float:
        return min(self._shares, key=lambda share: abs(OPPONENTS[share] - self._elo))

    @cached_property
    def _anchor(self) -> LoadedNetwork:
        return self.load(load_checkpoint(ANCHOR).adapted(self._game))  # It is convolutional, so it plays on any board.
