"""Ownership for recorded games whose last position does not show it.

Most games are resigned, or end with dead stones on the board. Their last position is played out a few times, and the
playouts that have the recorded winner are averaged. That is done when a game is first sampled, so a run starts at once.
"""

import numpy as np

from go_rl.games.go.batch import GoBatch
from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.training.data.game_store import GameStore

_PLAYOUTS = 4
_LEAST_PLAYED = 0.2  # moves for each point. Playouts of an emptier board say nothing about how it would have ended.
_DRAWN = 2  # Few playouts end in an exact draw, so a lead of up to this many points agrees with one.


class Endings:
    """For the G games of a store, with their int [G] lengths, and their float [G] results for Black or NaN."""

    def __init__(self, games: GameStore, lengths: np.ndarray, results: np.ndarray) -> None:
        self._games, self._lengths, self._results = games, lengths, results
        self._pending = ~np.isnan(results) & (lengths >= _LEAST_PLAYED * games.game.size**2)
        self._ownership = np.full((len(results), games.game.size**2), np.nan, np.float16)

    def complete(self, ownership: np.ndarray, games: np.ndarray, signs: np.ndarray) -> None:
        """Fill in the NaN rows of [B, S * S]. They are from int [B] games, and `signs` is 1 where Black is to move."""
        rows = np.flatnonzero(np.isnan(ownership[:, 0]))
        games, signs = games[rows], signs[rows]
        if (new := np.unique(games[self._pending[games]])).size:
            self._estimate(new)
        ownership[rows] = self._ownership[games] * signs[:, None]

    def _estimate(self, games: np.ndarray) -> None:
        """A game's estimate depends on nothing else, so neither the order of sampling nor threads can change it."""
        lengths, results = self._lengths[games], self._results[games, None]
        finals = self._games.states(games, lengths)
        assert isinstance(finals, GoBatch)
        *_, komi = finals.arrays
        positions = zip(finals.stones(), finals.to_play.tolist(), strict=True)
        owners = np.concatenate([final_owners(stones, _PLAYOUTS, first=[player]) for stones, player in positions])
        leads = owners.sum(axis=2) - komi[:, None]
        agrees = np.where(results == 0, np.abs(leads) <= _DRAWN, np.sign(leads) == results)
        weights = agrees / np.where(agrees.any(axis=1), agrees.sum(axis=1), np.nan)[:, None]
        self._ownership[games] = (weights[:, :, None] * owners).sum(axis=1)
        self._pending[games] = False
