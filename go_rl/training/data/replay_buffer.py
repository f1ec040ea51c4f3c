"""The replay buffer: self-play's newest positions with their search targets, on each board size that was played."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from go_rl.games import Game, Move
from go_rl.games.base import Encoder
from go_rl.records.record import Record, Result, SearchTargets
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.data.game_store import Column, GameStore, Samples


class ReplayWindow:
    """The newest positions of one board size."""

    def __init__(self, game: Game, encoder: Encoder) -> None:
        self.game, self.games = game, GameStore(game, encoder)
        self._columns = {  # Each has a row for each position.
            "game": Column(np.int32),
            "turn": Column(np.int32),
            "value": Column(np.float16),
            "lead": Column(np.float16),
            "policy": Column(np.float16, game.num_actions),
        }

    def __len__(self) -> int:
        return len(self._columns["game"].rows)

    @property
    def positions_added(self) -> int:
        return self._columns["game"].end

    def add(self, records: Sequence[Record]) -> None:
        """Every record must have search targets."""
        targets = [record.targets for record in records if record.targets]
        assert len(targets) == len(records)
        games = np.repeat(self.games.games_added + np.arange(len(targets)), [len(each.turns) for each in targets])
        turns, policies, values, leads = map(np.concatenate, zip(*targets, strict=True))
        self.games.add(records)
        for name, rows in {"game": games, "turn": turns, "value": values, "lead": leads, "policy": policies}.items():
            self._columns[name].append(rows)

    def keep_newest(self, positions: int) -> None:
        if len(self) > positions:
            first = self.positions_added - positions
            self.games.drop_before(int(self._columns["game"][first]) if positions else self.games.games_added)
            for column in self._columns.values():
                column.first = first

    def samples(self, indices: np.ndarray) -> Samples:
        """The positions at int [B] indices, from 0 to len(self)."""
        games, turns, values, leads, policies = (column.rows[indices] for column in self._columns.values())
        return self.games.samples(games, turns.astype(np.int64), policies, values, leads)

    def state_dict(self) -> dict[str, Any]:
        state = self.games.state_dict()
        state["columns"] |= {name: column.state_dict() for name, column in self._columns.items()}
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.games.load_state_dict(state)
        for name, column in self._columns.items():
            column.load_state_dict(state["columns"][name])


def saved_records(state: dict[str, Any], size: int) -> Iterator[Record]:
    """The games in a window's `state_dict`, with the targets that it still holds. This needs no rules."""
    firsts = {name: first for name, (first, _) in state["columns"].items()}
    rows = {name: tensor.numpy() for name, (_, tensor) in state["columns"].items()}
    moves = np.split(rows["move"], rows["first_move"][1:] - firsts["move"])  # Each ends with a marker.
    bounds = np.searchsorted(rows["game"], firsts["start"] + np.arange(len(moves) + 1))
    for game, (start, score) in enumerate(zip(rows["start"], rows["score"].tolist(), strict=True)):
        turns, values, leads, policies = (
            rows[name][bounds[game] : bounds[game + 1]] for name in ("turn", "value", "lead", "policy")
        )
        targets = SearchTargets(turns, policies, values.astype(np.float32), leads.astype(np.float32))
        (komi, stones), result = state["starts"][start], None if math.isnan(score) else Result.counted(score)
        yield Record(size, komi, moves[game][:-1], result, tuple(map(Move._make, stones)), targets=targets)


class ReplayBuffer:
    """Its capacity grows with the run, as in KataGo (Wu, 2019): early games are soon outdated, and later ones last."""

    def __init__(self, game: Game, encoder: Encoder) -> None:
        self._game, self._encoder = game, encoder
        self._windows: dict[int, ReplayWindow] = {}  # by board size
        self.samples_used = 0  # `Batches` counts them.

    def __len__(self) -> int:
        return sum(map(len, self._windows.values()))

    @property
    def positions_added(self) -> int:
        return sum(window.positions_added for window in self._windows.values())

    @property
    def games_added(self) -> int:
        return sum(window.games.games_added for window in self._windows.values())

    @property
    def largest_size(self) -> int:
        return max(self._windows, default=0)

    def add(self, records: Sequence[Record], config: SelfPlayConfig, mixed_shares: Mapping[int, float] = {}) -> None:
        """Each mixed-in size keeps its share of the room. Of the other boards, the smaller are older, and go first."""
        for size in {record.size for record in records}:
            self._window(size).add([record for record in records if record.size == size])
        capacity = config.window_minimum + int(config.window_share * self.positions_added)
        room = capacity = min(capacity, config.window_maximum)
        for size in sorted(self._windows, key=lambda size: (size in mixed_shares, size), reverse=True):
            self._windows[size].keep_newest(min(room, math.ceil(capacity * mixed_shares.get(size, 1))))
            room -= len(self._windows[size])

    def sample(
        self, count: int, rng: np.random.Generator, used: Callable[[int], int] = lambda size: 1
    ) -> tuple[ReplayWindow, np.ndarray]:
        """One board size, and int [count] random indices into it, of which the caller will use `used(size)`.

        The size is drawn so that all positions are equally likely to be used.
        """
        windows = list(self._windows.values())
        batches = np.array([len(window) / used(size) for size, window in self._windows.items()])
        window = windows[rng.choice(len(windows), p=batches / batches.sum())]
        return window, rng.integers(len(window), size=count)

    def state_dict(self) -> dict[str, Any]:
        windows = {size: window.state_dict() for size, window in self._windows.items()}
        return {"windows": windows, "samples_used": self.samples_used}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.samples_used = state["samples_used"]
        for size, saved in state["windows"].items():
            self._window(size).load_state_dict(saved)

    def _window(self, size: int) -> ReplayWindow:
        if size not in self._windows:
            self._windows[size] = ReplayWindow(self._game.resized(size), self._encoder)
        return self._windows[size]
