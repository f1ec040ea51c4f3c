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
        self._asked, self._allowed = -math.inf, 1

    def allow(self, wanted: int) -> int:
        """How many of `wanted` items to do now: at least one, and no more than fill half of the time left."""
        if self.deadline == math.inf:
            return wanted
        now = time.monotonic()
        if now > self.deadline:
            raise OutOfTime
        seconds_each = (now - self._asked) / self._allowed + 1e-9
        self._asked, self._allowed = now, max(1, min(wanted, int((self.deadline - now) / 2 / seconds_each)))
        return self._allowed

    def portions(self, count: int, most: int) -> Iterator[slice]:
        """Splits `count` items into batches of at most `most`."""
        start = 0
        while start < count:
            end = start + self.allow(min(most, count - start))
            yield slice(start, end)
            start = end
