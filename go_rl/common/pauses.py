"""Noticing the time in which this process did not run at all, as when a laptop sleeps or a job is suspended."""

import os
import threading
import time
from collections.abc import Callable
from functools import cache
from time import monotonic, process_time, sleep

_BEAT_SECONDS = 0.1
_SHORTEST_PAUSE = 1.0  # seconds. A busy machine does not keep a thread waiting for so long.
_MOST_WORK = 0.25  # of a gap that is a pause. Even on a busy machine, a working process gets this much of a core.


class _Heartbeat:
    """A thread reads the clock at short intervals, so a long gap in which no work was done is a pause."""

    def __init__(self) -> None:
        self._lock, self._last, self._paused = threading.Lock(), (monotonic(), process_time()), 0.0
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def read(self) -> float:
        with self._lock:
            (then, worked_then), now, worked = self._last, monotonic(), process_time()
            self._last = now, worked
            # A library that holds the interpreter's lock delays the thread too, but it works meanwhile.
            gap, work = now - then, worked - worked_then
            if gap - work > _SHORTEST_PAUSE and work < _MOST_WORK * gap:
                self._paused += gap - work
            return self._paused

    def _beat(self) -> None:
        while True:
            sleep(_BEAT_SECONDS)
            self.read()


_heartbeat = cache(_Heartbeat)
if hasattr(os, "register_at_fork"):  # A forked process lacks the thread, and would take any wait for a pause.
    os.register_at_fork(after_in_child=_heartbeat.cache_clear)


def paused_seconds() -> float:
    """How long this process has been paused since the first call. Subtract it from a clock to skip that time."""
    return _heartbeat().read()


def running_seconds(clock: Callable[[], float] | None = None) -> float:
    """The clock, by default `time.monotonic`, except that it stands still during a pause."""
    while True:
        paused, now = paused_seconds(), (clock or time.monotonic)()
        if paused_seconds() == paused:  # Otherwise a pause fell between the two readings.
            return now - paused
