"""Go starts on small boards, where a game costs a fraction as much and teaches the same tactics."""

import numpy as np

from go_rl.games import Game, Go
from go_rl.training.actors.games import SelfPlayConfig

FIRST_SIZE = 5
_FIRST_BOARD_SECONDS = 15


def small_boards(game: Game, config: SelfPlayConfig) -> range:
    return range(FIRST_SIZE, game.size, 2) if isinstance(game, Go) and config.small_share else range(0)


def board_size(game: Game, config: SelfPlayConfig, progress: float, minutes: float, samples: int) -> int:
    """The board to play on, at this `progress` of a run of so many minutes, which has learned so many samples."""
    sizes = small_boards(game, config)
    if not sizes or progress >= config.small_share or samples >= config.small_samples:
        return game.size
    ends = np.cumsum(np.power(sizes, 3))  # Each board's share grows with the cube of its size.
    # A short run skips the later small boards, rather than leave each one before its first games have ended.
    by_time = progress * min(ends[-1] / config.small_share, ends[0] * 60 * minutes / _FIRST_BOARD_SECONDS)
    by_samples = ends[-1] * samples / config.small_samples
    return sizes[np.searchsorted(ends, max(by_time, by_samples))]
