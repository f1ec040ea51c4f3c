"""The games that the server holds."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable

from werkzeug.exceptions import NotFound

from go_rl.frontends.web.table import Table

MOST_GAMES = 200
MOST_FILE_BYTES = 40_000_000  # of the opened records together


class Hall:
    """Tables under keys that cannot be guessed. When it is full, the one left alone longest goes."""

    def __init__(self) -> None:
        self._tables: OrderedDict[str, Table] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, table: Table) -> str:
        key = secrets.token_urlsafe(12)
        with self._lock:
            self._tables[key] = table
            if len(self._tables) > MOST_GAMES:
                self._tables.popitem(last=False)
            while sum(len(each.file) for each in self._tables.values()) > MOST_FILE_BYTES:
                del self._tables[next(old for old, each in self._tables.items() if each.file)]
        return key

    def remove(self, key: str) -> None:
        with self._lock:
            self._tables.pop(key, None)

    def get(self, key: str) -> Table:
        return self.change(key, lambda table: table)

    def change(self, key: str, change: Callable[[Table], Table]) -> Table:
        """One step, between whose reading and writing no other request comes. If it raises, nothing changes."""
        with self._lock:
            if key not in self._tables:
                raise NotFound("the server no longer holds this game: start a new one")
            self._tables.move_to_end(key)
            self._tables[key] = self._tables[key].with_clock_checked()
            self._tables[key] = change(self._tables[key])
            return self._tables[key]
