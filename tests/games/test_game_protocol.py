"""What every game promises."""

import numpy as np
import pytest

from go_rl import load_game

GAMES = ["go:size=4", "tictactoe", "tictactoe:size=5,line=4,diagonals=false"]


@pytest.mark.parametrize("name", GAMES)
def test_a_batch_and_single_states_agree(name, rng):
    game = load_game(name)
    assert load_game(str(game)) == game
    batch, states = game.batch(6), [game.initial_state()] * 6
    while not batch.done.all():
        legal, seen = batch.legal_mask(), batch.observe()
        assert (seen.dtype, seen.shape) == (np.float32, (6, game.default_encoder.planes, game.size, game.size))
        assert [np.flatnonzero(row).tolist() for row in legal] == [state.legal_actions() for state in states]
        assert np.array_equal(seen, [state.observe() for state in states])
        actions = np.where(batch.done, -7, (legal * rng.random(legal.shape)).argmax(axis=1))
        batch.step(actions)
        states = [each if each.is_terminal else each.play(action) for each, action in zip(states, actions, strict=True)]
    assert batch.scores().tolist() == [state.score for state in states]
    batch.reset(np.arange(6) < 2)
    assert batch.done.tolist() == [False] * 2 + [True] * 4
    assert np.array_equal(batch.observe()[0], game.initial_state().observe())


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("actions", [[1, 0], [1, -1], [1, 99], [1], [1.0, 2.0], [1, 2**40]])
def test_a_bad_step_changes_no_game(name, actions):
    batch = load_game(name).batch(2)
    batch.step([0, 0])
    before = batch.observe()
    with pytest.raises(ValueError, match=r"illegal in game 1|not from 0|expected 2"):
        batch.step(actions)
    assert np.array_equal(batch.observe(), before)


@pytest.mark.parametrize("name", GAMES)
def test_arrays_that_were_handed_out_never_change(name):
    batch = load_game(name).batch(1)
    arrays = [batch.legal_mask(), batch.done, batch.observe(), batch.to_play, batch.stones()]
    copies = [array.copy() for array in arrays]
    batch.step([0])
    assert all(map(np.array_equal, arrays, copies))


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("chess", "unknown game"),
        ("go:size=20", "from 2 to 19"),
        ("go:sise=9", "did you mean 'size'"),
        ("go:komi=nan", "komi must be"),
        ("go:suicide=maybe", "true or false"),
        ("go:9", "KEY=VALUE"),
        ("tictactoe:line=4", "does not fit"),
    ],
)
def test_bad_names(name, complaint):
    with pytest.raises(ValueError, match=complaint):
        load_game(name)
