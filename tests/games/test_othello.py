"""A user's game with a starting position, passes and a count: examples/othello.py."""

import numpy as np
import pytest
from helpers import ROOT, play

from go_rl import PlainGame, load_agent, load_game, play_match

OTHELLO = f"python:{ROOT}/examples/othello.py:Othello"


def test_the_numbers_of_move_sequences_are_the_published_ones():
    batch, counts = load_game(OTHELLO).batch(1), []
    for _ in range(6):
        rows, actions = np.nonzero(batch.legal_mask())
        batch = batch.take(rows)
        batch.step(actions)
        counts.append(len(batch))
    assert counts == [4, 12, 56, 244, 1396, 8200]


def test_a_player_passes_only_by_force_and_the_discs_are_counted(rng):
    game, passes = load_game(OTHELLO), 0
    for _ in range(20):
        state = game.initial_state()
        while not state.is_terminal:
            actions = state.legal_actions()
            assert game.pass_action not in actions or len(actions) == 1
            passes += actions == [game.pass_action]
            state = state.play(rng.choice(actions))
        assert not game.legal_actions(state.board, 0) and not game.legal_actions(state.board, 1)
        assert (state.score, state.moves[-1].action < 64) == (state.board.sum(), True)
    assert passes > 2


def test_the_shortest_game_ends_with_13_discs_to_none():
    state = play("E3 F5 E6 F3 G4 D3 E2 F4 C4", OTHELLO)
    assert (state.is_terminal, state.winner, state.score) == (True, 0, 13)


def test_the_planes_say_whose_turn_it_is():
    assert [play(moves, OTHELLO).observe()[3].mean() for moves in ("", "E3", "E3 F5")] == [0, 1, 0]


class Claim(PlainGame):
    size, passes = 2, True

    def legal_actions(self, board, player):
        return [*np.flatnonzero(board == 0), self.pass_action]

    def score(self, board):
        return board.sum() - 0.5


def test_two_chosen_passes_end_a_game():
    state = Claim().initial_state().play(4).play(0).play(4)
    assert (state.is_terminal, state.play(4).is_terminal, state.play(4).score) == (False, True, -1.5)


@pytest.mark.parametrize(
    "name", ["greedy", "alphabeta:depth=2", "uct:playouts=9", "rave:playouts=9", "flatmc:playouts=1"]
)
def test_the_classic_agents_play_a_game_with_passes(name):
    results = play_match(name, "random", game=Claim(), games=4)
    assert results.summary()["forfeits"] == 0
    assert load_agent(name, (state := play("E3", OTHELLO)).game).get_move(state) in state.legal_actions()
