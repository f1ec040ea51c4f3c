"""A game given as an explicit graph, for hand-made test trees.

Each line of its TOML file names a node, the first being the root. A list gives the node's children, by name or
as numbers, and a number is a leaf's value for the first player. Action `i` goes to child `i`.
"""

import graphlib
import math
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import read_text, user_path
from go_rl.common.settings import setting
from go_rl.games.base import NO_ACTION, Batch, Encoder, Game, State, batch_of

_NONE = -1
_NODE, _TO_PLAY = 0, 1


class Nodes(NamedTuple):
    names: list[str]
    children: np.ndarray  # int [N, A], _NONE after the last
    values: np.ndarray  # float [N], for the first player; 0 for inner nodes


@dataclass(frozen=True)
class Graph(Game):
    """A game tree written by hand, for trying out a search."""

    file: str = setting("", "The TOML file that holds the tree")

    size = 1  # It has no board: one point that stays empty.
    symmetries = (0,)

    def __post_init__(self) -> None:
        if self.file:
            _ = self.nodes  # A bad file is refused at once.

    @cached_property
    def nodes(self) -> Nodes:
        if not self.file:
            raise InputError("name a file, as in graph:file=tree.toml")
        text = read_text(user_path(self.file), "file")
        try:
            return _number_nodes(tomllib.loads(text))
        except ValueError as error:
            raise InputError(f"{self.file} is no game graph: {error}") from None

    @property
    def num_actions(self) -> int:
        return self.nodes.children.shape[1]

    @property
    def default_encoder(self) -> Encoder:
        raise InputError("a graph has no board for a network to look at")

    @property
    def move_cap(self) -> int:
        return len(self.nodes.names)

    @property
    def is_small(self) -> bool:
        return True

    @property
    def max_value(self) -> float:
        """Higher than every leaf, so that alpha-beta prunes exactly as it does from the textbook's infinite bounds."""
        return 2 * float(np.abs(self.nodes.values).max()) + 1

    def batch(self, games: int | Iterable[State]) -> "GraphBatch":
        return batch_of(games, lambda count: GraphBatch(self, count))

    def vertex(self, action: int) -> str:
        return str(action)

    def format_state(self, state: State) -> str:
        return self.nodes.names[state.as_batch().arrays[0][0, _NODE]]

    def __str__(self) -> str:
        return f"graph:file={self.file}"


def _number_nodes(table: dict) -> Nodes:
    """Raises ValueError unless the table is a graph without cycles."""
    entries = list(table.items())
    if not entries or not isinstance(entries[0][1], list):
        raise ValueError("its first line must give the root and a list of its children")
    numbers, children = {name: number for number, name in enumerate(table)}, list[list[int]]()
    for name, entry in entries:  # The loop appends an entry for each leaf that is written as a number.
        children.append([])
        if not (entry and isinstance(entry, list)) and not (type(entry) in (int, float) and math.isfinite(entry)):
            raise ValueError(f"expected a finite number or a list of children at {name}, not {entry!r}")
        for place, child in enumerate(entry if isinstance(entry, list) else []):
            if isinstance(child, str) and child not in numbers:
                raise ValueError(f"{name} leads to {child}, which has no line of its own")
            children[-1].append(numbers[child] if isinstance(child, str) else len(entries))
            if not isinstance(child, str):
                entries.append((f"{name}[{place}]", child))
    try:
        graphlib.TopologicalSorter(dict(enumerate(children))).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"{entries[error.args[1][0]][0]} leads back to itself") from None
    width = max(map(len, children))
    return Nodes(
        [name for name, _ in entries],
        np.array([row + [_NONE] * (width - len(row)) for row in children]),
        np.array([0.0 if isinstance(entry, list) else float(entry) for _, entry in entries]),
    )


class GraphBatch(Batch):
    """`arrays` holds one array, int64 [B, 2]: the node, and the player to move."""

    game: Graph

    def __init__(self, game: Graph, count: int) -> None:
        self.game, self._nodes, self.arrays = game, game.nodes, (np.zeros((count, 2), np.int64),)

    @property
    def to_play(self) -> np.ndarray:
        return self.arrays[0][:, _TO_PLAY].copy()

    @property
    def done(self) -> np.ndarray:
        return ~self.legal_mask()[:, 0]

    def legal_mask(self) -> np.ndarray:
        return self._nodes.children[self.arrays[0][:, _NODE]] != _NONE

    def advance(self, actions: np.ndarray) -> None:
        status, rows = self.arrays[0], np.flatnonzero(actions != NO_ACTION)
        status[rows, _NODE] = self._nodes.children[status[rows, _NODE], actions[rows]]
        status[rows, _TO_PLAY] ^= 1

    def stones(self) -> np.ndarray:
        return np.zeros((len(self), 1), np.int8)

    def scores(self) -> np.ndarray:
        return self._nodes.values[self.arrays[0][:, _NODE]]

    def outcomes(self) -> np.ndarray:
        return self.scores()
