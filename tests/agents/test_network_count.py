from types import SimpleNamespace

import numpy as np
import pytest
from helpers import diagram

from go_rl.agents import network_count
from go_rl.agents.network_count import count_with_network, final_count
from go_rl.games.go.game import count


def position(size, rules="chinese"):
    """Each side has two eyes in a corner, and one stone in the open, whose fate playouts cannot tell."""
    rows = [".X.X", "XXXX", "", "....X.O", *[""] * (size - 6), "OOOO", ".O.O"]
    return diagram(" ".join(row.ljust(size, ".") for row in rows), rules=rules)


def dead_points(monkeypatch, state, ownership_for_black):
    def ownership(asked):
        return np.full(asked.board.shape, ownership_for_black * (1 - 2 * asked.to_play))

    monkeypatch.setattr(network_count, "load_network", lambda *_: SimpleNamespace(ownership=ownership))
    return [state.game.vertex(point) for point in np.flatnonzero(count_with_network(state).dead)]


@pytest.mark.parametrize(("ownership", "dead"), [(0.95, ["G10"]), (-0.95, ["E10"]), (0.001, [])])
def test_a_sure_network_overrules_only_unsure_playouts(monkeypatch, ownership, dead):
    state = position(13)
    assert not count(state).dead.any()
    assert dead_points(monkeypatch, state, ownership) == dead


@pytest.mark.parametrize("state", [position(9), position(13, "tromp-taylor")])
def test_the_network_has_no_say_on_a_small_board_or_where_stones_count_as_they_stand(monkeypatch, state):
    assert dead_points(monkeypatch, state, 0.95) == []


def test_the_shipped_network_agrees_about_plainly_dead_stones():
    rows = ["X..X.XO.O...O", "..X..XO..O...", "X..X.XO.O.OO."] * 4 + ["O.X..XO..O.OX"]
    state = diagram(" ".join(rows), rules="chinese")
    assert np.flatnonzero(count_with_network(state).dead).tolist() == [0, 12]


@pytest.mark.parametrize(("to_play", "cost"), [(0, 0), (1, 1)])
def test_the_network_takes_the_neutral_point_that_decides_a_connection(to_play, cost):
    state = diagram("..X.O.. ..XOO.. ..X.O.. ...XO.. ..XOO.. ..XOO.. ..X.O..", to_play, rules="japanese")
    assert final_count(state).lead == state.score - cost
