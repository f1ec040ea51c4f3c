"""The search for one move: reusing a subtree of an earlier search, and passing."""

import zlib

import numpy as np
import pytest
from helpers import diagram, play

from go_rl.games.base import PLANE_UNIT
from go_rl.search.evaluator import Evaluation
from go_rl.search.forest import VALUE
from go_rl.search.single_tree import SingleTreeSearch


def hashing_evaluator(planes):
    """Uniform priors, and a small value that differs from position to position."""
    packed = np.zeros((len(planes), 13), np.float32)
    packed[:, -3] = [zlib.crc32(each.tobytes()) / 2**32 / 100 for each in planes]
    return Evaluation.unpack(packed)


def finish(search):
    while not search.finished:
        search.step(hashing_evaluator, 4)
    return search


def test_a_reused_tree_is_the_subtree_and_keeps_growing(rng):
    state = play("", "go:size=3")
    first = finish(SingleTreeSearch(state, 2000, rng))
    move, _ = first.best_move()
    child = first.forest.children[0, move]
    reply = max(
        state.play(move).legal_actions()[:-1], key=lambda each: first.forest.visits[first.forest.children[child, each]]
    )
    node, later = first.forest.children[child, reply], state.play(move).play(reply)
    second = SingleTreeSearch(later, 500, rng)
    assert second.reuse(first)
    assert second.visits == first.forest.visits[node] > 10
    assert second.forest.totals[0] == pytest.approx(first.forest.totals[node])

    forest, states = finish(second).forest, {0: later}
    assert sum(second.move_visits().values()) == 500
    for parent in range(forest.sizes[0]):
        for action in np.flatnonzero(forest.children[parent] >= 0):
            below = forest.children[parent, action]
            states[below] = states[parent].play(action)
            assert (forest.parents[below], forest.terminal[below]) == (parent, states[below].is_terminal)
            if not states[below].is_terminal:  # The evaluator must have been given this very position.
                planes = (states[below].observe() * PLANE_UNIT).astype(np.int16)
                assert forest.estimates[below, VALUE] == hashing_evaluator(planes[None]).values[0]
    assert len(states) == forest.sizes[0]


@pytest.mark.parametrize(("moves", "game"), [("B2 A1", "go:size=3,komi=0.5"), ("C3 A3 B2 A1", "go:size=3")])
def test_no_tree_is_reused_from_another_game(moves, game, rng):
    first = finish(SingleTreeSearch(play("", "go:size=3"), 2000, rng))
    assert SingleTreeSearch(play("B2 A1", "go:size=3"), 2000, rng).reuse(first)
    assert not SingleTreeSearch(play(moves, game), 2000, rng).reuse(first)


def test_no_tree_is_reused_from_the_same_position_with_another_history(rng):
    first = finish(SingleTreeSearch(play("A1 C3 A2 C2", "go:size=3"), 200, rng))
    same, other = (play(f"{moves} B2", "go:size=3") for moves in ("A1 C3 A2 C2", "A2 C2 A1 C3"))
    assert same.key == other.key
    assert [SingleTreeSearch(state, 200, rng).reuse(first) for state in (same, other)] == [True, False]


def test_a_subtree_larger_than_the_new_search_is_not_reused(rng):
    first = finish(SingleTreeSearch(play("", "go:size=3"), 200, rng))
    move, _ = first.best_move()
    assert not SingleTreeSearch(first.state.play(move), first.move_visits()[move] - 1, rng).reuse(first)


@pytest.mark.parametrize(("komi", "passes"), [(-20, True), (0.5, False)])
def test_it_passes_only_if_it_would_survive_the_opponents_pass(komi, passes):
    def wrong_about_passes(planes):
        """Black is sure to win, and wants to pass, while White never would."""
        packed = np.zeros((len(planes), 29), np.float32)
        is_black = np.array([(each == start).all() for each in planes])
        packed[:, 25], packed[:, 26] = np.where(is_black, 4, -20), np.where(is_black, 0.9, 0)
        packed[planes[:, 22, 0, 0] != 0, 26] = -0.9
        return Evaluation.unpack(packed)

    # Until White's dead stone on A1 is captured, Black's territory does not count.
    state = diagram("..XO. ..XO. ..XOO .XXO. O.XO.", komi=komi)
    (start,) = state.game.default_encoder.encode(state.as_batch(), state.as_batch().legal_mask())
    search = SingleTreeSearch(state, 20, np.random.default_rng(0))
    while not search.finished:
        search.step(wrong_about_passes)
    assert (search.best_move()[0] == state.game.pass_action) == passes
