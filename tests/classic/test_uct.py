"""UCT and RAVE."""

import numpy as np
import pytest
from helpers import classic_search, graph_game, play

from go_rl import load_agent, load_game
from go_rl.classic import uct
from go_rl.classic.deadline import Deadline


@pytest.mark.parametrize("name", ["uct:", "uct:expand=all,", "rave:"])
@pytest.mark.parametrize(("moves", "best"), [("A1 A2 B1 B2", "C1"), ("A1 A2 B1 B2 A3", "C2"), ("A1 B2 B1", "C1")])
def test_monte_carlo_takes_a_win_and_blocks_a_loss(name, moves, best):
    state = play(moves, "tictactoe")
    result = classic_search(f"{name}playouts=500", state)
    assert (result.line[0], result.nodes) == (state.game.action(best), 500)


@pytest.mark.parametrize("name", ["uct:expand=one,exploration=0.5", "rave:expand=all,equivalence=100"])
@pytest.mark.parametrize("style", ["uniform", "light", "heavy"])
def test_every_style_of_playout_finds_the_only_winning_opening(name, style):
    """On 3x3, the centre is worth 9 points and a side 3."""
    state = play("", "go:size=3,komi=4.5")
    assert state.game.vertex(classic_search(f"{name},style={style},playouts=3000", state).line[0]) == "B2"


@pytest.mark.parametrize("name", ["uct:", "uct:expand=all,", "rave:"])
def test_monte_carlo_finds_a_graphs_best_move(name, tmp_path):
    state = graph_game("A = [[3, -9], [5, 6], [9, -2, 8]]", tmp_path).initial_state()
    assert classic_search(f"{name}playouts=1000", state).line[0] == 1


@pytest.mark.parametrize(("expand_all", "equivalence"), [(False, 0), (True, 0), (False, 1000)])
def test_a_full_tree_goes_on_counting_every_playout_once(expand_all, equivalence, monkeypatch, rng):
    game = load_game("go:size=4,komi=-99")  # Black wins whatever happens.
    monkeypatch.setattr(uct, "TREE_BYTES", 5 * 20 * game.num_actions)
    searcher = uct.UctSearch(game, 700, 1.0, equivalence, expand_all, "light", rng)
    assert searcher.search(game.batch(1), Deadline()).value == 1
    visits, totals = searcher.tree.visits, searcher.tree.totals
    assert (len(visits), visits[0].sum()) == (5, 700)
    assert np.array_equal(totals[1][visits[1] > 0], -visits[1][visits[1] > 0])


def test_expand_all_plays_out_each_child_once(tmp_path):
    """As many playouts as moves find the one win for any seed, and only a further playout goes deeper."""
    state = graph_game("A = [[-1], [-1], [-1], [-1], [-1], [1], [-1], [-1]]", tmp_path).initial_state()
    for seed in range(5):
        enough, more = (load_agent(f"uct:expand=all,playouts={n}", state.game, seed).search(state) for n in (8, 9))
        assert (enough.line, enough.value, enough.depth) == ((5,), pytest.approx(1), 1)
        assert (more.line, more.depth) == ((5, 0), 2)
