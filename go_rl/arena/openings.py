"""Random openings, without which two deterministic agents would play one game over and over."""

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games import Game, State


def usual_length(game: Game) -> int:
    """On a small board a random stone decides the game."""
    return 2 if game.size >= 9 else 0


def random_opening(game: Game, length: int, rng: np.random.Generator) -> State:
    """Stones on or inside the third line while there is room there, which never end the game."""
    state, size = game.initial_state(), game.size
    for _ in range(length):
        points = rng.permutation([action for action in state.legal_actions() if action < size * size]).tolist()
        points.sort(key=lambda point: not all(2 <= axis < size - 2 for axis in divmod(point, size)))
        following = next((each for each in map(state.play, points) if not each.is_terminal), None)
        if following is None:
            raise InputError(f"an opening of {length} moves does not fit in {game}")
        state = following
    return state
