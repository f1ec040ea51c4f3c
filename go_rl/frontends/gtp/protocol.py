"""GTP's syntax: lines in, replies out, and the kinds of argument."""

import inspect
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import TextIO

from go_rl.common.errors import InputError

SYNTAX = "syntax error"

# A command takes words, and raises InputError to fail. One that reports as it works returns an iterator of lines.
Command = Callable[..., str | Iterator[str] | None]


class Lines:
    """The controller's lines. An analysis can ask whether the next has come, without taking it."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._ahead: Future[str | None] | None = None

    def take(self) -> str | None:
        """None at the end of the input."""
        ahead, self._ahead = self._ahead, None
        return ahead.result() if ahead else next(self._lines, None)

    def arrived(self, patience: float | None = 0) -> bool:
        """Waits so many seconds, or with None for ever, for the next line or the end of the input."""
        if self._ahead is None:
            self._ahead = Future()
            threading.Thread(target=self._read, args=[self._ahead], daemon=True).start()
        return bool(wait([self._ahead], patience).done)

    def _read(self, ahead: Future[str | None]) -> None:
        try:
            ahead.set_result(next(self._lines, None))
        except OSError as error:
            ahead.set_exception(error)


def converse(commands: Mapping[str, Command], lines: Lines, output: TextIO) -> None:
    """Answer each line, until `quit` or the end of the input."""
    while (line := lines.take()) is not None:
        words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", line).partition("#")[0].split()
        if not words:
            continue
        number = words.pop(0) if words[0].isascii() and words[0].isdigit() else ""
        try:
            sign, reply = "=", _execute(commands, words) or ""
        except InputError as failure:
            sign, reply = "?", " ".join(str(failure).split())
        if isinstance(reply, str):
            print(f"{sign}{number} {reply}", file=output)
        else:
            print(f"{sign}{number}", file=output, flush=True)
            for report in reply:
                print(report, file=output, flush=True)
        print(file=output, flush=True)
        if words == ["quit"]:
            return


def _execute(commands: Mapping[str, Command], words: list[str]) -> str | Iterator[str] | None:
    if not words or words[0] not in commands:
        raise InputError("unknown command")
    command, arguments = commands[words[0]], words[1:]
    try:
        inspect.signature(command).bind(*arguments)
    except TypeError:
        raise InputError(SYNTAX) from None
    return command(*arguments)


PLAYERS = {"b": 0, "black": 0, "w": 1, "white": 1}


def read_player(word: str) -> int:
    if word.lower() not in PLAYERS:
        raise InputError(SYNTAX)
    return PLAYERS[word.lower()]


def read_whole(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", word):
        raise InputError(SYNTAX)
    return int(word)


def read_number(word: str) -> float:
    if not re.fullmatch(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", word) or math.isinf(float(word)):
        raise InputError(SYNTAX)
    return float(word)
