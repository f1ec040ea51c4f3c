"""Counting a game that stopped before its neutral points were filled."""

import numpy as np
import pytest
from helpers import diagram

from go_rl.games.go.counting.dame import count_with_dame_filled
from go_rl.games.go.game import count

# Column D is neutral, and neither wall needs another stone.
SOLID = "..X.O.. " * 7
# Black's stone on D4 has two liberties: the neutral point E4, and C4 in its own territory.
HANGING = "..XO... ..XO... ..XOOO. ...X.O. ..XOOO. ..XO... ..XO..."


def filled(state, first=None):
    urgency = np.array([state.game.vertex(point) == first for point in range(state.board.size)], float)
    return count_with_dame_filled(state, count(state), lambda _: urgency)


@pytest.mark.parametrize("to_play", [0, 1])
def test_neutral_points_are_worth_nothing_in_territory_and_are_shared_in_area(to_play):
    assert filled(diagram(SOLID, to_play, rules="japanese")).lead == -0.5
    assert filled(diagram(SOLID, to_play, rules="chinese")).lead == 0.5 - 2 * to_play


@pytest.mark.parametrize("to_play", [0, 1])
def test_a_connection_that_the_neutral_points_force_costs_a_point(to_play):
    state = diagram(HANGING, to_play, rules="japanese")
    assert filled(state).lead == state.score - 1


def test_the_most_urgent_neutral_point_is_taken_first_which_can_spare_a_connection():
    state = diagram("..XOO.. ..XOO.. ..X.O.. ...XO.. ..XOO.. ..XOO.. ..X.O..", rules="japanese")
    assert filled(state, first="D5").lead == state.score
    assert filled(state, first="D1").lead == state.score - 1


def test_an_atari_by_dead_stones_needs_no_answer():
    state = diagram("XO.XO.. .XXXO.. " + "..XXO.. " * 5, rules="japanese")
    assert [state.game.vertex(point) for point in np.flatnonzero(count(state).dead)] == ["B7"]
    assert filled(state).lead == state.score


def test_a_game_that_is_over_or_far_from_over_is_counted_as_it_stands():
    settled = diagram(SOLID, rules="chinese")
    passing = settled.game.pass_action
    early = diagram("......... " * 4 + "..X...O.. " + "......... " * 4, rules="chinese")
    for state in (settled.play(passing).play(passing), diagram(SOLID), early):
        assert filled(state).lead == state.score == -0.5


def test_stones_that_are_called_alive_are_not_captured():
    rows = "........O ....OOOOX .O..O.OX. OOOOXOXXX .OXXXX.X. OXOOXX... OXOX.X... .XOXX.... .OOX....."
    state = diagram(rows, rules="japanese")
    living = count(state).living
    assert (filled(state).stones == living)[living != 0].all()
