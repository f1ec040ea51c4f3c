"""Random boards full of large groups, many without two eyes.

Games seldom show a large dead group, and hardly ever one that surrounds a living one. Our networks misread those,
and even KataGo has such blind spots (Wang et al., 2023, "Adversarial policies beat superhuman Go AIs").
"""

import numpy as np

from go_rl.games import Go
from go_rl.records.record import Record

_WIDTHS = 1, 3.5  # of a band, in points
_GAPS = 0.02, 0.05, 0.1, 0.2, 0.35, 0.9  # the shares of a band's points that may stay empty
_SAME_COLOUR = 0.25  # the chance that a band has the colour of the one inside it
_EYELESS = 0.35  # the chance that a band has gaps only beside the other colour, where they are no eyes


def crowded_board(game: Go, rng: np.random.Generator) -> Record:
    """Wavy bands of stones around a random centre, played in a random order."""
    size = game.size
    points = np.indices((size, size)).reshape(2, -1).T  # [S * S, 2]
    offsets = (points - (size - 1) * rng.beta(2, 2, 2)) * rng.uniform(0.8, 1.2, 2)
    waves = np.cos(points @ rng.normal(0, 0.4, (2, 4)) + rng.uniform(0, 2 * np.pi, 4)).sum(axis=1)
    distances = np.linalg.norm(offsets, rng.choice([2, np.inf]), axis=1) + rng.exponential(0.4) * waves
    bands = np.searchsorted(distances.min() + rng.uniform(*_WIDTHS, size).cumsum(), distances)
    players = (rng.integers(2) + (rng.random(size + 1) > _SAME_COLOUR).cumsum()) % 2
    around = np.pad(players[bands].reshape(size, size), 1, mode="edge")
    cross = around[1:-1, 1:-1], around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    filled = (rng.random(size + 1) < _EYELESS)[bands] & (np.ptp(cross, axis=0) == 0).ravel()
    actions = rng.permutation(np.flatnonzero(filled | (rng.random(size**2) > rng.choice(_GAPS, size + 1)[bands])))
    return Record(size, game.komi, np.column_stack([players[bands[actions]], actions]).astype(np.int16), None)
