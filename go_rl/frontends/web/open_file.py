"""An SGF file that a session shows: one line of one of its games, and all the rest, so that saving loses nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from go_rl.common.errors import InputError
from go_rl.games import Move
from go_rl.records.main_line import Malformed
from go_rl.records.properties import komi_text
from go_rl.records.record import Record, Result
from go_rl.records.tree import Line, Tree, read_trees, write_trees

_LONGEST_TITLE = 120


@dataclass(frozen=True, eq=False)
class OpenFile:
    """Sessions share trees, so none is ever changed."""

    content: bytes  # as it was opened, until moves are added
    titles: tuple[str, ...]  # of its games
    index: int  # of the game on show
    line: Line
    others: tuple[bytes, bytes]  # the games before and after it, as text, since a tree takes 70 times the memory

    @classmethod
    def read(cls, content: bytes, index: int | None = None) -> Self:
        """By default the first game that can be shown."""
        games, faults = read_trees(content), []
        if index is not None and not 0 <= index < len(games):
            raise InputError(f"the file has no game {index + 1}")
        for each in range(len(games)) if index is None else [index]:
            try:
                line = _main_line(games[each])
            except InputError as error:
                faults.append(error)
                continue
            others = write_trees(games[:each]), write_trees(games[each + 1 :])
            return cls(content, tuple(map(_title, games)), each, line, others)
        raise faults[0]

    @property
    def record(self) -> Record:
        return self.line.record

    def along(self, choices: Mapping[int, int]) -> Self:
        """See `Line.of`."""
        return replace(self, line=Line.of(self.line.nodes[0], choices))

    def with_komi(self, komi: float) -> Self:
        root = Tree(dict(self.line.nodes[0].properties), self.line.nodes[0].children)
        root.set_text("KM", komi_text(komi))
        return replace(self, content=write_trees([root]).join(self.others), line=Line.of(root, self.line.choices))

    def played_on(
        self, played: int, moves: Sequence[Move], agents: Sequence[str | None], result: Result | None
    ) -> Self:
        """With these moves as a variation after `played` moves. Its last comment names any agent and result."""
        line = self.line.with_variation(played, moves)
        if not self.line.follow(played, moves)[1]:
            return replace(self, line=line)
        facts = {"Black": agents[0], "White": agents[1], "Result": result}
        if note := " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact):
            line.add_comment(played + len(moves), f"Played on from move {played}. {note}")
        return replace(self, content=write_trees(line.nodes[:1]).join(self.others), line=line)


def _main_line(game: Tree | Malformed) -> Line:
    if isinstance(game, Malformed):
        raise game
    (line := Line.of(game)).record  # noqa: B018 - It raises for a setup that cannot be shown.
    return line


def _title(game: Tree | Malformed) -> str:
    if isinstance(game, Malformed):
        return f"Unreadable: {game}"
    players = f"{game.text('PB') or 'Black'} against {game.text('PW') or 'White'}"
    return ", ".join(filter(None, [game.text("GN"), players, game.text("DT"), game.text("RE")]))[:_LONGEST_TITLE]
