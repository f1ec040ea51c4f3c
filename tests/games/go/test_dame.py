"""Counting a game that stopped before its neutral points were filled."""

import numpy as np
import pytest
from helpers import diagram

from go_rl.games.go.game import count, go_batch

# Column D is neutral, and neither wall needs another stone.
SOLID = "..X.O.. " * 7
# Black's stone on D4 has two liberties: the neutral point E4, and C4 in its own territory.
HANGING = "..XO... ..XO... ..XOOO. ...X.O. ..XOOO. ..XO... ..XO..."


def as_it_stands(state):
    return go_batch(state).marked(0)


@pytest.mark.parametrize("to_play", [0, 1])
def test_neutral_points_are_worth_nothing_in_territory_and_are_shared_in_area(to_play):
    assert diagram(SOLID, to_play, rules="japanese").score == -0.5
    assert diagram(SOLID, to_play, rules="chinese").score == 0.5 - 2 * to_play


@pytest.mark.parametrize("to_play", [0, 1])
def test_a_connection_that_the_neutral_points_force_costs_a_point(to_play):
    state = diagram(HANGING, to_play, rules="japanese")
    assert state.score == as_it_stands(state).lead - 1


@pytest.mark.parametrize(("to_play", "cost"), [(0, 0), (1, 1)])
def test_whoever_moves_takes_the_neutral_point_that_decides_a_connection(to_play, cost):
    state = diagram("..XOO.. ..XOO.. ..X.O.. ...XO.. ..XOO.. ..XOO.. ..XOO..", to_play, rules="japanese")
    assert state.score == as_it_stands(state).lead - cost


def test_an_atari_by_dead_stones_needs_no_answer():
    state = diagram("XO.XO.. .XXXO.. " + "..XXO.. " * 5, rules="japanese")
    assert [state.game.vertex(point) for point in np.flatnonzero(count(state).dead)] == ["B7"]
    assert state.score == as_it_stands(state).lead


def test_a_game_that_is_over_or_far_from_over_is_counted_as_it_stands():
    settled = diagram(SOLID, rules="chinese")
    passing = settled.game.pass_action
    early = diagram("......... " * 4 + "..X...O.. " + "......... " * 4, rules="chinese")
    for state in (settled.play(passing).play(passing), diagram(SOLID), early):
        assert state.score == as_it_stands(state).lead == -0.5


def test_stones_that_are_called_alive_are_not_captured():
    rows = "........O ....OOOOX .O..O.OX. OOOOXOXXX .OXXXX.X. OXOOXX... OXOX.X... .XOXX.... .OOX....."
    state = diagram(rows, rules="japanese")
    living = as_it_stands(state).living
    assert (count(state).stones == living)[living != 0].all()
