"""A process with all that it starts, to be paused, weighed and killed as one.

Members are known by their parents, or by a mark in the environment, which an orphan keeps.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import psutil

_BOOT = "import pickle, sys; sys.path[:], task = pickle.load(sys.stdin.buffer); pickle.loads(task)()"


class Family:
    def __init__(self, mark: str = "", elders: list[int] | None = None) -> None:
        """`elders` are the ids of processes that are older than the family: by default, all there are now."""
        self._mark, self._seen = mark or _new_mark(), set(elders or psutil.pids())
        self._members: dict[int, psutil.Process] = {}

    def pause(self) -> None:
        _each(self._members.values(), "suspend")
        while newcomers := self._adopt():  # Each may start another just before it stops.
            _each(newcomers, "suspend")

    def resume(self) -> None:
        _each(self._members.values(), "resume")

    def start(self, task: Callable[[], None], environment: Mapping[str, str], cores: list[int]) -> subprocess.Popen:
        """Run a task in a new Python, with pipes to and from it, on these cores if any are given."""
        process = _start_python({**environment, self._mark: "1"})
        self._members[process.pid] = psutil.Process(process.pid)
        if cores:  # before it has threads, which would not follow
            self._adopt()
            _each(self._members.values(), "cpu_affinity", cores)
        _set_to_work(process, task)
        return process

    def memory(self) -> int:
        """Resident bytes. A limit on address space would stop torch, which reserves far more than it uses."""
        self._adopt()
        return sum(use.rss for use in _each(self._members.values(), "memory_info"))

    def kill(self) -> None:
        self.pause()
        _each(self._members.values(), "kill")

    def _adopt(self) -> list[psutil.Process]:
        """The new members. Looking only at new processes is quick enough for every move."""
        pids, adopted = set(psutil.pids()), []
        self._members = {pid: member for pid, member in self._members.items() if pid in pids}
        for pid in sorted(pids - self._seen - self._members.keys()):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                parent = self._members.get(process.ppid())
                if (parent and parent.is_running()) or self._mark in process.environ():
                    self._members[pid] = process
                    adopted.append(process)
        self._seen = pids
        return adopted


def _each(processes: Iterable[psutil.Process], method: str, *arguments: Any) -> list[Any]:
    answers = []
    for process in processes:
        with contextlib.suppress(psutil.Error):  # It has just ended.
            answers.append(getattr(process, method)(*arguments))
    return answers


@contextlib.contextmanager
def undertaker() -> Iterator[str]:
    """Yields a mark. Whatever bears it is killed on leaving, even if this process is killed first.

    That takes another process, since a paused one cannot notice that its parent has gone.
    """
    mark = _new_mark()
    with _start_python({}) as process:
        _set_to_work(process, partial(_bury, mark))
        assert process.stdout
        process.stdout.readline()
        yield mark


def _bury(mark: str) -> None:
    elders = list(psutil.process_iter())
    print("ready", flush=True)
    sys.stdin.buffer.read()
    Family(mark, [elder.pid for elder in elders if elder.is_running()]).kill()  # A dead one's id may have been reused.


def _new_mark() -> str:
    return f"GO_RL_{uuid.uuid4().hex.upper()}"


def _start_python(environment: Mapping[str, str]) -> subprocess.Popen:
    """Out of reach of Ctrl-C. Unlike `multiprocessing`, it does not run the user's main script again."""
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", _BOOT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **environment},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _set_to_work(process: subprocess.Popen, task: Callable[[], None]) -> None:
    send(process, ([os.path.abspath(folder) for folder in sys.path], pickle.dumps(task)))


def send(process: subprocess.Popen, message: Any) -> None:
    assert process.stdin
    with contextlib.suppress(OSError):  # A dead process shows by not answering.
        process.stdin.write(pickle.dumps(message))
        process.stdin.flush()
