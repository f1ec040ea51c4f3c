"""Games stored as moves, from which training samples are built on demand.

Replaying a game up to a position takes microseconds, and its moves take far less memory than its input planes would.
The supervised dataset and the replay buffer each keep their games in a `GameStore`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike

from go_rl.games import Batch, Game, Move
from go_rl.games.base import NO_ACTION, Encoder
from go_rl.records.record import Record
from go_rl.training.data.labels import are_finished

_Start = tuple[float | None, tuple[Move, ...]]  # a game's komi and setup stones


class Samples(NamedTuple):
    """B positions with their targets, all for the player to move."""

    planes: np.ndarray  # [B, P, S, S], as the encoder stores them
    legal: np.ndarray  # bool [B, A]
    policies: np.ndarray  # float16 [B, A]
    replies: np.ndarray  # bool [B, A]: the opponent's next move; all false where there was none
    values: np.ndarray  # float32 [B], NaN where unknown
    leads: np.ndarray  # float32 [B] in points, NaN where unknown
    ownership: np.ndarray  # float16 [B, S * S], NaN where unknown


class Column:
    """An array that grows at its end and shrinks at its front. It holds the rows numbered from `first` to `end`."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer = np.empty((0, *shape), dtype)
        self.first = self.end = self._base = 0  # Row number n lies at _buffer[n - _base].

    @property
    def rows(self) -> np.ndarray:
        return self._buffer[self.first - self._base : self.end - self._base]

    def __getitem__(self, numbers: np.ndarray | int) -> np.ndarray:
        return self._buffer[numbers - self._base]

    def append(self, rows: ArrayLike) -> None:
        new, kept = np.asarray(rows), self.rows
        if self.end - self._base + len(new) > len(self._buffer):
            self._buffer = np.empty((int(1.5 * (len(kept) + len(new))), *kept.shape[1:]), kept.dtype)
            self._buffer[: len(kept)], self._base = kept, self.first
        self._buffer[self.end - self._base :][: len(new)] = new
        self.end += len(new)

    def state_dict(self) -> tuple[int, torch.Tensor]:
        return self.first, torch.from_numpy(self.rows)

    def load_state_dict(self, state: tuple[int, torch.Tensor]) -> None:
        """Into an empty column."""
        self.first = self.end = state[0]
        self.append(state[1].numpy())


class GameStore:
    """Games of one board size, numbered in the order in which they were added. A position is a game and a turn."""

    def __init__(self, game: Game, encoder: Encoder) -> None:
        self.game, self._encoder = game, encoder
        self._start_rows: dict[_Start, int] = {}
        self._starts = game.batch(1)  # the distinct starting positions, of which there are usually few
        self._moves = Column(np.int16, 2)  # the (player, action) pairs of every game, each followed by an end marker
        # These have a row for each game.
        self._first_move = Column(np.int64)
        self._start = Column(np.int32)
        self.scores = Column(np.float32)  # the first player's lead, or NaN unless the game was counted
        self._ownership = Column(np.float16, game.size**2)  # at the end, 1 for the first player; NaN if unknown

    @property
    def games_added(self) -> int:
        return self._start.end

    def add(self, records: Sequence[Record]) -> None:
        end_marker = np.array([[0, NO_ACTION]], np.int16)
        moves = np.concatenate([part for record in records for part in (record.moves, end_marker)])
        lengths = np.array([len(record.moves) for record in records])
        firsts = np.cumsum(lengths + 1) - (lengths + 1)
        starts = self._find_starts([(record.komi, record.setup) for record in records])
        finals = self._starts.take(starts)
        finals.replay(moves, firsts, lengths)
        # If the recorded score differs from the board's, dead stones remain, and the board does not show ownership.
        leads = np.array(
            [record.score if record.result and record.result.by_area else None for record in records], np.float32
        )
        shows_owners = np.isclose(leads, finals.scores()) & are_finished(records, finals)

        self._first_move.append(self._moves.end + firsts)
        self._moves.append(moves)
        self._start.append(starts)
        self.scores.append(np.array([record.score for record in records], np.float32))
        self._ownership.append(np.where(shows_owners[:, None], finals.ownership(), np.nan))

    def drop_before(self, game_number: int) -> None:
        self._moves.first = int(self._first_move[game_number]) if game_number < self.games_added else self._moves.end
        for column in (self._first_move, self._start, self.scores, self._ownership):
            column.first = game_number

    def moves_at(self, games: np.ndarray | int, turns: np.ndarray) -> np.ndarray:
        """int16 [B, 2]: the player and the action of the move that was made in each of B positions."""
        return self._moves[self._first_move[games] + turns]

    def beginnings(self, games: np.ndarray, turns: np.ndarray) -> list[Record]:
        """The first int [B] `turns` moves of int [B] games, without results."""
        starts, records = list(self._start_rows), []
        for game, turn in zip(games.tolist(), turns.tolist(), strict=True):
            komi, setup = starts[self._start[game]]
            records.append(Record(self.game.size, komi, self.moves_at(game, np.arange(turn)), None, setup))
        return records

    def states(self, games: np.ndarray, turns: np.ndarray) -> Batch:
        """Replay int [B] games for int64 [B] turns."""
        states = self._starts.take(self._start[games])
        states.replay(self._moves.rows, self._first_move[games] - self._moves.first, turns)
        return states

    def samples(
        self, games: np.ndarray, turns: np.ndarray, policies: np.ndarray, values: np.ndarray, leads: np.ndarray
    ) -> Samples:
        """The positions that `states` gives. The caller supplies the policy, value and lead targets."""
        states = self.states(games, turns)
        legal, signs = states.legal_mask(), states.signs()
        played, following = self.moves_at(games, turns), self.moves_at(games, turns + 1)
        return Samples(
            planes=self._encoder.encode(states, legal),
            legal=legal,
            policies=policies,
            replies=(np.arange(self.game.num_actions) == following[:, 1:]) & (following[:, :1] != played[:, :1]),
            values=values.astype(np.float32),
            leads=leads.astype(np.float32),
            ownership=self._ownership[games] * signs[:, None],
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "starts": [(komi, [list(stone) for stone in setup]) for komi, setup in self._start_rows],
            "columns": {name: column.state_dict() for name, column in self._columns().items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Into an empty store."""
        self._find_starts([(komi, tuple(Move(*stone) for stone in setup)) for komi, setup in state["starts"]])
        for name, column in self._columns().items():
            column.load_state_dict(state["columns"][name])

    def _columns(self) -> dict[str, Column]:
        return {
            "move": self._moves,
            "first_move": self._first_move,
            "start": self._start,
            "score": self.scores,
            "ownership": self._ownership,
        }

    def _find_starts(self, starts: list[_Start]) -> np.ndarray:
        """The row of `_starts` for each, which is added if it is new."""
        for start in starts:
            if start not in self._start_rows:
                row = self._start_rows[start] = len(self._start_rows)
                if row == len(self._starts):  # It is full, so double it.
                    self._starts = self._starts.take(np.arange(2 * row) % row)
                self._starts.put([row], self.game.start(*start).as_batch())
        return np.array([self._start_rows[start] for start in starts])
