"""Go's rules, against known cases and a slow implementation."""

import numpy as np
import pytest
from helpers import WALLS, diagram, play
from slow_go import SlowGo

from go_rl import load_game


@pytest.mark.parametrize("moves", ["A3 A2 B3 B2 C2 pass C1 pass A1 B1 A1", "B2 A2 C1 B1 A1 pass B1"])
def test_snapback_and_filling_a_ko_are_legal(moves):
    *before, last = moves.split()
    state = play(" ".join(before))
    assert state.game.action(last) in state.legal_actions()
    assert len(state.play(state.game.action(last)).moves) == len(before) + 1


@pytest.mark.parametrize(
    ("moves", "game", "reason"),
    [
        ("A1 A2 B2 pass C1 B1 A1", "go", "retakes a ko"),
        ("A2 B2 pass C2 B1 D1 C1 A1 B1", "go", "superko"),
        ("A2 E5 B1 A1", "go", "suicide"),
        ("A2 E5 B1 A1", "go:suicide=true", "suicide"),
        ("A2 A1 B2 E5 C1 B1", "go", "suicide"),
        ("E5 E5", "go", "occupied"),
        ("pass pass E5", "go", "over"),
    ],
)
def test_illegal_moves_say_why(moves, game, reason):
    *before, last = moves.split()
    state = play(" ".join(before), game)
    assert state.game.action(last) not in state.legal_actions()
    with pytest.raises(ValueError, match=reason):
        state.play(state.game.action(last))


def test_suicide_of_several_stones_is_an_option():
    assert play("A2 A1 B2 E5 C1 B1", "go:suicide=true").board[0, :3].tolist() == [0, 0, 1]


def test_scoring():
    won, drawn = play("E5 pass pass"), play("pass pass", "go:komi=0")
    assert (won.score, won.winner, won.legal_actions()) == (73.5, 0, [])
    assert (drawn.score, drawn.winner, drawn.is_terminal) == (0, None, True)
    assert play("E5").winner is None
    assert play(WALLS + " J1").score == 20.5


def test_a_state_is_untouched_by_what_follows_it():
    state = play("A2 A1")
    first, again = state.play(1), state.play(1)
    assert first.key == again.key != state.key
    assert (state.board[0, 0], first.board[0, 0]) == (-1, 0)
    with pytest.raises(ValueError, match="read-only"):
        state.board[0, 0] = 1


def test_the_key_tells_a_ko_ban_from_the_same_stones_without_it():
    banned = play("A1 A2 B2 pass C1 B1")
    free = play("B2 A2 C1 B1")
    assert (banned.board == free.board).all()
    assert banned.key != free.key


@pytest.mark.parametrize(
    ("game", "counts"),
    [
        ("go:size=2", [5, 21, 68, 156, 316, 604, 1088, 2184, 4184]),
        ("go:size=3", [10, 91, 738, 5281, 33384, 179712]),
        ("go:size=3,suicide=true", [10, 91, 738, 5281, 33384, 180768]),
    ],
)
def test_the_number_of_move_sequences(game, counts):
    batch, found = load_game(game).batch(1), []
    for _ in counts:
        rows, actions = np.nonzero(batch.legal_mask())
        batch = batch.take(rows)
        batch.step(actions)
        found.append(len(batch))
    assert found == counts


@pytest.mark.parametrize("suicide", [False, True])
@pytest.mark.parametrize(
    ("size", "games", "moves"), [(2, 30, 40), (3, 30, 80), (5, 10, 150), (9, 3, 250), (19, 1, 200)]
)
def test_random_games_agree_with_a_slow_implementation(size, games, moves, suicide, rng):
    batch = load_game(f"go:size={size},komi=0,suicide={suicide}").batch(games)
    references = [SlowGo(size, suicide) for _ in range(games)]
    for _ in range(moves):
        legal = batch.legal_mask()
        assert [np.flatnonzero(row).tolist() for row in legal] == [each.legal() for each in references]
        preferences = legal * (1 + rng.random(legal.shape))
        preferences[:, -1] *= 0.55  # Rare passes make long games, with many repetitions to refuse.
        actions = preferences.argmax(axis=1)
        for reference, action, done in zip(references, actions.tolist(), batch.done, strict=True):
            if not done:
                reference.play(action)
        batch.step(actions)
        assert [tuple(row) for row in batch.stones().tolist()] == [each.board for each in references]
        assert batch.scores().tolist() == [each.area() for each in references]


def test_superko_remembers_a_game_far_longer_than_self_play_allows(rng):
    game = load_game("go:size=3")
    pool, state, reference = game.batch(2), game.initial_state(), SlowGo(3, False)
    while len(state.moves) < 5 * game.move_cap:
        action = int(rng.choice(state.legal_actions()[:-1] or [9]))
        state = state.play(action)
        reference.play(action)
        pool.put([1], state.as_batch())
        assert np.flatnonzero(pool.legal_mask()[1]).tolist() == reference.legal()


def test_moves_that_are_not_sensible_stay_legal():
    batch = diagram(".X... XX... ..... ..... .....").as_batch()
    legal = batch.legal_mask()
    assert np.flatnonzero(legal & ~batch.sensible_mask(legal)).tolist() == [20, 25]


def test_a_pass_may_always_be_answered_with_a_pass():
    batch = play("pass").as_batch()
    assert batch.sensible_mask(batch.legal_mask())[0, -1]


SENDING_TWO = "J8 H8 H9 G8 D4 F9 G9 J9 H9"  # The last move brings back the position before G9, with White to move.
# Each player takes a ko in turn, until the position and the turn come back.
TRIPLE_KO = ".XO...... XO.O..... .XO...... ......... .XO...... X.XO..... .XO...OX. .....O.OX ......OX."


@pytest.mark.parametrize(
    ("rules", "sending_two", "triple_ko", "suicide"),
    [
        ("tromp-taylor", False, False, False),
        ("chinese", False, False, False),
        ("japanese", True, True, False),
        ("korean", True, True, False),
        ("aga", True, False, False),
        ("new-zealand", True, False, True),
        ("chinese,ko=simple", True, True, False),
    ],
)
def test_each_rule_set_allows_its_own_moves(rules, sending_two, triple_ko, suicide):
    def allows_last(state, moves):
        *earlier, last = map(state.game.action, moves.split())
        for action in earlier:
            state = state.play(action)
        is_listed = last in state.legal_actions()
        assert is_listed == (state.as_batch().first_illegal(np.array([last])) is None)
        return is_listed

    start = load_game(f"go:rules={rules}").initial_state()
    assert allows_last(start, SENDING_TWO) == sending_two
    assert allows_last(diagram(TRIPLE_KO, rules=rules), "C8 B4 G2 B8 C4 H2") == triple_ko
    assert allows_last(start, "A2 A1 B2 E5 C1 B1") == suicide
    assert not allows_last(start, "A1 A2 B2 pass C1 B1 A1")
