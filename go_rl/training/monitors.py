"""What a self-play run tells about itself: its games, their curves, and its strength."""

import copy
from collections import defaultdict
from typing import Any

import numpy as np

from go_rl.arena.network_match import play_networks
from go_rl.arena.statistics import elo_difference
from go_rl.common.files import write_atomically
from go_rl.games import Game
from go_rl.nets.inference import fast_evaluators
from go_rl.nets.model import Network
from go_rl.records.record import Record
from go_rl.records.sgf import write_record
from go_rl.training.actor import Harvest
from go_rl.training.replay import Replay
from go_rl.training.run import Run


class Journal:
    """What the actors played: curves in TensorBoard, and an SGF collection each time that the run is saved."""

    def __init__(self, run: Run, game: Game) -> None:
        self._run, self._game = run, game
        self._unsaved: defaultdict[str, list[bytes]] = defaultdict(list)  # by folder
        self._files = 0
        self._recent: list[Record] = []
        self._evaluations, self._since = 0, run.seconds

    def add(self, harvest: Harvest) -> None:
        for record in harvest.records:
            folder = "games" if record.size == self._game.size else "small-games"
            self._unsaved[folder].append(write_record(record, self._game))
        self._recent += harvest.records
        self._evaluations += harvest.evaluations

    def log(self, replay: Replay) -> None:
        if not self._recent:
            return
        seconds = self._run.seconds - self._since
        winners = [record.result.winner for record in self._recent if record.result]
        self._run.log({
            "throughput/evaluations_per_second": self._evaluations / seconds,
            "throughput/games_per_second": len(self._recent) / seconds,
            "games/length": float(np.mean([len(record.moves) for record in self._recent])),
            "games/black_wins": winners.count(0) / len(winners),
            "games/white_wins": winners.count(1) / len(winners),
            "games/board_size": replay.largest_size,
            "games/played": replay.games_added,
            "replay/positions": len(replay),
            "replay/reuse": self._run.learner.samples_seen / max(1, replay.positions_added),
        })  # fmt: skip
        self._recent, self._evaluations, self._since = [], 0, self._run.seconds

    def state_dict(self) -> dict[str, Any]:
        """Also writes out the new games, so that the folder holds the games that the saved run has seen."""
        for name, games in self._unsaved.items():
            folder = self._run.folder / name
            folder.mkdir(exist_ok=True)
            self._files += 1
            write_atomically(folder / f"{self._files:06}.sgf", b"".join(games))
        self._unsaved.clear()
        return {"files": self._files}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._files = state["files"]


class Yardstick:
    """Rates bare policies against an earlier network of the run, which is replaced once it is outclassed."""

    def __init__(self, network: Network) -> None:
        self._anchor, self._elo = copy.deepcopy(network), 0.0

    def rate(self, network: Network, rng: np.random.Generator) -> float:
        device = next(network.parameters()).device
        games = 48 if device.type == "cpu" else 256
        (new,), (old,) = (fast_evaluators(each, device, 1, games) for each in (network, self._anchor))
        tally = play_networks(network.game, new, old, games, 0, rng)
        elo = self._elo + elo_difference(tally)
        if tally.share > 0.8:
            self._anchor, self._elo = copy.deepcopy(network), elo
        return elo

    def state_dict(self) -> dict[str, Any]:
        return {"anchor": self._anchor.state_dict(), "elo": self._elo}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._anchor.load_state_dict(state["anchor"])
        self._elo = state["elo"]
