"""Records from SGF, and SGF from records. Only the main line is read."""

import dataclasses
import functools
import re
from collections.abc import Iterator

import numpy as np
from sgfmill import sgf_grammar

from go_rl.games import Game, Go, Move
from go_rl.records import limits
from go_rl.records.limits import Unusable
from go_rl.records.main_line import RUN, Node, main_lines
from go_rl.records.properties import read_komi, read_rating, read_result, read_size
from go_rl.records.record import Record

_BAD_POINT = "a point is off the board, or is not written as two letters"
# For each `CA`, the widest encoding that goes by that name. Everything else is taken as UTF-8.
_CHARSETS = {
    **dict.fromkeys(("shiftjis", "sjis", "cp932", "windows31j"), "cp932"),
    **dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030"),
    **dict.fromkeys(("euckr", "cp949", "ksc56011987"), "cp949"),
    **dict.fromkeys(("iso88591", "latin1", "windows1252"), "cp1252"),
    **{"big5": "cp950", "eucjp": "euc_jp", "windows1251": "cp1251"},
}


def read_sgf(content: bytes) -> Record:
    """A file's first game, with its names and comments. It may have no moves. Raises InputError for a bad one."""
    nodes = next(main_lines(content))
    if isinstance(nodes, Unusable):
        raise nodes
    record, facts = read_record(nodes), _Facts(nodes)
    record.check()
    charset = _CHARSETS.get(re.sub(r"[\W_]", "", facts[b"CA"]), "utf-8")

    def text(values: list[bytes]) -> str:
        return sgf_grammar.text_value(b"\n".join(values)).decode(charset, "replace")

    comments: dict[int, list[bytes]] = {}
    played = 0
    for node in nodes:
        played += len(_moves(node))
        if any(node.get(b"C", [])):
            comments.setdefault(played, []).extend(node[b"C"])
    black, white, comment = (text(facts.values.get(name, [])[:1]) for name in (b"PB", b"PW", b"GC"))
    move_comments = {played: text(values) for played, values in comments.items()}
    return dataclasses.replace(record, names=(black, white), comment=comment, move_comments=move_comments)


class _Facts:
    """The properties of a game, which need not stand in its root."""

    def __init__(self, nodes: list[Node]) -> None:
        self.values = {name: values for node in reversed(nodes) for name, values in node.items() if values}

    def __getitem__(self, name: bytes) -> str:
        return self.values[name][0].decode(errors="replace").strip().lower() if name in self.values else ""


def _point(value: bytes, size: int) -> int:
    if len(value) == 2 and 0 <= (column := value[0] - 97) < size and 0 <= (row := value[1] - 97) < size:
        return (size - 1 - row) * size + column
    raise Unusable(_BAD_POINT)


def _points(values: list[bytes], size: int) -> Iterator[int]:
    """A value is a point, or a rectangle such as `aa:cc`."""
    for value in filter(None, map(bytes.strip, values)):
        corners = [divmod(_point(corner, size), size) for corner in value.split(b":")]
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*corners, strict=True))
        yield from (row * size + column for row in rows for column in columns)


def _moves(node: Node) -> list[bytes]:
    """Each is a colour and a point, such as `Bee`."""
    moves = b" ".join(node[RUN]).split() if RUN in node else []
    return moves + [name + values[0].strip() for name, values in node.items() if name in (b"B", b"W") and values]


@functools.cache
def _move_rows(size: int) -> dict[bytes, bytes]:
    """Every move of a board, and the bytes of its row in `Record.moves`."""
    points = [bytes([97 + column, 97 + row]) for column in range(size) for row in range(size)]
    actions = {point: _point(point, size) for point in points} | {b"": size * size, b"tt": size * size}
    return {
        colour + point: np.array([player, action], np.int16).tobytes()
        for player, colour in enumerate((b"B", b"W"))
        for point, action in actions.items()
    }


def read_record(nodes: list[Node]) -> Record:
    """All that training needs, which is no text. Raises Unusable, but does not replay the moves."""
    facts = _Facts(nodes)
    if facts[b"GM"] not in ("", "1"):
        raise Unusable("it is not a game of Go")
    size = read_size(facts[b"SZ"])
    setup: dict[int, int] = {}
    moves: list[bytes] = []
    for node in nodes:
        if any(any(node[name]) for name in node.keys() & {b"AB", b"AW", b"AE"}):
            if moves:
                raise Unusable("stones are added or removed after the first move")
            for point in _points(node.get(b"AE", []), size):
                setup.pop(point, None)
            for name, player in ((b"AB", 0), (b"AW", 1)):
                setup.update(dict.fromkeys(_points(node.get(name, []), size), player))
        moves += _moves(node)
    if len(moves) > limits.MOVES:
        raise Unusable(f"the game has more than {limits.MOVES:,} moves")
    try:
        rows = bytearray().join(map(_move_rows(size).__getitem__, moves))
    except KeyError:
        raise Unusable(_BAD_POINT) from None
    return Record(
        size,
        read_komi(facts[b"KM"]),
        np.frombuffer(rows, np.int16).reshape(-1, 2),
        read_result(facts[b"RE"], facts[b"RU"]),
        tuple(Move(player, point) for point, player in setup.items()),
        ratings=(read_rating(facts[b"BR"], facts[b"PB"]), read_rating(facts[b"WR"], facts[b"PW"])),
        first_player=None if moves else {"b": 0, "1": 0, "w": 1, "2": 1}.get(facts[b"PL"][:1]),
    )


def _property(name: str, text: str) -> str:
    # With `[` escaped too, no text can pass for a property.
    return name + "[" + re.sub(r"[][\\]", r"\\\g<0>", text) + "]" if text else ""


def write_record(record: Record, game: Game) -> bytes:
    """One line, unless a comment has more; join several to make a collection. Other games are marked as Gomoku."""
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
        "RE": str(record.result or "?"),
        "GC": record.comment,
        "PL": "" if record.first_player is None else "BW"[record.first_player],
    }
    nodes = ["".join(_property(name, text) for name, text in root.items())]
    for player, name in enumerate(("AB", "AW")):
        if stones := "".join(f"[{point(stone.action)}]" for stone in record.setup if stone.player == player):
            nodes[0] += name + stones
    nodes += [f"{'BW'[player]}[{point(action)}]" for player, action in record.moves.tolist()]
    for played, text in record.move_comments.items():
        nodes[played] += _property("C", text)
    return ("(;" + ";".join(nodes) + ")\n").encode(errors="replace")
