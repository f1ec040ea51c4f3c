"""Tree parallelisation (Chaslot et al., 2008): several threads grow one tree, each with its own batch of leaves.

They take turns with the tree and the cache, and only the network runs in several at once. A thread waits for another's
batch only when its best line ends there, or when the search pauses.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from go_rl.search.evaluator import Evaluation, Evaluator


class SearchThreads:
    def __init__(self, count: int) -> None:
        self.count, self._turn = count, threading.Condition()
        self._evaluating, self._stopping = 0, False

    def in_parallel(self, evaluator: Evaluator) -> Evaluator:
        """For use within `repeat`: the other threads may take their turns while this evaluator runs."""

        def evaluate(planes: np.ndarray) -> Evaluation:
            self._evaluating += 1
            self._turn.release()
            try:
                return evaluator(planes)
            finally:
                self._turn.acquire()
                self._evaluating -= 1

        return evaluate

    def repeat(self, step: Callable[[], int], until: Callable[[], bool], pool: Executor) -> None:
        """Call `step`, which returns its number of leaves, on this thread and the pool's. No leaf is left in flight."""
        self._stopping = False
        helpers = [pool.submit(self._work, step, until) for _ in range(self.count - 1)]
        self._work(step, until)
        for helper in helpers:
            helper.result()

    def _work(self, step: Callable[[], int], until: Callable[[], bool]) -> None:
        with self._turn:
            try:
                while not (self._stopping or until()):
                    if step():
                        self._turn.notify_all()
                    elif self._evaluating:  # The best line ends at another thread's leaf.
                        self._turn.wait()
            finally:
                self._stopping = True  # After an error, the others would wait for this thread's leaves forever.
                self._turn.notify_all()
