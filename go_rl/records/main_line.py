"""From an SGF file's bytes to the nodes of each game's main line, with sgfmill's tokeniser. Nothing is decoded."""

import codecs
import itertools
import re
from collections.abc import Generator, Iterator

from sgfmill import sgf_grammar

from go_rl.records import limits
from go_rl.records.limits import Unusable

Node = dict[bytes, list[bytes]]
Token = tuple[str, bytes]

RUN = b"MOVERUN"  # stands for several nodes that hold only a move: `;B[ee];W[]` becomes `;MOVERUN[Bee W]`

_OPEN, _CLOSE = ("D", b"("), ("D", b")")
# Some servers leave out the first semicolon.
_START = re.compile(rb"\(\s*(?:;(?=\s*(?:[;(]|[A-Za-z]+\s*\[|[A-Z]*\Z))|(?=[A-Z]{2}\[))")
_ROOT = re.compile(rb"\((?:\s*;[^;]*?|[^;(]*?)(?:GM|FF|SZ|PB|PW)\[")
_PLAIN_MOVES = re.compile(rb"\](?<!\\\])((?:\s*;[BW]\[[a-t]{0,2}\](?:[BW]L\[[\d.]*\])?){2,1000})(?=\s*[;()])")

# In Shift_JIS, GBK and Big5 a character's second byte can be `\` or `]`, and files often name the wrong encoding.
# So after a byte beyond ASCII, what follows says whether these are punctuation.
_FALSE_ESCAPE = re.compile(
    rb"""([\x80-\xff]) \\ (?=
        [^][\\:\r\n]                                     # Nothing follows that needs escaping,
      | (?:\\\\)*+ \] (?:                                # or a `]` does:
            [^]]* \Z                                     # the last of all, or one before a whole property.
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


def main_lines(content: bytes) -> Iterator[list[Node] | Unusable]:
    """Each game of a file, or why it cannot be read; never nothing."""
    if not _START.search(content):
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        yield Unusable("the file is in UTF-16 (save it as UTF-8)" if wide else "no SGF game was found in the file")
        return
    if not content.isascii():
        content = _FALSE_END.sub(rb"\1\\]", _FALSE_ESCAPE.sub(rb"\1\\\\", content))
    try:
        yield from _games(_PLAIN_MOVES.sub(_join_moves, content))
    except Unusable as refusal:  # of the rest of the file
        yield refusal


def _games(content: bytes) -> Iterator[list[Node] | Unusable]:
    if not (broken := (yield from _until_broken(content, 0, len(content)))):
        return
    # From here on, brackets cannot be trusted: only its root tells a game from a variation.
    start, fault = broken
    roots = [root.start() for root in _ROOT.finditer(content, start + 1)]
    if not roots:
        yield fault
        return
    for first, end in itertools.pairwise([start, *roots, len(content)]):
        if broken := (yield from _until_broken(content, first, end)):
            yield broken[1]


def _join_moves(run: re.Match[bytes]) -> bytes:
    """Moves and clock readings are nine tenths of a server's tokens, and tokens are what takes time."""
    letters = run[1].translate(None, b"[].0123456789").replace(b"BL", b"").replace(b"WL", b"")
    return b"];%b[%b]" % (RUN, letters.replace(b";", b" "))


def _until_broken(content: bytes, first: int, end: int) -> Generator[list[Node], None, tuple[int, Unusable] | None]:
    """The games in a stretch of the file. Returns where the first broken one starts, and its fault."""
    while start := _START.search(content, first, end):
        tokens, length = _tokenise(content, start.end(), end)
        if isinstance(tokens, Unusable):
            return start.start(), tokens
        # At each fork the first variation goes on, so the main line ends at the first closing bracket.
        yield _nodes(tokens[: tokens.index(_CLOSE)])
        first = start.end() + length
    return None


def _tokenise(content: bytes, first: int, end: int) -> tuple[list[Token] | Unusable, int]:
    """The game whose root's properties begin at `first`, and its length. A growing window meets a limit early."""
    window = limits.GAME_BYTES // 512
    while True:
        tokens, length = sgf_grammar.tokenise(b"(;" + content[first : min(first + window, end)])
        opened = tokens.count(_OPEN)
        depths = itertools.accumulate((token == _OPEN) - (token == _CLOSE) for token in tokens)
        if opened > limits.NESTING and max(depths) > limits.NESTING:
            raise Unusable(f"variations are nested more than {limits.NESTING:,} deep")
        if len(tokens) > limits.GAME_TOKENS:
            return Unusable(f"the game has more than {limits.GAME_TOKENS:,} nodes, properties and values"), 0
        if opened == tokens.count(_CLOSE):
            return tokens, length - 2
        if first + window >= end:
            return Unusable("the SGF is cut short or malformed"), 0
        if window >= limits.GAME_BYTES:
            return Unusable(f"the game does not end within {limits.GAME_BYTES:,} bytes"), 0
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
