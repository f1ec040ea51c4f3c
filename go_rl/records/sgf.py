"""Converting between SGF and records. Only the main line is read: `tree.py` keeps the rest."""

import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from typing import cast

import numpy as np
from sgfmill import sgf_grammar

from go_rl.common.errors import InputError
from go_rl.games import Game, Go, Move
from go_rl.games.go.counting.rules import RULES
from go_rl.games.go.game import handicap_of, rules_of
from go_rl.games.go.handicap import fixed_handicap
from go_rl.records.main_line import RUN, Node, likeliest_encoding, main_lines
from go_rl.records.properties import (
    komi_text,
    read_handicap,
    read_komi,
    read_rating,
    read_result,
    read_rules,
    read_size,
)
from go_rl.records.record import Record, Unusable

MOST_MOVES = 10_000

_BAD_POINT = "a point is off the board, or is not written as two letters"
# For each value of `CA`, the largest character set that is known by that name. For any other, it is detected.
_CHARSETS = {
    "utf8": "utf-8",
    **dict.fromkeys(("shiftjis", "sjis", "cp932", "windows31j"), "cp932"),
    **dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030"),
    **dict.fromkeys(("euckr", "cp949", "ksc56011987"), "cp949"),
    **dict.fromkeys(("iso88591", "latin1", "windows1252"), "cp1252"),
    **{"big5": "cp950", "eucjp": "euc_jp", "koi8r": "koi8_r"},
    **{f"iso8859{part}": f"iso8859_{part}" for part in (2, 5, 7, 9, 15)},
    **{f"windows{page}": f"cp{page}" for page in (1250, 1251, 1253, 1254)},
}


def read_sgf(content: bytes) -> Record:
    """A file's first game, with its names and its comment. It may have no moves. Raises InputError for a bad one.

    This is for viewing: the record may have `edits`, and stops before a bad move, which `fault` then names.
    """
    nodes = next(main_lines(content))
    if isinstance(nodes, Unusable):
        raise nodes
    return record_with_text(nodes, charset_of(nodes))


def charset_of(nodes: list[Node]) -> str:
    """The encoding of these nodes' text."""
    values = (value for node in nodes for each in node.values() for value in each)
    # Only text beyond ASCII counts, since the moves' letters would look like a Western language.
    text = (sgf_grammar.text_value(value) for value in values if not value.isascii())
    return _CHARSETS.get(re.sub(r"[\W_]", "", _Properties(nodes)[b"CA"])) or likeliest_encoding(b" ".join(text))


def record_with_text(nodes: list[Node], charset: str) -> Record:
    """See `read_sgf`."""
    comment = sgf_grammar.text_value(_Properties(nodes).values.get(b"GC", [b""])[0]).decode(charset, "replace")
    return dataclasses.replace(read_record(nodes, charset).playable(), comment=comment)


class _Properties:
    """The first value of each property in a main line. Some files put the result or the size after the root."""

    def __init__(self, nodes: list[Node]) -> None:
        self.values = {name: values for node in reversed(nodes) for name, values in node.items() if values}

    def __getitem__(self, name: bytes) -> str:
        return self.values[name][0].decode(errors="replace").strip().lower() if name in self.values else ""


def _point(value: bytes, size: int) -> int:
    if len(value) == 2 and 0 <= (column := value[0] - 97) < size and 0 <= (row := value[1] - 97) < size:
        return (size - 1 - row) * size + column
    raise Unusable(_BAD_POINT)


def read_points(values: list[bytes], size: int) -> Iterator[int]:
    """A value is a point, or a rectangle such as `aa:cc`."""
    for value in filter(None, map(bytes.strip, values)):
        corners = [divmod(_point(corner, size), size) for corner in value.split(b":")]
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*corners, strict=True))
        yield from (row * size + column for row in rows for column in columns)


def _moves(node: Node) -> list[bytes]:
    """A node's moves, each as a colour and a point, such as `Bee`."""
    moves = b" ".join(node[RUN]).split() if RUN in node else []
    return moves + [name + values[0].strip() for name, values in node.items() if name in (b"B", b"W") and values]


@functools.cache
def _move_rows(size: int) -> dict[bytes, bytes]:
    """Maps every move on this board, such as `Bee`, to the bytes of its row in `Record.moves`."""
    points = [bytes([97 + column, 97 + row]) for column in range(size) for row in range(size)]
    actions = {point: _point(point, size) for point in points} | {b"": size * size, b"tt": size * size}
    return {
        colour + point: np.array([player, action], np.int16).tobytes()
        for player, colour in enumerate((b"B", b"W"))
        for point, action in actions.items()
    }


