"""One record for games read from SGF, played in self-play, or played in a match."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Batch, Game, Go, Move, State, require_go
from go_rl.games.go.counting.rules import CHINESE

Ending = Literal["count", "resignation", "time", "forfeit"]


class Unusable(InputError):
    """A game or file that cannot be used.

    The message is the reason, followed by any details in round brackets. Skipped games are counted by reason.
    """


class Result(NamedTuple):
    winner: int | None  # None for a draw
    ending: Ending
    lead: float | None = None  # the first player's lead, where the game was counted
    by_area: bool = True  # False for a record whose rules count territory, or are unknown

    @classmethod
    def counted(cls, lead: float) -> "Result":
        return cls(None if lead == 0 else int(lead < 0), "count", lead)

    @property
    def value(self) -> float | None:
        """The value target for the first player. None for a loss on time or a forfeit, which may hide a won board."""
        if self.ending in ("time", "forfeit"):
            return None
        return 0.0 if self.winner is None else 1.0 - 2 * self.winner

    def __str__(self) -> str:
        """As SGF writes it: `B+3.5`, `W+R`, or `0` for a draw."""
        if self.winner is None:
            return "0"
        points = "" if self.lead is None else f"{abs(self.lead):g}"
        return "BW"[self.winner] + "+" + (points if self.ending == "count" else self.ending[0].upper())


class SearchTargets(NamedTuple):
    """The search's policy, value and lead in the T positions of a self-play game that are used for training."""

    turns: np.ndarray  # int [T]: the number of moves played before each position
    policies: np.ndarray  # float16 [T, A]
    values: np.ndarray  # float32 [T], for the player to move
    leads: np.ndarray  # float32 [T] in points, likewise

    def check(self, moves: int, actions: int) -> None:
        """Raises InputError if a user's own do not fit a game of so many moves."""
        turns, policies, values, leads = map(np.asarray, self)
        wanted = [(turns.size,), (turns.size, actions), (turns.size,), (turns.size,)]
        if (found := [turns.shape, policies.shape, values.shape, leads.shape]) != wanted:
            raise InputError(f"a record's turns, policies, values and leads need the shapes {wanted}, not {found}")
        if turns.dtype.kind not in "iu" or ((turns < 0) | (turns >= moves)).any():
            raise InputError(f"the turns of a record of {moves} moves must be whole numbers from 0 to {moves - 1}")
        if not ((policies >= 0).all() and (policies.sum(axis=1) < 1.01).all()) or (np.abs(values) > 1.001).any():
            raise InputError("a record's policies must be probabilities, and its values must lie from -1 to 1")


@dataclass(frozen=True, eq=False)
class Record:
    size: int
    komi: float | None  # None where unknown
    moves: np.ndarray  # int16 [M, 2]: player and action. The players need not alternate.
    result: Result | None
    setup: tuple[Move, ...] = ()
    names: tuple[str, str] = ("", "")
    comment: str = ""  # on the whole game
    targets: SearchTargets | None = None
    ratings: tuple[int | None, int | None] = (None, None)
    next_player: int | None = None  # the player to move after the last move, if it names one
    source: str = ""  # the file that it was read from
    rules: str | None = None  # the nearest of our rules of Go to those that it names
    handicap: int | None = None  # as it says; None leaves that to the setup stones
    # By the number of moves played: the points that are then set to 1 (Black), -1 or 0, outside the rules.
    edits: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    fault: str = ""  # why the moves stop before the game's end
    game: Game | str | None = None  # None is Go. A user's own game that has not been loaded is only a name.

    def __repr__(self) -> str:
        return f"<Record of {len(self.moves)} moves, size={self.size}, komi={self.komi}, winner={self.winner}>"

    @property
    def winner(self) -> int | None:
        """0 or 1 as recorded, however the game ended. None for a draw or an unknown result."""
        return self.result.winner if self.result else None

    @property
    def score(self) -> float | None:
        """The first player's recorded lead. None unless the game was counted."""
        return self.result.lead if self.result else None

    def as_go(self, rules: str = CHINESE) -> Go:
        """The Go that was played. Where the record is silent, it assumes these rules, and no komi."""
        return Go(self.size, self.komi or 0.0).under(self.rules or rules)

    def of_game(self, game: Game | str) -> "Record":
        """The same record, marked as played by these rules."""
        return replace(self, game=game, rules=game.rules if isinstance(game, Go) else None)

    def played_game(self) -> Game:
        if isinstance(self.game, str):
            raise InputError(f"this is a game of {self.game}, whose rules are not loaded: give read_records that game")
        return self.game or Go(self.size, self.komi or 0.0)

    def check(self) -> None:
        """Raises InputError if a game of Go cannot be replayed whole, from its setup and its moves alone."""
        if self.fault or self.edits:
            raise Unusable(self.fault or "stones are added or removed after the first move")
        _start(self.size, self.setup).take([0]).replay_one(self.moves)

    def states(self, game: Game | None = None) -> Iterator[State]:
        """The state before each move, with its player to move, and then the last. By default the game is its own.

        Records come from many rule sets, so a move may be out of turn, repeat a position, or follow two passes.
        """
        game = game or self.played_game()
        state = game.start(self.komi, self.setup, self.handicap)
        for played, (player, action) in enumerate(self.moves.tolist(), 1):
            state = game.give_turn(state, player)
            yield state
            if isinstance(game, Go) and action != game.pass_action and state.board.flat[action]:
                raise Unusable(f"a move is on an occupied point (move {played}, {game.vertex(action)})")
            batch = state.as_batch()
            batch.advance(np.array([action], np.int64))
            state = State(batch, state.setup, (*state.moves, Move(player, action)))
            if played in self.edits:
                state = require_go(game, "stones are added and removed in Go").edit(state, self.edits[played])
        yield state if self.next_player is None else game.give_turn(state, self.next_player)

    def playable(self) -> "Record":
        """This record, or its part before the first bad move or edit. Raises InputError if its setup is bad."""
        with contextlib.suppress(InputError):  # Checking all moves at once is far quicker than making each state.
            self.check()
            return self
        shown = 0
        try:
            for _ in self.states():
                shown += 1
        except InputError as error:
            if not shown:
                raise
            edits = {played: changes for played, changes in self.edits.items() if played < shown}
            return replace(self, moves=self.moves[: shown - 1], edits=edits, next_player=None, fault=str(error))
        return self

    def _repr_svg_(self) -> str:
        """The last position with its moves numbered, for notebooks."""
        *_, last = self.states()
        black, white = self.names[0] or "Black", self.names[1] or "White"
        return last.diagram().svg(f"{black} against {white}: {self.result or 'no result'}", numbered=True)


def game_of_all(records: Sequence[Record]) -> Game:
    """That of the first record. Raises InputError if others are of another kind of game."""
    if len(kinds := {record.played_game().kind for record in records}) > 1:
        raise InputError(f"the records must be of one game, not of {' and '.join(sorted(kinds))}")
    return records[0].played_game()


@functools.lru_cache(maxsize=256)
def _start(size: int, setup: tuple[Move, ...]) -> Batch:
    return Go(size).start(None, setup).as_batch()
