"""Go, which two passes end. Its rule sets are in `counting/rules.py`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.settings import setting
from go_rl.games.base import Encoder, Game, Move, State, batch_of
from go_rl.games.drawing import Appearance
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.rules import KO_RULES, RULES, TROMP_TAYLOR, Rules
from go_rl.games.go.handicap import fixed_handicap, star_points
from go_rl.games.go.planes import ENCODER

HANDICAP_KOMI = 0.5


@dataclasses.dataclass(frozen=True)
class Go(Game):
    """Go. Under Tromp-Taylor rules dead stones must be captured; under the others they come off after two passes."""

    size: int = setting(9, "The number of lines on each side of the board", 2, 19)
    komi: float = setting(7.5, "Points added to White's score", -1000, 1000)
    suicide: bool = setting(False, "Allow the suicide of several stones, as `new-zealand` always does")
    rules: str = setting(TROMP_TAYLOR, "The rule set; `chinese` in `play` and `serve`", choices=tuple(RULES))
    ko: str = setting("usual", "The ko rule, in place of that of the rule set", choices=("usual", *KO_RULES))

    scores_points = True

    def __str__(self) -> str:
        """Stored files compare names, and those of the first release name no rules."""
        return super().__str__().removesuffix(",ko=usual").removesuffix(f",rules={TROMP_TAYLOR}")

    @property
    def rules_in_force(self) -> Rules:
        """Tromp-Taylor rules are also those of training, so their suicide must be asked for."""
        rules = RULES[self.rules]
        suicide = self.suicide or (rules.suicide and self.rules != TROMP_TAYLOR)
        return rules._replace(suicide=suicide, ko=rules.ko if self.ko == "usual" else self.ko)

    def under(self, rules: str) -> Self:
        """This board and komi under one of RULES, as a server or a record means it."""
        return dataclasses.replace(self, rules=rules, suicide=rules == TROMP_TAYLOR, ko="usual")

    @property
    def num_actions(self) -> int:
        return self.size**2 + 1

    @property
    def pass_action(self) -> int:
        return self.size**2

    @property
    def default_encoder(self) -> Encoder:
        return ENCODER

    @property
    def appearance(self) -> Appearance:
        return Appearance(("Black", "White"), stones_on_lines=True, star_points=frozenset(star_points(self.size)))

    def batch(self, games: int | Iterable[State]) -> GoBatch:
        return batch_of(games, lambda count: GoBatch(self, count, self.rules_in_force))

    def initial_state(self, handicap: int = 0) -> State:
        """With a handicap of 2 to 9, Black's stones stand on the star points and White moves first."""
        return self.start(self.komi, [Move(0, action) for action in fixed_handicap(self.size, handicap)])

    def start(self, komi: float | None, setup: Sequence[Move] = (), handicap: int | None = None) -> State:
        """Setup stones do not count as moves. White moves first if they are all black.

        Two or more stones that are all black are handicap stones, unless `handicap` gives their number.
        """
        batch = (self if komi is None else dataclasses.replace(self, komi=komi)).batch(1)
        batch.set_up(setup)
        all_black = {player for player, _ in setup} == {0}
        batch.give_turn(int(all_black))
        if handicap is None:
            handicap = len(setup) if all_black and len(setup) > 1 else 0
        batch.set_tallies(handicap, (0, 0))
        return State(batch, tuple(setup))

    def position(self, black: Iterable[str | int] = (), white: Iterable[str | int] = (), to_play: int = 0) -> State:
        """Stones on these vertices or actions. They are no handicap, and the position has no history."""
        if to_play not in (0, 1):
            raise InputError(f"to_play is 0 for Black or 1 for White, not {to_play!r}")
        setup = []
        for player, stones in enumerate((black, white)):
            for stone in stones.split() if isinstance(stones, str) else stones:
                point = self.action(stone) if isinstance(stone, str) else stone
                if point not in range(self.size**2):
                    raise InputError(f"{stone!r} is not a point of the {self.size}x{self.size} board")
                setup.append(Move(player, int(point)))
        return self.give_turn(self.start(self.komi, setup, handicap=0), int(to_play))

    def give_turn(self, state: State, player: int) -> State:
        """The same position with this player to move, even out of turn or after two passes."""
        batch = go_batch(state)
        batch.give_turn(player)
        return State(batch, state.setup, state.moves)

    def edit(self, state: State, changes: Mapping[int, int]) -> State:
        """A position without history, in which these points hold 1 (Black), -1 or 0. It keeps the prisoners."""
        old, stones = go_batch(state), dict(enumerate(state.board.ravel().tolist())) | dict(changes)
        setup = tuple(Move(int(stone < 0), point) for point, stone in stones.items() if stone)
        batch = go_batch(self.start(state.game.komi, setup))
        batch.set_tallies(old.handicap, old.captures(0))
        batch.give_turn(state.to_play)
        return State(batch, setup)

    def undo(self, state: State) -> State:
        """The state before the last move, which also leaves the history."""
        moves, replayed = np.array(state.moves, np.int16), []
        for played in (len(moves), len(moves) - 1):
            replayed.append(batch := go_batch(self.start(state.game.komi, state.setup)))
            batch.replay_one(moves, played)
        # Prisoners from before an edit are not among the moves.
        old, (now, before) = go_batch(state), replayed
        black, white = np.add(before.captures(0), old.captures(0)) - now.captures(0)
        before.set_tallies(old.handicap, (black, white))
        return State(before, state.setup, state.moves[:-1])

    def adopt(self, state: State) -> State:
        """A state of Go on this board, with its history, under this game's komi and rules."""
        batch = self.batch(1)
        batch.arrays = *state.as_batch().arrays[:-1], batch.arrays[-1]
        return State(batch, state.setup, state.moves)

    @property
    def removes_dead_stones(self) -> bool:
        return RULES[self.rules].removes_dead_stones

    def for_search(self) -> Self:
        return dataclasses.replace(self, rules=TROMP_TAYLOR, ko="usual")


