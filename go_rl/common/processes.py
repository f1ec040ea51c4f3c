"""Worker processes that leave Ctrl-C to their parent and never outlive it."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from types import ModuleType
from typing import Any

_LAUNCHING = threading.Lock()


@contextlib.contextmanager
def handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    """Handle a signal for a while. Signals are the main thread's business, so in any other this does nothing."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def workers(count: int, abandon: bool = False) -> Iterator[ProcessPoolExecutor]:
    """On leaving, waiting tasks are dropped, and those under way are awaited or else abandoned."""
    # Forking is unsafe once torch has threads.
    pool: Any = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent)
    with _LAUNCHING, handling(signal.SIGINT, signal.SIG_IGN):  # Workers inherit this, from their first moment.
        # Workers would run the user's script again, and need nothing from it.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            pool._launch_processes()
        finally:
            sys.modules["__main__"] = script
    processes = list(pool._processes.values())
    # While we hold this end of the pipe too, the pool waits for ever for the rest of a dead worker's result.
    pool._result_queue._writer.close()
    pool.submit(int)  # Starts the thread that watches the workers, and ends them at shutdown.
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
