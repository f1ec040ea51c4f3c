"""Editing a user's SGF file while keeping all of it: every game, variation and property.

    games = read_trees(content)
    line = Line.of(games[0])                                # the main line; `line.record` has its moves
    line.add_comment(14, "Loses 3 points.")                 # on move 14
    line.add_variation(13, better).add_comment(14, "Better.")
    content = write_trees(games)

`played` is always a number of moves played. Text is written as UTF-8. Nothing recurses, since a tree is as deep as its
longest line.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from sgfmill import sgf_grammar

from go_rl.games import Move
from go_rl.records.main_line import Malformed, Node, Token, game_tokens
from go_rl.records.record import Record, Unusable
from go_rl.records.sgf import charset_of, escaped, point_text, read_points, read_record, record_with_text

SHAPES = ("TR", "SQ", "CR", "MA")  # triangle, square, circle and cross

_MOVES = (b"B", b"W")
_SETUP = (b"AB", b"AW", b"AE")
_PART = re.compile(rb"(?:[^\\:]|\\.)+", re.DOTALL)  # of a value such as `aa:label`


@dataclass(eq=False, slots=True, repr=False)
class Tree:
    """A node and all that follows it. The first child continues the line, and the others are variations."""

    properties: Node = field(default_factory=dict)  # values are UTF-8, with SGF's escapes
    children: list["Tree"] = field(default_factory=list)

    def text(self, name: str) -> str:
        values = self.properties.get(name.encode(), [])
        return sgf_grammar.text_value(b"\n".join(values)).decode(errors="replace")

    def set_text(self, name: str, text: str) -> None:
        self.properties[name.encode()] = [escaped(text).encode(errors="replace")]

    def has(self, names: Iterable[bytes]) -> bool:
        return any(self.properties.get(name) for name in names)

    def only(self, names: Iterable[bytes]) -> "Tree":
        """A new node with these of its properties, and no children."""
        return Tree({name: self.properties[name] for name in names if name in self.properties})

    def move(self, size: int) -> Move | None:
        """None also for a point that is off the board."""
        for player, name in enumerate(_MOVES):
            if values := self.properties.get(name):
                with contextlib.suppress(Unusable):
                    points = [] if values[0].strip() == b"tt" else values[:1]
                    return Move(player, next(read_points(points, size), size * size))
        return None

    def first_line(self) -> Iterator["Tree"]:
        """This node, its first child, and so on."""
        yield (node := self)
        while node.children:
            yield (node := node.children[0])


class Line:
    """One way through a game's tree, from its root to a leaf. Raises InputError if it is no readable game of Go."""

    def __init__(self, nodes: list[Tree], size: int) -> None:
        self.nodes, self.size = nodes, size
        # Position k, after k moves, has the nodes from starts[k] up to starts[k + 1].
        self._starts = [0, *(index for index, node in enumerate(nodes) if node.has(_MOVES)), len(nodes)]

    @classmethod
    def of(cls, root: Tree, choices: Mapping[int, int] = {}) -> Self:
        """`choices` maps a node's depth to the child that is taken there. By default it is the first."""
        nodes = [root]
        while children := nodes[-1].children:
            if not 0 <= (choice := choices.get(len(nodes) - 1, 0)) < len(children):
                raise Unusable("the game has no such variation")
            nodes.append(children[choice])
        return cls(nodes, read_record([node.properties for node in nodes]).size)

    @cached_property
    def record(self) -> Record:
        """As `read_sgf` gives it. Its result is the main line's."""
        return record_with_text([node.properties for node in self.nodes], "utf-8")

    @cached_property
    def choices(self) -> dict[int, int]:
        """See `of`. The main line has none."""
        steps = enumerate(itertools.pairwise(self.nodes))
        return {depth: choice for depth, (node, child) in steps if (choice := node.children.index(child))}

    def depths(self, played: int) -> range:
        """Of a position's nodes: that of its last move or the root, and those without a move that follow."""
        return range(self._starts[played], self._starts[played + 1])

    def comment(self, played: int) -> str:
        return "\n".join(filter(None, (self.nodes[depth].text("C") for depth in self.depths(played))))

    def forks(self, played: int) -> list[int]:
        """The depths of a position's nodes that have several children."""
        return [depth for depth in self.depths(played) if len(self.nodes[depth].children) > 1]

    def marks(self, played: int) -> dict[int, tuple[str, str]]:
        """By action, one of SHAPES or else "LB", and a label's text. Marks that are off the board are left out."""
        found: dict[int, tuple[str, str]] = {}
        for depth, name in itertools.product(self.depths(played), (*SHAPES, "LB")):
            for value in self.nodes[depth].properties.get(name.encode(), []):
                points, _, label = value.partition(b":") if name == "LB" else (value, b"", b"")
                mark = name, sgf_grammar.text_value(label).decode(errors="replace")
                with contextlib.suppress(Unusable):
                    found |= dict.fromkeys(read_points([points], self.size), mark)
        return found

    def add_comment(self, played: int, text: str) -> None:
        """After any comment that is there, unless that holds this text already."""
        node = self.nodes[self._starts[played]]
        if text not in node.text("C"):
            old = [*filter(None, node.properties.get(b"C", []))]
            node.properties[b"C"] = [b"\n\n".join([*old, escaped(text).encode(errors="replace")])]

    def add_mark(self, played: int, action: int, shape: str) -> None:
        """One of SHAPES. A pass gets none, and nor does a point that has a mark."""
        if (point := point_text(action, self.size)) and action not in self.marks(played):
            properties, name = self.nodes[self._starts[played]].properties, shape.encode()
            properties[name] = [*filter(None, properties.get(name, [])), point.encode()]

    def add_variation(self, played: int, moves: Sequence[Move]) -> "Line":
        """The line that goes on with these moves, which are not checked. Those that are in the tree are reused."""
        nodes, missing = self.follow(played, moves)
        if missing and len(nodes) == self._starts[played + 1] < len(self.nodes):
            following = self.nodes[len(nodes)]
            if following.has(_SETUP):  # Stones in the next move's node belong to this position.
                nodes[-1].children.append(setup := following.only(_SETUP))
                nodes.append(setup)
        if missing and not nodes[-1].children and nodes[-1] in self.nodes[0].first_line():
            # The main line must end where it does, so its last node is repeated in a variation. A root cannot be.
            if len(nodes) == 1:
                nodes[0].children.append(Tree())
            else:
                nodes[-1] = nodes[-1].only((*_MOVES, *_SETUP))
                nodes[-2].children.append(nodes[-1])
        for player, action in missing:
            nodes[-1].children.append(node := Tree({_MOVES[player]: [point_text(action, self.size).encode()]}))
            nodes.append(node)
        return Line([*nodes[:-1], *nodes[-1].first_line()], self.size)

    def with_variation(self, played: int, moves: Sequence[Move]) -> "Line":
        """As `add_variation`, but in a new tree. That shares with this one only the nodes off the returned line."""
        nodes, missing = self.follow(played, moves)
        if missing and len(nodes) == self._starts[played + 1]:
            nodes = self.nodes
        nodes = [*nodes[:-1], *nodes[-1].first_line()]
        copies = [Tree(dict(node.properties), list(node.children)) for node in nodes]
        for (parent, copy), node in zip(itertools.pairwise(copies), nodes[1:], strict=True):
            parent.children[parent.children.index(node)] = copy
        return Line(copies, self.size).add_variation(played, moves)

    def follow(self, played: int, moves: Sequence[Move]) -> tuple[list[Tree], Sequence[Move]]:
        """The nodes as far as these moves are in the tree, and the moves that are not."""
        nodes = self.nodes[: self._starts[played + 1]]
        for index, move in enumerate(moves):
            same = (child for child in nodes[-1].children if child.move(self.size) == move and not child.has(_SETUP))
            if not (child := next(same, None)):
                return nodes, moves[index:]
            nodes.append(child)
        return nodes, ()


