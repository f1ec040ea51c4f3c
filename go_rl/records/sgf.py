"""SGF in and out, on sgfmill's grammar. Only the main line is read, and names are never decoded."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np
from sgfmill import sgf_grammar

from go_rl.common.errors import InputError
from go_rl.games import Game, Go, Move
from go_rl.records.record import Ending, Record, Result

Node = dict[bytes, list[bytes]]

_PLAYERS = {b"B": 0, b"W": 1}
_AREA_RULES = re.compile(r"chinese|tromp|aga|nz|new zealand|goe|ing\b")
_START = re.compile(rb"\(\s*;")
_ROOT = re.compile(rb"\(\s*;[^;()]*(?:GM|FF|SZ)\[")
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"


class UnusableGame(InputError):
    """The message is a kind of fault, by which skipped games are counted."""


def main_lines(content: bytes) -> Iterator[list[Node] | None]:
    """The main line of each game in a file; None for one that is cut short or malformed."""
    content, position = _tidy(content), 0
    while True:
        tokens, end = sgf_grammar.tokenise(content, position)
        if not tokens:
            return
        opened, closed = tokens.count(("D", b"(")), tokens.count(("D", b")"))
        # At each fork the first variation goes on, so the main line ends at the first closing bracket.
        yield _nodes(tokens[: tokens.index(("D", b")"))]) if opened == closed else None
        if opened != closed:  # Only their roots tell later games from the variations of a broken one.
            start = _START.search(content, position)
            root = start and _ROOT.search(content, start.end())
            end = root.start() if root else len(content)
        position = end


def _tidy(content: bytes) -> bytes:
    # In Shift_JIS, GBK and Big5 the second byte of a character can look like SGF's own punctuation.
    # UTF-8 has no such trouble, and often keeps the label of the file from which it was converted.
    if content.decode(errors="ignore").encode() != content and (charset := re.search(rb"CA\[([\w-]+)\]", content)):
        with contextlib.suppress(LookupError, UnicodeError):
            content = content.decode(charset[1].decode(), "replace").encode()
    content = re.sub(rb"(?<!\\)\][BW]L\[[\d.]*\]", b"]", content)  # Clock readings are half of a server's tokens.
    # Some servers leave out the first semicolon.
    return re.sub(rb"\A([^(]*\()(?=\s*[A-Z]+\[)", rb"\1;", content)


def _nodes(tokens: list[tuple[str, bytes]]) -> list[Node]:
    nodes: list[Node] = []
    values: list[bytes] = []
    for kind, token in tokens:
        if kind == "V":
            values.append(token)
        elif kind == "I":
            values = nodes[-1].setdefault(token, [])
        elif token == b";":
            nodes.append({})
    return nodes


def _text(nodes: list[Node], name: bytes) -> str:
    """A property of the game, which need not stand in the root."""
    values = next((node[name] for node in nodes if node.get(name)), [b""])
    return values[0].decode("ascii", "replace").strip().lower()


def read_size(nodes: list[Node]) -> int:
    sides = set((_text(nodes, b"SZ") or "19").split(":"))
    if len(sides) > 1 or not re.fullmatch(r"0?[2-9]|1\d", size := sides.pop()):
        raise UnusableGame("the board is not a square of size 2 to 19")
    return int(size)


def read_komi(nodes: list[Node]) -> float | None:
    if not (number := re.match(_NUMBER, _text(nodes, b"KM"))):
        return None
    komi = float(number[0].replace(",", "."))
    # Fox and others write hundredths: of a point, or for Chinese counting of a stone, worth two points.
    return {325: 6.5, 375: 7.5, 550: 5.5, 650: 6.5, 750: 7.5}.get(komi, komi)  # type: ignore[call-overload]


def read_result(nodes: list[Node]) -> Result | None:
    text = _text(nodes, b"RE")
    by_area = _AREA_RULES.match(_text(nodes, b"RU")) is not None
    if text in ("0", "draw", "jigo"):
        return Result(None, "count", 0.0 if by_area else None)
    if resigner := re.match(r"(black|white) resigns", text):
        return Result(int(resigner[1] == "black"), "resignation")
    if not (win := re.match(r"(b|black|w|white)\s*(?:\+|wins)\s*(?:by |on )?(.*)", text)):
        return None
    winner, how = int(win[1][0] == "w"), win[2]
    if points := re.match(_NUMBER, how):
        lead = float(points[0].replace(",", ".")) * (1 - 2 * winner)
        return Result(winner, "count", lead if by_area else None)
    endings: dict[str, Ending] = {"": "count", "r": "resignation", "t": "time"}
    return Result(winner, endings.get(how[:1], "forfeit"))


def _point(value: bytes, size: int) -> int:
    if len(value) == 2 and 0 <= (column := value[0] - 97) < size and 0 <= (row := value[1] - 97) < size:
        return (size - 1 - row) * size + column
    raise UnusableGame("a point is off the board")


def _points(values: list[bytes], size: int) -> Iterator[int]:
    """A value is a point, or a rectangle such as `aa:cc`."""
    for value in filter(None, map(bytes.strip, values)):
        corners = [divmod(_point(corner, size), size) for corner in value.split(b":")]
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*corners, strict=True))
        yield from (row * size + column for row in rows for column in columns)


def read_record(nodes: list[Node]) -> Record:
    """Raises UnusableGame for what cannot be replayed."""
    if _text(nodes, b"GM") not in ("", "1"):
        raise UnusableGame("it is not a game of Go")
    size = read_size(nodes)
    setup: dict[int, int] = {}
    moves: list[tuple[int, int]] = []
    for node in nodes:
        if b"AB" in node or b"AW" in node or b"AE" in node:
            if moves:
                raise UnusableGame("stones are added or removed after the first move")
            for point in _points(node.get(b"AE", []), size):
                setup.pop(point, None)
            for name, player in ((b"AB", 0), (b"AW", 1)):
                setup.update(dict.fromkeys(_points(node.get(name, []), size), player))
        for name, values in node.items():
            if name in _PLAYERS and values:
                value = values[0].strip()
                moves.append((_PLAYERS[name], size * size if value in (b"", b"tt") else _point(value, size)))
    stones = tuple(Move(player, point) for point, player in setup.items())
    return Record(size, read_komi(nodes), np.array(moves, np.int16).reshape(-1, 2), read_result(nodes), stones)


def _format_result(result: Result | None) -> str:
    if result is None or result.winner is None:
        return "?" if result is None else "0"
    points = "" if result.lead is None else f"{abs(result.lead):g}"
    return "BW"[result.winner] + "+" + (points if result.ending == "count" else result.ending[0].upper())


def write_record(record: Record, game: Game) -> bytes:
    """One game on one line; join several to make a collection. Other games are marked as Gomoku."""
    size = record.size

    def point(action: int) -> str:
        row, column = divmod(action, size)
        return "" if row == size else chr(97 + column) + chr(96 + size - row)

    is_go = isinstance(game, Go)
    root = {
        "FF": "4",
        "GM": "1" if is_go else "4",
        "CA": "UTF-8",
        "SZ": str(size),
        "KM": "" if record.komi is None else f"{record.komi:g}",
        "RU": "Tromp-Taylor" if is_go else "",
        "PB": record.names[0],
        "PW": record.names[1],
        "RE": _format_result(record.result),
        "GC": record.comment,
    }
    escaped = {name: sgf_grammar.escape_text(text.encode(errors="replace")).decode() for name, text in root.items()}
    text = "(;" + "".join(f"{name}[{value}]" for name, value in escaped.items() if value)
    for player, name in enumerate(("AB", "AW")):
        if stones := "".join(f"[{point(stone.action)}]" for stone in record.setup if stone.player == player):
            text += name + stones
    text += "".join(f";{'BW'[player]}[{point(action)}]" for player, action in record.moves.tolist())
    return (text + ")\n").encode()
