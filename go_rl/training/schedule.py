"""How far a run has come, when it must stop, and when its periodic tasks are due."""

import contextlib
import signal
import time
from collections.abc import Iterator
from typing import Any

from go_rl.common.jit import compile_seconds
from go_rl.common.pauses import running_seconds
from go_rl.common.processes import handling
from go_rl.training.parallel import distributed


def training_clock() -> float:
    """Seconds from some moment, except those that this process has spent compiling kernels, or asleep."""
    return running_seconds(time.perf_counter) - compile_seconds()


class Schedule:
    """It reads the clock only in `update`. `started` is when this session began, on `training_clock`."""

    def __init__(self, minutes: float, steps: int, started: float) -> None:
        self.total_seconds, self._total_steps, self._started = 60 * minutes, steps, started
        self.seconds = self._earlier_seconds = 0.0  # over all sessions, and over the earlier ones
        self.steps = 0
        self._signalled = self._stopped = False
        self._last_times: dict[str, float] = {}  # when each task was last due
        self._last_progress: dict[str, float] = {}  # likewise, for those that are due `often`

    @property
    def progress(self) -> float:
        """From 0 to 1: by steps if the config sets their number, and otherwise by time."""
        return self.steps / self._total_steps if self._total_steps else self.seconds / self.total_seconds

    @property
    def running(self) -> bool:
        return self.progress < 1 and not self._stopped

    def update(self, steps: int) -> None:
        """Take note of the learner's steps, the time, and any signal."""
        seconds = self._earlier_seconds + training_clock() - self._started
        self.seconds, stopped = distributed.largest(seconds, self._signalled)
        self.steps, self._stopped = steps, bool(stopped)

    @contextlib.contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Within the block, Ctrl-C, SIGTERM and SIGHUP end the run at the next `update`, so that it can be saved."""

        def note(*_: object) -> None:
            self._signalled = True

        numbers = [signal.SIGINT, signal.SIGTERM]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
            numbers.append(signal.SIGHUP)
        with contextlib.ExitStack() as stack:
            for number in numbers:
                stack.enter_context(handling(number, note))
            yield

    def due(self, task: str, every: float) -> bool:
        """True once in every so many seconds: a true answer restarts the task's timer."""
        if self.seconds - self._last_times.setdefault(task, self.seconds) < every:
            return False
        self._last_times[task] = self.seconds
        return True

    def often(self, task: str, every: float) -> bool:
        """As `due`, but also after each twentieth of the run, so that a short one gets a curve too."""
        if self.due(task, every) or self.progress - self._last_progress.setdefault(task, self.progress) >= 0.05:
            self._last_times[task], self._last_progress[task] = self.seconds, self.progress
            return True
        return False

    def milestone(self, task: str, least_seconds: float = 15) -> bool:
        """True about ten times in a run, but at most every so many seconds, and not once the run is over."""
        return self.running and self.due(task, max(least_seconds, self.total_seconds / 10))

    def figures(self, samples: int) -> dict[str, float]:
        """By their tags in TensorBoard. The time left is unknown before the first of a set number of steps."""
        share = min(self.progress, 1)
        figures = {"progress/share": share, "progress/minutes": self.seconds / 60, "progress/samples": samples}
        return figures | ({"progress/minutes_left": self.seconds / 60 * (1 - share) / share} if share else {})

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "steps": self.steps, "last_times": self._last_times}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seconds = self._earlier_seconds = state["seconds"]
        self.steps, self._last_times = state["steps"], state["last_times"]
