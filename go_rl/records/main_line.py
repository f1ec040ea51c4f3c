"""From an SGF file's bytes to the nodes of each game's main line, with sgfmill's tokeniser."""

import itertools
import re
from collections.abc import Generator, Iterator

import chardet
from sgfmill import sgf_grammar

from go_rl.records.record import Unusable

MOST_GAME_BYTES = 16 * 10**6
MOST_GAME_TOKENS = 10**6  # nodes, properties and values, including those of variations
MOST_NESTING = 20_000

Node = dict[bytes, list[bytes]]
Token = tuple[str, bytes]

# For speed, consecutive nodes that hold only a move are joined into this property: `;B[ee];W[]` to `;MOVERUN[Bee W]`.
RUN = b"MOVERUN"

_ENCODINGS = ["utf-8", "cp1252", "gb18030", "cp932", "utf-16", "utf-16-le", "utf-16-be"]
_OPEN, _CLOSE = ("D", b"("), ("D", b")")
# The start of a game. Some servers leave out its first semicolon.
_START = re.compile(rb"\(\s*(?:;(?=\s*(?:[;(]|[A-Za-z]+\s*\[|[A-Z]*\Z))|(?=[A-Z]{2}\[))")
# The start of a node with a property that only a game's root has.
_ROOT = re.compile(rb"\((?:\s*;[^;]*?|[^;(]*?)(?:GM|FF|SZ|PB|PW)\[")
# Consecutive nodes with only a move, and perhaps a clock reading.
_PLAIN_MOVES = re.compile(rb"\](?<!\\\])((?:\s*;[BW]\[[a-t]{0,2}\](?:[BW]L\[[\d.]*\])?){2,1000})(?=\s*[;()])")

# In Shift_JIS, GBK and Big5 a character's second byte can be `\` or `]`, and files often name the wrong encoding.
# These patterns use the text that follows to find such bytes, which are then escaped.
_FALSE_ESCAPE = re.compile(
    rb"""([\x80-\xff]) \\ (?=
        [^][\\:\r\n]                                     # The next byte needs no escaping,
      | (?:\\\\)*+ \] (?:                                # or it is a `]` that ends the value:
            [^]]* \Z                                     # the file's last, or one before a whole property.
          | [\s;()]* [A-Z][A-Za-z]* \s* \[ (?: [\x80-\xff]\\ (?:\\\\)*+ | [^]\\] )*+ \] ))
    """,
    re.VERBOSE,
)
_FALSE_END = re.compile(
    rb"""([\x80-\xff] (?:\\\\)*+) \]
        (?= [^]]* \] )                                                  # Another `]` comes,
        (?! \s* \[ | [^]]*? (?<![\x80-\xff]) [A-Z][a-z]* \s* \[ )       # and no value opens before it.
    """,
    re.VERBOSE,
)

# Other servers' formats, by their files' suffix: why each is refused, and how its content shows it.
OTHER_FORMATS = {
    ".gib": ("it is a .gib file, from Tygem: convert it to SGF first", re.compile(rb"\\HS\s+\\\[")),
    ".ngf": ("it is a .ngf file, from WBaduk: convert it to SGF first", re.compile(rb"\nPM[A-Z]{2}[BW][A-Z]{4}")),
}


class Malformed(Unusable):
    """A game that cannot be tokenised. An editor writes its `text` back as it was."""

    text = b""