def go_batch(state: State) -> GoBatch:
    batch = state.as_batch()
    assert isinstance(batch, GoBatch)
    return batch


def rules_of(game: Game) -> str | None:
    """None for a game other than Go."""
    return game.rules if isinstance(game, Go) else None


def handicap_of(state: State) -> int:
    """0 in a game other than Go."""
    return go_batch(state).handicap if isinstance(state.game, Go) else 0


def with_handicap(state: State, handicap: int) -> State:
    batch = go_batch(state)
    batch.set_tallies(handicap, batch.captures(0))
    return State(batch, state.setup, state.moves)


def captures_of(state: State) -> tuple[int, int]:
    """The stones that Black and White have captured. Both are 0 in a game other than Go."""
    return go_batch(state).captures(0) if isinstance(state.game, Go) else (0, 0)


def count(state: State) -> Count:
    """The count if the game ended now. `State.score` is its lead, and every frontend shows it."""
    return go_batch(state).count(0)


def avoiding(state: State, depths: np.ndarray) -> State:
    """The same state, in which searches leave out each player's moves until they are int [2, A] `depths` moves deep."""
    batch = go_batch(state)
    batch.avoid(depths)
    return State(batch, state.setup, state.moves)


def state_for_search(state: State) -> State:
    """An unfinished state under Tromp-Taylor rules, with the komi at which it has about the same result.

    The new komi is in the batch's arrays; `state.game.komi` stays as it was.
    An earlier pass is forgotten, so that a search cannot win by passing while its own dead stones stand.
    """
    old, game = go_batch(state), require_go(state.game, "these rules are for Go").for_search()
    if not old.rules.removes_dead_stones:
        return state
    batch = go_batch(game.adopt(state))
    batch.avoided, (*_, komi) = old.avoided, batch.arrays
    komi[:] = batch.area_komi(old.rules)
    batch.give_turn(1 - state.to_play)  # A change of turn clears the count of passes.
    batch.give_turn(state.to_play)
    return State(batch, state.setup, state.moves)


def require_go(game: Game, reason: str) -> Go:
    """Raises InputError for another game. `reason` starts the message, as in "GTP is for Go"."""
    if not isinstance(game, Go):
        raise InputError(f"{reason}, not {game.kind}")
    return game
