"""Mistakes in a user's own game. tests/test_manual.py plays the manual's Connect Four."""

import pytest

from go_rl import PlainGame


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"size": None}, "set size"),
        ({"symmetry": "left-right"}, "choose from all, mirror, none"),
        ({"winner": lambda self, board: -1}, "must be 0, 1 or None"),
        ({"legal_actions": lambda self, board, player: [0, -1]}, "from 0 to 3"),
    ],
)
def test_a_mistake_in_a_users_game_is_named(mistake, cause):
    sound = {"size": 2, "legal_actions": lambda self, board, player: [0], "winner": lambda self, board: None}
    with pytest.raises(ValueError, match=cause):
        type("Mine", (PlainGame,), sound | mistake)().initial_state().play(0)