def read_record(nodes: list[Node], charset: str = "") -> Record:
    """A record without its comment. The `charset` of its names is by default the nodes' own.

    Raises Unusable for bad properties. It does not check that the moves can be played: `Record.check` does.
    """
    properties = _Properties(nodes)
    if properties[b"GM"] not in ("", "1"):
        raise Unusable("it is not a game of Go")
    size = read_size(properties[b"SZ"])
    edits: dict[int, dict[int, int]] = {}
    moves: list[bytes] = []
    turns: dict[int, int | None] = {}  # by the number of moves played, the player that is then said to move
    for node in nodes:
        if any(any(node[name]) for name in node.keys() & {b"AB", b"AW", b"AE"}):
            for name, stone in ((b"AE", 0), (b"AB", 1), (b"AW", -1)):
                edits.setdefault(len(moves), {}).update(dict.fromkeys(read_points(node.get(name, []), size), stone))
        moves += _moves(node)
        if b"PL" in node:
            turns[len(moves)] = {"b": 0, "1": 0, "w": 1, "2": 1}.get(_Properties([node])[b"PL"][:1])
    if len(moves) > MOST_MOVES:
        raise Unusable(f"the game has more than {MOST_MOVES:,} moves")
    rows = list(itertools.takewhile(bool, map(_move_rows(size).get, moves)))
    played = np.frombuffer(bytearray().join(cast(list[bytes], rows)), np.int16).reshape(-1, 2)
    setup = tuple(Move(int(stone < 0), point) for point, stone in edits.pop(0, {}).items() if stone)
    handicap, rules = read_handicap(properties[b"HA"], size), read_rules(properties[b"RU"])
    names = [sgf_grammar.text_value(properties.values.get(name, [b""])[0]) for name in (b"PB", b"PW")]
    charset = charset or ("ascii" if b"".join(names).isascii() else charset_of(nodes))  # Finding it out is slow.
    return Record(
        size,
        read_komi(properties[b"KM"]),
        played,
        read_result(properties[b"RE"], rules),
        _missing_handicap_stones(handicap, size, played) if handicap and not setup else setup,
        names=(names[0].decode(charset, "replace"), names[1].decode(charset, "replace")),
        rules=rules,
        handicap=handicap,
        edits={number: changes for number, changes in edits.items() if number <= len(rows)},
        fault=f"{_BAD_POINT} (move {len(rows) + 1})" if len(rows) < len(moves) else "",
        ratings=(read_rating(properties[b"BR"], properties[b"PB"]), read_rating(properties[b"WR"], properties[b"PW"])),
        next_player=turns.get(len(rows)),
    )


def _missing_handicap_stones(handicap: int, size: int, moves: np.ndarray) -> tuple[Move, ...]:
    """For a record without setup stones: none if Black's first moves are the handicap, or else the fixed placement."""
    players = moves[moves[:, 1] < size * size, 0][:handicap]
    if not players.any() and len(moves):
        return ()
    if not len(moves) or moves[0, 0] == 1:
        with contextlib.suppress(InputError):
            return tuple(Move(0, point) for point in fixed_handicap(size, handicap))
    raise Unusable(f"it has a handicap but no handicap stones (HA[{handicap}])")


# Writing


def escaped(text: str) -> str:
    # SGF does not require escaping `[`, but without it `main_line` could mistake some text for a property.
    return re.sub(r"[][\\]", r"\\\g<0>", text)


def point_text(action: int, size: int) -> str:
    """Two letters, or none for a pass."""
    row, column = divmod(action, size)
    return "" if row == size else chr(97 + column) + chr(96 + size - row)


def write_record(record: Record, game: Game) -> bytes:
    """The SGF of one game, on one line unless a comment has several. Concatenate games to make a collection.

    A game other than Go is marked as Gomoku, which SGF viewers can show. `edits` are not written: they come only from
    a user's file, and `tree.py` writes that back.
    """
    size = record.size
    point = functools.partial(point_text, size=size)
    is_go = isinstance(game, Go)
    played_by = rules_of(game) if record.result is None or record.result.by_area else None
    handicap = handicap_of(Go(size).start(None, record.setup)) if is_go and record.setup else 0
    root = {
        "FF": "4",
        "GM": "1" if is_go else "4",
        "CA": "UTF-8",
        "SZ": str(size),
        "KM": "" if record.komi is None else komi_text(record.komi),
        "RU": RULES[rules].title if (rules := record.rules or played_by) else "",
        "HA": str(record.handicap or handicap or ""),
        "PB": record.names[0],
        "PW": record.names[1],
        "RE": str(record.result or "?"),
        "GC": record.comment,
    }
    nodes = ["".join(f"{name}[{escaped(text)}]" for name, text in root.items() if text)]
    for player, name in enumerate(("AB", "AW")):
        if stones := "".join(f"[{point(stone.action)}]" for stone in record.setup if stone.player == player):
            nodes[0] += name + stones
    nodes += [f"{'BW'[player]}[{point(action)}]" for player, action in record.moves.tolist()]
    if record.next_player is not None:  # SGF allows no move in the same node.
        nodes[-1] += f"{';' if len(record.moves) else ''}PL[{'BW'[record.next_player]}]"
    return ("(;" + ";".join(nodes) + ")\n").encode(errors="replace")
