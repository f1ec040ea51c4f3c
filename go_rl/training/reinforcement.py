"""Self-play training: actors play, the learner trains on their newest games, and round again."""

import copy
import time
from typing import Any

import numpy as np
import torch

from go_rl.arena.network_match import play_networks
from go_rl.arena.statistics import elo_difference
from go_rl.common.files import write_atomically
from go_rl.games import Game, load_game
from go_rl.nets.hardware import cores
from go_rl.nets.model import Network
from go_rl.nets.torch_backend import TorchEvaluator
from go_rl.records.record import Record
from go_rl.records.sgf import write_record
from go_rl.training.actor import Harvest, weights_of
from go_rl.training.actor_pool import ROUND_SECONDS, local_actors
from go_rl.training.dataset import Dataset
from go_rl.training.run import Request, Run, open_run


def train_selfplay(request: Request, actors: int | None = None) -> None:
    with open_run(request, "self-play", data=[]) as run:
        game = run.game or load_game()
        run.prepare(game)
        if run.already_finished():
            return
        learner, config = run.learner, run.config
        on_cpu = learner.device.type == "cpu"
        actors = actors or (max(1, cores() // 2) if on_cpu else 3 if cores() >= 8 else 1)
        torch.set_num_threads(max(1, cores() - actors * config.selfplay.threads) if on_cpu else 1)
        rng = np.random.default_rng([run.seed, run.sittings])
        replay, journal, yardstick = (Dataset(game, searched=True), Journal(run, game), Yardstick(learner.averaged))

        with (
            local_actors(actors, game, config, (run.seed, run.sittings, 1)) as pool,
            run.sitting(replay=replay, journal=journal, yardstick=yardstick),
        ):
            pool.publish(weights_of(learner.averaged))
            while run.going:
                harvest = pool.collect(patience=0 if _steps_owed(run, replay) else ROUND_SECONDS)
                journal.add(harvest)
                replay.add(harvest.records)
                replay.keep_newest(_window(run, replay))
                _train(run, replay, rng)
                # Quantising costs an actor a third of a second, and a mature network changes slowly.
                if run.due("publish", min(3 + run.seconds / 50, 30) if on_cpu else 2):
                    run.check_finite()
                    pool.publish(weights_of(learner.averaged))
                if run.due("curves", 10):
                    journal.log(replay)
                if run.milestone("strength"):
                    run.log({"strength/elo_above_start": yardstick.rate(learner.averaged, rng)})
                run.tick()
            journal.log(replay)
            if run.progress >= 1:
                run.log({"strength/elo_above_start": yardstick.rate(learner.averaged, rng)})


def _window(run: Run, replay: Dataset) -> int:
    """Early games soon mislead; later ones stay useful for longer."""
    config = run.config.selfplay
    return min(config.window_maximum, config.window_minimum + int(config.window_share * replay.positions_added))


def _steps_owed(run: Run, replay: Dataset) -> int:
    allowed = run.config.selfplay.reuse * replay.positions_added - run.learner.samples_seen
    return max(0, int(allowed / run.config.learner.batch_size))


def _train(run: Run, replay: Dataset, rng: np.random.Generator) -> None:
    """For up to a round, and never ahead of the actors."""
    deadline, size = time.monotonic() + ROUND_SECONDS, run.config.learner.batch_size
    picks = (rng.integers(len(replay), size=size) for _ in range(_steps_owed(run, replay)))
    for samples in run.learner.batches(replay, picks):
        run.learner.step(samples, run.progress)
        if time.monotonic() > deadline or not run.going:
            break


class Journal:
    """What the actors played: curves in TensorBoard, and an SGF collection each time that the run is saved."""

    def __init__(self, run: Run, game: Game) -> None:
        self._run, self._game = run, game
        self._unsaved: list[bytes] = []
        self._files = 0
        self._recent: list[Record] = []
        self._evaluations, self._since = 0, run.seconds

    def add(self, harvest: Harvest) -> None:
        self._unsaved += [write_record(record, self._game) for record in harvest.records]
        self._recent += harvest.records
        self._evaluations += harvest.evaluations

    def log(self, replay: Dataset) -> None:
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
            "games/played": replay.games_added,
            "replay/positions": len(replay),
            "replay/reuse": self._run.learner.samples_seen / max(1, replay.positions_added),
        })  # fmt: skip
        self._recent, self._evaluations, self._since = [], 0, self._run.seconds

    def state_dict(self) -> dict[str, Any]:
        """Also writes out the new games, so that the folder holds the games that the saved run has seen."""
        if self._unsaved:
            folder = self._run.folder / "games"
            folder.mkdir(exist_ok=True)
            self._files += 1
            write_atomically(folder / f"{self._files:06}.sgf", b"".join(self._unsaved))
            self._unsaved = []
        return {"files": self._files}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._files = state["files"]


class Yardstick:
    """Rates bare policies against an earlier network of the run, which is replaced once it is outclassed."""

    def __init__(self, network: Network) -> None:
        self._anchor, self._elo = copy.deepcopy(network), 0.0

    def rate(self, network: Network, rng: np.random.Generator) -> float:
        games = 48 if next(network.parameters()).device.type == "cpu" else 1024
        tally = play_networks(network.game, TorchEvaluator(network), TorchEvaluator(self._anchor), games, 0, rng)
        elo = self._elo + elo_difference(tally)
        if tally.share > 0.8:
            self._anchor, self._elo = copy.deepcopy(network), elo
        return elo

    def state_dict(self) -> dict[str, Any]:
        return {"anchor": self._anchor.state_dict(), "elo": self._elo}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._anchor.load_state_dict(state["anchor"])
        self._elo = state["elo"]