def likeliest_encoding(content: bytes) -> str:
    return chardet.detect(content, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def main_lines(content: bytes) -> Iterator[list[Node] | Unusable]:
    """For each game of a file, its nodes or why it cannot be read. Yields at least one item."""
    for tokens in game_tokens(content, join_moves=True):
        # The main line follows the first variation at each branch, so it ends at the first closing bracket.
        yield tokens if isinstance(tokens, Unusable) else _nodes(tokens[: tokens.index(_CLOSE)])


def game_tokens(content: bytes, join_moves: bool = False) -> Iterator[list[Token] | Malformed]:
    """For each game of a file, its tokens or why it cannot be read. Yields at least one item."""
    if not _START.search(content):  # The tokeniser reads bytes, and in UTF-16 even brackets take two.
        content = content.decode(likeliest_encoding(content), "replace").encode()
        content = re.sub(rb"\bCA\[[\w-]*\]", b"CA[UTF-8]", content)  # Text editors leave the old name.
        if not _START.search(content):
            reasons = (reason for reason, signature in OTHER_FORMATS.values() if signature.search(content))
            yield Malformed(next(reasons, "no SGF game was found in the file"))
            return
    if not content.isascii():
        content = _FALSE_END.sub(rb"\1\\]", _FALSE_ESCAPE.sub(rb"\1\\\\", content))
    yield from _games(_PLAIN_MOVES.sub(_join_moves, content) if join_moves else content)


def _games(content: bytes) -> Iterator[list[Token] | Malformed]:
    if not (broken := (yield from _until_broken(content, 0, len(content)))):
        return
    # After a malformed game the brackets may be unbalanced, so later games are found by their root properties.
    start, error = broken
    roots = [root.start() for root in _ROOT.finditer(content, start + 1)]
    if not roots:
        yield error
        return
    for first, end in itertools.pairwise([start, *roots, len(content)]):
        if broken := (yield from _until_broken(content, first, end)):
            yield broken[1]


def _join_moves(run: re.Match[bytes]) -> bytes:
    """Tokenising takes most of the time, and in a server's games 90% of the tokens are moves and clock readings."""
    letters = run[1].translate(None, b"[].0123456789").replace(b"BL", b"").replace(b"WL", b"")
    return b"];%b[%b]" % (RUN, letters.replace(b";", b" "))


def _until_broken(content: bytes, first: int, end: int) -> Generator[list[Token], None, tuple[int, Malformed] | None]:
    """Yields the games in `content[first:end]` up to the first malformed one, and returns its start and its error."""
    while start := _START.search(content, first, end):
        tokens, length = _tokenise(content, start.end(), end)
        if isinstance(tokens, Malformed):
            tokens.text = content[start.start() : end]
            return start.start(), tokens
        yield tokens
        first = start.end() + length
    return None


def _tokenise(content: bytes, first: int, end: int) -> tuple[list[Token] | Malformed, int]:
    """The tokens of the game whose root's properties begin at `first`, and its length in bytes.

    It tokenises a window that doubles until the game fits, so an oversized game is refused without reading it all.
    """
    window = MOST_GAME_BYTES // 512
    while True:
        tokens, length = sgf_grammar.tokenise(b"(;" + content[first : min(first + window, end)])
        opened = tokens.count(_OPEN)
        depths = itertools.accumulate((token == _OPEN) - (token == _CLOSE) for token in tokens)
        if opened > MOST_NESTING and max(depths) > MOST_NESTING:
            return Malformed(f"variations are nested more than {MOST_NESTING:,} deep"), 0
        if len(tokens) > MOST_GAME_TOKENS:
            return Malformed(f"the game has more than {MOST_GAME_TOKENS:,} nodes, properties and values"), 0
        if opened == tokens.count(_CLOSE):
            return tokens, length - 2
        if first + window >= end:
            return Malformed("the SGF is cut short or malformed"), 0
        if window >= MOST_GAME_BYTES:
            return Malformed(f"the game does not end within {MOST_GAME_BYTES:,} bytes"), 0
        window *= 2


def _nodes(tokens: list[Token]) -> list[Node]:
    nodes: list[Node] = []
    values: list[bytes] = []
    for kind, token in tokens:
        if kind == "V":
            values.append(token)
        elif kind == "I":
            if token in (b"B", b"W") and token in nodes[-1]:  # A semicolon is missing.
                nodes.append({})
            values = nodes[-1].setdefault(token, [])
        elif token == b";":
            nodes.append({})
    return nodes
