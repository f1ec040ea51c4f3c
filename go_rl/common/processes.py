"""Worker processes that leave Ctrl-C to their parent and never outlive it."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor


@contextlib.contextmanager
def workers(count: int, abandon: bool = False) -> Iterator[ProcessPoolExecutor]:
    """On leaving, waiting tasks are dropped, and those under way are awaited or else abandoned.

    Abandon only tasks with small results: the pool would wait for ever for the rest of a half-sent one.
    """
    others = set(multiprocessing.active_children())
    # Forking is unsafe once torch has threads.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Workers inherit this, from their first moment.
    try:
        for _ in range(count):
            pool.submit(int)
    finally:
        signal.signal(signal.SIGINT, handler)
    processes = set(multiprocessing.active_children()) - others
    try:
        yield pool
    finally:
        for process in processes if abandon else ():
            process.kill()
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not pass it on.
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
