"""What is refused, so that no file can take all the time or memory. docs/data.md states each limit."""

from go_rl.common.errors import InputError

FILE_BYTES = 10**9
GAME_BYTES = 16 * 10**6
GAME_TOKENS = 10**6  # nodes, properties and values, variations included
NESTING = 20_000
MOVES = 10_000
TAR_HEADER_BYTES = 10**4


def expansion(archive_bytes: int) -> int:
    """The most bytes that an archive may hold."""
    return 250 * 10**6 + 200 * archive_bytes


class Unusable(InputError):
    """A game or a file. The message is the kind of fault, by which they are counted, then any details in brackets."""
