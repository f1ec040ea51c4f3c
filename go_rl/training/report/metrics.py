"""What a run reports: a progress bar in the terminal, and curves, pictures and text in TensorBoard."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary
from tqdm import tqdm

from go_rl.agents.networks import LoadedNetwork
from go_rl.common.files import writing
from go_rl.games import State
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.training.actors.actor import SelfPlayBatch
from go_rl.training.config import Config
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.elo import EloRater
from go_rl.training.report.pictures import draw_game, draw_policy
from go_rl.training.schedule import Schedule
from go_rl.training.setup.plan import Plan

_log = logging.getLogger(__name__)

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Metrics:
    """The reports of one session."""

    def __init__(self, folder: Path, plan: Plan, schedule: Schedule, learner: Learner) -> None:
        self._schedule, self._learner = schedule, learner
        self._losses_logged = schedule.seconds, learner.samples_seen
        self._games_logged, self._evaluations = schedule.seconds, 0
        self._new_games: list[Record] = []
        self._newest_game: Record | None = None
        self._backends: set[str] = set()
        self._open(folder, plan)

    @distributed.main_only
    def _open(self, folder: Path, plan: Plan) -> None:
        self._events = _EventFile(folder, self._learner.steps)
        table = {"recipe": plan.recipe, "game": plan.game, **plan.origin, **plan.table()}
        rows = [f"{key} | `{value}`" for key, value in table.items() if value not in (None, [])]
        self.log({"config": "\n".join(["Setting | Value", "--- | ---", *rows])})
        done = min(self._schedule.progress, 1)
        self._bar = tqdm(desc=plan.origin["training"], total=1, initial=done, bar_format=_BAR, dynamic_ncols=True)

    @distributed.main_only
    def close(self) -> None:
        self._bar.close()

    @distributed.main_only
    def log(self, values: Mapping[str, float | str | Image]) -> None:
        """Numbers, pictures or text, by their tags in TensorBoard."""
        self._events.add(values, self._learner.steps)

    def log_losses(self) -> None:
        """Their means since the last call. Raises InputError if training has diverged."""
        self._learner.checked_network()
        self._show_losses(self._learner.recent_losses())

    @distributed.main_only
    def _show_losses(self, losses: dict[str, float]) -> None:
        now, samples = self._schedule.seconds, self._learner.samples_seen
        (then, samples_then), self._losses_logged = self._losses_logged, (now, samples)
        self._bar.n = min(self._schedule.progress, 1)
        if losses:
            self.log({f"loss/{name}": loss for name, loss in losses.items()})
            self.log({"throughput/samples_per_second": (samples - samples_then) / (now - then)})
            self._bar.set_postfix({name: f"{losses[name]:.3f}" for name in ("policy", "value") if name in losses})

    @distributed.main_only
    def count_games(self, played: SelfPlayBatch) -> None:
        for backend in played.backends - self._backends:
            _log.info(f"Self-play runs the network on {backend}.")
        self._backends |= played.backends
        self._new_games += played.records
        self._evaluations += played.evaluations
        self._newest_game = played.records[-1] if played.records else self._newest_game

    def log_games(self, replay: ReplayBuffer, config: Config) -> None:
        """Statistics of the games that were counted since the last call."""
        if not self._new_games:
            return
        games, seconds = self._new_games, self._schedule.seconds - self._games_logged
        winners = [record.result.winner for record in games if record.result]
        self.log({
            "throughput/evaluations_per_second": self._evaluations / seconds,
            "throughput/games_per_second": len(games) / seconds,
            "games/length": float(np.mean([len(record.moves) for record in games])),
            "games/black_wins": winners.count(0) / len(winners),
            "games/white_wins": winners.count(1) / len(winners),
            "games/board_size": replay.largest_size,
            "games/played": replay.games_added,
            "games/simulations": config.search.simulations,
            "replay/positions": len(replay),
            "replay/reuse": replay.samples_used / max(1, replay.positions_added),
        })  # fmt: skip
        self._new_games, self._evaluations, self._games_logged = [], 0, self._schedule.seconds

    @distributed.main_only
    def log_strength(self, network: Network, elo: EloRater) -> None:
        """The policy's Elo and first move, and a game: the newest of self-play, or else one that the policy plays."""
        game, record = network.game, self._newest_game
        final = [*record.states(game.resized(record.size))][-1] if record else None
        if "policy" in network.heads:
            loaded, start = elo.load(network), game.initial_state()
            opening = draw_policy(game, _policy(loaded, start), "The first move, in percent")
            self.log({"strength/elo": elo.rate(loaded), "pictures/opening_policy": opening})
            final = final or _play_greedily(loaded, start)
        if final:
            lead = f" by {abs(final.score):g}" if game.scores_points else ""
            result = f"{'Black' if final.score > 0 else 'White'} won{lead}" if final.score else "A draw"
            self.log({"pictures/recent_game": draw_game(final, f"{result} after {len(final.moves)} moves")})


def _policy(loaded: LoadedNetwork, state: State) -> np.ndarray:
    """float [A] probabilities, over the moves that search would consider."""
    batch = state.as_batch()
    legal = batch.legal_mask()
    logits = loaded.evaluator(loaded.encoder.encode(batch, legal)).logits[0]
    logits = np.where(batch.sensible_mask(legal)[0], logits, -np.inf)
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def _play_greedily(loaded: LoadedNetwork, state: State) -> State:
    while not state.is_terminal and len(state.moves) < state.game.move_cap:
        state = state.play(int(_policy(loaded, state).argmax()))
    return state


class _EventFile:
    """An unbuffered TensorBoard file. SummaryWriter's thread loses points in a kill, and crashes on a full disk."""

    def __init__(self, folder: Path, step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"  # TensorBoard reads them in order of name.
        self._write(step, file_version="brain.Event:2")
        # This makes TensorBoard hide earlier sessions' points after the saved step, since that work was lost.
        self._write(step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, values: Mapping[str, float | str | Image], step: int) -> None:
        for tag, value in values.items():
            if isinstance(value, Image):
                self._write(step, summary=summary.image(tag, np.asarray(value), dataformats="HWC"))
            else:
                self._write(step, summary=(summary.text if isinstance(value, str) else summary.scalar)(tag, value))

    def _write(self, step: int, **content: Any) -> None:
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
