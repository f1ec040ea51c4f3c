"""What a run reports: a progress bar or else lines of figures, and curves, pictures and text in TensorBoard."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL.Image import Image
from tqdm import tqdm

from go_rl.agents.networks import LoadedNetwork
from go_rl.games import State
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.training.actors.actor import SelfPlayBatch
from go_rl.training.config import Config
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.learner import Learner
from go_rl.training.parallel import distributed
from go_rl.training.report.curves import EventFile
from go_rl.training.report.elo import EloRater
from go_rl.training.report.pictures import draw_game, draw_policy
from go_rl.training.report.status import Status, describe, status_of
from go_rl.training.schedule import Schedule
from go_rl.training.setup.plan import Plan

_log = logging.getLogger(__name__)

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_LINE_SECONDS = 60  # the longest wait for a line of figures
_HPARAMS_TAGS = ["strength/elo", "loss/policy", "loss/value", "validation/move_accuracy", "progress/samples"]


class Metrics:
    """The reports of one session."""

    def __init__(self, folder: Path, plan: Plan, schedule: Schedule, learner: Learner) -> None:
        self._schedule, self._learner = schedule, learner
        self._losses_logged = schedule.seconds, learner.samples_seen
        self._games_logged, self._evaluations = schedule.seconds, 0
        self._new_games: list[Record] = []
        self._newest_game: Record | None = None
        self._backends: set[str] = set()
        self._folder, self._first_step, self._progress_printed = folder, learner.steps, schedule.progress
        self._newest: dict[str, float] = {}  # by tag
        self._validations: dict[str, EventFile] = {}
        self._open(plan)

    @distributed.main_only
    def _open(self, plan: Plan) -> None:
        self._events = EventFile(self._folder, self._first_step)
        # HParams starts by showing the first five in alphabetical order, which these flags are.
        flags = {"config": plan.recipe, "game": plan.game, "data": plan.origin["data"], "init": plan.origin["init"]}
        table = {f"--{name}": given for name, given in flags.items()} | plan.table()
        rows = [f"{key} | `{value}`" for key, value in table.items() if value not in (None, [])]
        self.log({"config": "\n".join(["Setting | Value", "--- | ---", *rows])})
        hparams = {key: each if isinstance(each, int | float) else str(each) for key, each in table.items()}
        self._events.add_hparams(hparams, _HPARAMS_TAGS, self._first_step)
        self.log(self._schedule.figures(self._learner.samples_seen))
        name, done = plan.origin["training"], min(self._schedule.progress, 1)
        self._bar = tqdm(desc=name, total=1, initial=done, bar_format=_BAR, dynamic_ncols=True, disable=None)

    @distributed.main_only
    def close(self) -> None:
        self._bar.close()

    def status(self) -> Status:
        return status_of(self._newest | self._schedule.figures(self._learner.samples_seen), self._learner.steps)

    @distributed.main_only
    def log(self, values: Mapping[str, float | str | Image]) -> None:
        """Numbers, pictures or text, by their tags in TensorBoard."""
        self._events.add(values, self._learner.steps)
        self._newest |= {tag: value for tag, value in values.items() if isinstance(value, int | float)}

    @distributed.main_only
    def log_validation(self, name: str, measures: Mapping[str, float]) -> None:
        """TensorBoard overlays only the same tag of different folders, so these go to a folder of that name too."""
        self.log({f"{name}/{tag.removeprefix('prediction/')}": value for tag, value in measures.items()})
        if name not in self._validations:
            self._validations[name] = EventFile(self._folder / name, self._first_step)
        self._validations[name].add(measures, self._learner.steps)

    def log_learning(self) -> None:
        """The learner's measures since the last call. Raises InputError if training has diverged."""
        self._learner.checked_network()
        self._show_learning(self._learner.recent_measures())

    @distributed.main_only
    def _show_learning(self, measures: dict[str, float]) -> None:
        schedule, now, samples = self._schedule, self._schedule.seconds, self._learner.samples_seen
        (then, samples_then), self._losses_logged = self._losses_logged, (now, samples)
        if measures:
            measures["throughput/samples_per_second"] = (samples - samples_then) / (now - then)
        self.log(measures | schedule.figures(samples))
        status = self.status()
        shown = {name: f"{loss:.3f}" for name, loss in status["losses"].items() if name in ("policy", "value")}
        self._bar.n = status["progress"]
        self._bar.set_postfix(shown | ({} if status["elo"] is None else {"Elo": f"{status['elo']:.0f}"}))
        is_due = schedule.due("line", _LINE_SECONDS) or schedule.progress >= self._progress_printed + 0.1
        if self._bar.disable and is_due:
            self._progress_printed = schedule.progress
            _log.info("; ".join(describe(status)))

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
            rating, error = elo.rate(loaded)
            self.log({"strength/elo": rating, "strength/elo_error": error, "pictures/opening_policy": opening})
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
