"""Stopping a search on time, however slow its game or its heuristic is."""

import math
import time
from collections.abc import Iterator


class OutOfTime(Exception):
    """Unwinds a search, whose caller then uses the best that it had found."""


class Timer:
    """Rations work that comes in batches, by how long the previous batch took."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline  # on `time.monotonic`
        self._asked: float | None = None
        self._allowed = 1

    def allow(self, wanted: int) -> int:
        """How many of `wanted` items to do now, in at most half of the time left. Raises OutOfTime if none fits."""
        if self.deadline == math.inf:
            return wanted
        now = time.monotonic()
        if self._asked is None:
            fit = float(now < self.deadline)  # One item shows the pace.
        else:
            fit = (self.deadline - now) * self._allowed / (now - self._asked + 1e-9)
        if fit < 1:
            raise OutOfTime
        self._asked, self._allowed = now, max(1, int(min(wanted, fit / 2)))
        return self._allowed

    def portions(self, count: int, most: int) -> Iterator[slice]:
        """Splits `count` items into batches of at most `most`."""
        start = 0
        while start < count:
            end = start + self.allow(min(most, count - start))
            yield slice(start, end)
            start = end
