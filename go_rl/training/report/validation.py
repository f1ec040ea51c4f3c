"""Judging a supervised run by its held-out games."""

import logging

import numpy as np
import torch

from go_rl.common.plugins import reporting_errors
from go_rl.nets.losses import Targets, head_losses
from go_rl.nets.network import Network, as_float_planes
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import Datasets
from go_rl.training.parallel import distributed
from go_rl.training.report.measures import means_of, measure
from go_rl.training.run import Run

_log = logging.getLogger(__name__)

_POSITIONS = 2048  # the most of each board size
_BATCH = 128
_LEAST_SAMPLES = 4  # that are learned for each position judged, so that judging takes little of the time

Judged = dict[str, dict[str, float]]  # by a mixed-in board's name, such as 9x9, or else by ""; and then by tag


class Validation:
    """It prints the figures before and after a run, and tells `run.result` how good each network is."""

    def __init__(self, run: Run, held_out: Datasets) -> None:
        self._run, self._held_out, self._positions = run, held_out, sum(map(len, held_out.values()))
        if run.result.best and run.result.best.positions != self._positions:
            run.result.best = None
        if not held_out and run.config.validation_share:
            _log.warning("No game can be held out, since there is only one or the network has learned them all.")
        if run.learner.steps == 0:  # Training may not improve on `--init`, so that is judged too.
            self._print("before", self.judge(may_be_result=bool(run.plan.origin["init"])))

    def is_due(self) -> bool:
        """After each tenth of a run, and each time its samples double, since few games are soon learned by heart."""
        samples, progress = self._run.learner.samples_seen, self._run.schedule.progress
        samples_then, progress_then = self._run.result.last_judged
        is_cheap = 0 < _LEAST_SAMPLES * min(self._positions, _POSITIONS) <= samples - samples_then
        return is_cheap and progress < 1 and (samples >= 2 * samples_then or abs(progress - progress_then) >= 0.1)

    def judge(self, may_be_result: bool = True) -> Judged:
        """The newest network."""
        run, judged = self._run, self._predict(self._run.learner.checked_network())
        run.result.last_judged = run.learner.samples_seen, run.schedule.progress
        for board, measures in judged.items():
            run.metrics.log_validation(f"validation_{board}" if board else "validation", measures)
        if judged and may_be_result:
            run.result.judge(float(np.mean([each["loss"] for each in judged.values()])), self._positions)
        return judged

    def finish(self) -> None:
        result = self._run.result
        # Judging a run that was stopped could change how it ends.
        judged = self.judge() if self._run.schedule.progress >= 1 else {}
        if result.best and result.best.is_earlier:
            _log.info(f"The network of step {result.best.steps:,} did best on held-out games, so it is the result.")
            judged = {}
        self._print("after", judged or self._predict(result.network()))

    def _predict(self, network: Network) -> Judged:
        return {
            self._board(size): distributed.once(_measure, network, dataset) for size, dataset in self._held_out.items()
        }

    def _board(self, size: int) -> str:
        return "" if size == self._run.plan.game.size else f"{size}x{size}"

    def _print(self, when: str, judged: Judged) -> None:
        for (board, measures), dataset in zip(judged.items(), self._held_out.values(), strict=True):
            shares = {name: measures.get(f"prediction/{name}_accuracy") for name in ("move", "winner")}
            right = " and ".join(f"{share:.1%} of {name}s" for name, share in shares.items() if share is not None)
            games, positions = (
                f"Held-out games of {board}" if board else "Held-out games",
                len(dataset.with_moves(_POSITIONS)),
            )
            _log.info(f"{games}, {when}: {right} predicted, over {positions:,} positions.")


@torch.no_grad()
def _measure(network: Network, dataset: Dataset) -> dict[str, float]:
    """Training's measures, and the `loss` that chooses the result.

    That is the policy's loss plus the win rate's squared error, which one surprising game cannot dominate.
    """
    indices, batches = dataset.with_moves(_POSITIONS), []
    for some in np.split(indices, range(_BATCH, len(indices), _BATCH)):
        targets = Targets(*(torch.from_numpy(each).to(network.device) for each in dataset.samples(some)))
        with reporting_errors(network.config.architecture):
            outputs = network.module(as_float_planes(targets.planes))
        measures = measure(outputs, targets, head_losses(outputs, targets, network.heads))
        batches.append({tag: len(some) * pair for tag, pair in measures.items()})
    means = means_of(batches)
    return means | {"loss": means.get("loss/policy", 0) + means.get("prediction/value_error", 0) / 4}
