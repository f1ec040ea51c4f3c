"""Showing recorded positions with another komi, and with the result that the game would then have had.

Records have one komi, or one that evens out the players. From them alone, a network learns that komi changes nothing.
"""

import numpy as np

from go_rl.games.base import Batch, Encoder, lead_of, margin_of
from go_rl.games.go.batch import GoBatch
from go_rl.training.data.game_store import Samples

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def komi_shifts(indices: np.ndarray, size: int, share: float) -> np.ndarray:
    """float [B] half points within ±size for this share of int [B] positions, and 0 for the others.

    Each depends only on its position, so neither the order of sampling nor threads can change it.
    """
    fractions = indices * _GOLDEN_RATIO % 1  # These are spread evenly, in any run of positions.
    return np.where(fractions < share, np.floor(fractions / share * (4 * size + 1)) / 2 - size, 0)


def shift_komi(samples: Samples, rows: np.ndarray, states: Batch, shifts: np.ndarray, encoder: Encoder) -> None:
    """Add float [n] points to the komi of int [n] rows, whose margins are known, and of their `states`."""
    assert isinstance(states, GoBatch)
    (*_, komi), size = states.arrays, states.game.size
    komi += shifts
    samples.planes[rows] = encoder.encode(states, samples.legal[rows])
    leads = np.round(2 * lead_of(samples.margins[rows], size)) / 2 - shifts * states.signs()  # for the player to move
    samples.values[rows], samples.margins[rows] = np.sign(leads), margin_of(leads, size)
