"""Choosing how many threads torch trains with. When other programs are busy, fewer are faster.

The number changes only the order in which sums are rounded.
"""

import contextlib
import math
import statistics
import time
from collections.abc import Callable, Iterator

import torch

_PERIOD_SECONDS = 0.25  # of steps, after which the choice is made again
_RETRY_FACTOR = 50  # A slower count is tried again after this many times as long as its last try took.


class ThreadTuner:
    """Times the steps at several counts of threads, and uses the count that was fastest when last tried."""

    def __init__(self, counts: set[int], clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._pace = dict.fromkeys(sorted(counts), math.inf)  # seconds for a unit of work
        self._retry_at = dict.fromkeys(self._pace, -math.inf)
        self._period: list[tuple[float, int]] = []  # the seconds and the work of each step
        self.count = min(counts)
        torch.set_num_threads(self.count)

    @contextlib.contextmanager
    def timing_step(self, work: int = 1) -> Iterator[None]:
        """`work` makes steps comparable, such as those on boards of different sizes."""
        started = self._clock()
        yield
        now = self._clock()
        self._period.append((now - started, work))
        if (total := sum(seconds for seconds, _ in self._period)) >= _PERIOD_SECONDS:
            # The fastest count gets a second chance at once, since a pause or a brief load may have slowed it.
            wait = 0 if self.count == self._fastest() else _RETRY_FACTOR * total
            self._pace[self.count] = statistics.median(seconds / work for seconds, work in self._period)
            self._retry_at[self.count] = now + wait
            self._period.clear()
            due = [count for count, retry_at in self._retry_at.items() if retry_at < now]
            chosen = due[0] if due else self._fastest()
            if chosen != self.count:
                self.count = chosen
                torch.set_num_threads(chosen)

    def _fastest(self) -> int:
        return min(self._pace, key=self._pace.__getitem__)
