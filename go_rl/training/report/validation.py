"""Judging a supervised run by its held-out games."""

import logging

import numpy as np

from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.network import Network
from go_rl.training.data.records import Datasets
from go_rl.training.parallel import distributed
from go_rl.training.report.accuracy import Predictions, predict
from go_rl.training.run import Run

_log = logging.getLogger(__name__)

_POSITIONS = 2048  # the most of each board size
_LEAST_SAMPLES = 4  # that are learned for each position judged, so that judging takes little of the time

Judged = dict[str, Predictions]  # by a mixed-in board's name, such as 9x9. The game's own board has none.


class Validation:
    """It prints the figures before and after a run, and tells `run.result` how good each network is."""

    def __init__(self, run: Run, held_out: Datasets) -> None:
        self._run, self._held_out, self._positions = run, held_out, sum(map(len, held_out.values()))
        self._samples, self._progress = run.learner.samples_seen, run.schedule.progress  # when it last judged
        if run.result.best and run.result.best.positions != self._positions:
            run.result.best = None
        if not held_out and run.config.validation_share:
            _log.warning("No game can be held out, since there is only one or the network has learned them all.")
        if run.learner.steps == 0:  # Training may not improve on `--init`, so that is judged too.
            _print("before", self.judge() if run.plan.origin["init"] else self._predict(run.learner.averaged))

    def is_due(self) -> bool:
        """After each tenth of a run, and each time its samples double, since few games are soon learned by heart."""
        samples, progress = self._run.learner.samples_seen, self._run.schedule.progress
        is_cheap = 0 < _LEAST_SAMPLES * min(self._positions, _POSITIONS) <= samples - self._samples
        return is_cheap and progress < 1 and (samples >= 2 * self._samples or progress >= self._progress + 0.1)

    def judge(self) -> Judged:
        """The newest network."""
        run, judged = self._run, self._predict(self._run.learner.checked_network())
        self._samples, self._progress = run.learner.samples_seen, run.schedule.progress
        for board, predictions in judged.items():
            figures = predictions.accuracy()._asdict() | {"loss": predictions.loss()}
            tag = f"validation_{board}" if board else "validation"
            run.metrics.log({f"{tag}/{name}": each for name, each in figures.items() if isinstance(each, float)})
        if judged:
            run.result.judge(float(np.mean([each.loss() for each in judged.values()])), self._positions)
        return judged

    def finish(self) -> None:
        result = self._run.result
        # Judging a run that was stopped could change how it ends.
        judged = self.judge() if self._run.schedule.progress >= 1 else {}
        if result.best and result.best.is_earlier:
            _log.info(f"The network of step {result.best.steps:,} did best on held-out games, so it is the result.")
            judged = {}
        _print("after", judged or self._predict(result.network()))

    def _predict(self, network: Network) -> Judged:
        judged = {}
        for size, dataset in self._held_out.items():
            # They are drawn at random, since evenly spaced positions might all be one player's.
            indices = np.random.default_rng(0).choice(len(dataset), min(len(dataset), _POSITIONS), replace=False)
            view, board = network.on_board(dataset.game), "" if size == network.game.size else f"{size}x{size}"
            judged[board] = distributed.once(predict, view, TorchEvaluator(view), dataset, indices)
        return judged


def _print(when: str, judged: Judged) -> None:
    for board, predictions in judged.items():
        _log.info(f"Held-out games{f' of {board}' if board else ''}, {when}: {predictions.accuracy()}")