def read_trees(content: bytes) -> list[Tree | Malformed]:
    """The root of each game of a file, or why it cannot be read. There is at least one item."""
    return [tokens if isinstance(tokens, Malformed) else _tree(tokens) for tokens in game_tokens(content)]


def _tree(tokens: list[Token]) -> Tree:
    nodes, forks = [node := Tree()], []
    values: list[bytes] = []
    for kind, token in tokens[2:]:
        if kind == "V":
            values.append(token)
        elif token == b"(":
            forks.append(node)
        elif token == b")":
            node = forks.pop() if forks else node
        else:
            if token == b";" or (token in _MOVES and node.has(_MOVES)):  # In the second case a semicolon is missing.
                node.children.append(node := Tree())
                nodes.append(node)
            if kind == "I":
                values = node.properties.setdefault(token, [])
    if (root := nodes[0]).has(_MOVES):  # In a node of its own, the first move can have variations.
        moves = {name: root.properties.pop(name) for name in _MOVES if name in root.properties}
        root.children = [Tree(moves, root.children)]
    _recode(nodes)
    return root


def _recode(nodes: list[Tree]) -> None:
    """Converts a game's text to UTF-8. Bytes that mean nothing in its encoding stay as they are."""
    lists = [values for node in nodes for values in node.properties.values() if not all(map(bytes.isascii, values))]
    charset = charset_of([node.properties for node in nodes]) if lists else "utf-8"

    def recoded(part: re.Match[bytes]) -> bytes:
        text = escaped(sgf_grammar.text_value(part[0]).decode(charset, "surrogateescape"))
        return text.replace(":", "\\:").encode(errors="surrogateescape")

    if charset != "utf-8":
        for values in lists:
            values[:] = [_PART.sub(recoded, value) for value in values]
    nodes[0].set_text("CA", "UTF-8")


def write_trees(games: Iterable[Tree | Malformed]) -> bytes:
    """A malformed game is written as it was read."""
    return b"".join(game.text if isinstance(game, Malformed) else _written(game) for game in games)


def _written(root: Tree) -> bytes:
    pieces: list[bytes] = []
    waiting: list[Tree | bytes] = [b")\n", root, b"("]
    while waiting:
        if isinstance(node := waiting.pop(), bytes):
            pieces.append(node)
            continue
        pieces.append(b";")
        # Some readers look for the encoding only near the start.
        for name, values in sorted(node.properties.items(), key=lambda item: item[0] not in (b"GM", b"FF", b"CA")):
            if name and values:  # A stray `B` would otherwise become `B[]`, which is a pass.
                pieces.append(b"%b[%b]" % (name, b"][".join(values)))
        for child in reversed(node.children):
            waiting += [b")", child, b"\n("] if len(node.children) > 1 else [child]
    return b"".join(pieces)
