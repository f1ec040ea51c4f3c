import numpy as np
import pytest
from helpers import uniform_evaluator
from run_helpers import self_play

from go_rl import load_game
from go_rl.records.record import Record, Result
from go_rl.training.actors.crowded_board import crowded_board
from go_rl.training.actors.curriculum import board_size
from go_rl.training.actors.games import SelfPlayConfig, blended_targets, lambda_returns, resampled, surprises
from go_rl.training.data.replay_buffer import ReplayWindow


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
@pytest.mark.parametrize("name", ["go:size=4", "tictactoe"])
def test_self_play_records_are_legal_games_with_true_results(name, rule):
    game = load_game(name)
    records = self_play(game, 12, rule=rule, varied_share=0.5, search_value_share=0.0)
    for record in records:
        state = game.start(record.komi)
        for _, action in record.moves:
            state = state.play(action)
        assert state.is_terminal or len(record.moves) == game.move_cap
        assert record.result.lead == state.score
        assert np.array_equal(record.targets.values, np.sign(state.score) * (-1) ** record.targets.turns)
        assert np.array_equal(record.targets.leads, state.score * (-1) ** record.targets.turns)
    window = ReplayWindow(game, game.default_encoder)
    window.add(records)
    samples = window.samples(np.arange(len(window)))
    assert samples.policies.sum(axis=1, dtype=float) == pytest.approx(1, abs=0.01)
    assert not samples.policies[~samples.legal].any()


def test_a_handicap_game_gets_the_komi_that_the_network_finds_fair():
    game = load_game("go:size=7")

    def black_takes_30_more_points(planes):
        komi = planes[:, -1, 0, 0] / 4  # for the player to move
        return uniform_evaluator(game)(planes)._replace(leads=komi - 30 * np.sign(komi))

    records = self_play(game, 60, evaluator=black_takes_30_more_points, uneven_share=0.5, varied_share=0.0)
    assert {len(record.setup) for record in records} == {0, 2, 3, 4}
    assert {record.komi for record in records if not record.setup} == {7.5}
    komis = [record.komi for record in records if record.setup]
    assert (np.mean(komis), np.std(komis)) == pytest.approx((30, 3), abs=1.5)
    for record in records:
        assert record.moves[0, 0] == bool(record.setup)
        assert [*record.states(game)][-1].score == record.result.lead
    window = ReplayWindow(game, game.default_encoder)
    window.add(records)
    samples = window.samples(np.arange(len(window)))
    assert not samples.policies[~samples.legal].any()


def test_some_recorded_positions_are_followed_by_random_moves():
    game, opening = load_game("go:size=5"), Record(5, 0.5, np.array([[0, 12], [1, 13]], np.int16), Result.counted(1))
    records = self_play(game, 20, openings=[opening], recorded_start_share=1.0, decided_value=1.0)
    assert {tuple(record.moves[:2, 1]) for record in records} == {(12, 13)}
    first_searched = [record.targets.turns[0] for record in records]
    assert min(first_searched) == 2 < max(first_searched)


def test_recorded_positions_keep_their_stones_and_get_other_komi():
    game, opening = load_game("go:size=5"), Record(5, 0.5, np.array([[0, 12], [1, 13]], np.int16), Result.counted(1))
    records = self_play(game, 30, openings=[opening], recorded_start_share=1.0, uneven_share=1.0)
    assert len({record.komi for record in records}) > 5
    assert all(not record.setup and [*record.states(game)][-1].score == record.score for record in records)


def test_crowded_boards_show_large_groups_that_die_and_others_that_live():
    game, fates = load_game("go:size=9"), set()
    for record in self_play(game, 30, crowded_share=1.0, varied_share=0.0, decided_value=1.0):
        states = list(record.states(game))
        start, end = states[record.targets.turns[0]], states[-1]
        assert (end.score, record.komi % 0.5) == (record.score, 0)
        fates |= {
            (end.board == sign)[start.board == sign].all() for sign in (1, -1) if (start.board == sign).sum() > 25
        }
    assert fates == {False, True}


@pytest.mark.parametrize("size", [2, 9, 19])
def test_a_crowded_board_plays_each_point_at_most_once(size, rng):
    boards = [crowded_board(load_game(f"go:size={size}"), rng) for _ in range(50)]
    assert all(len(set(each.moves[:, 1])) == len(each.moves) for each in boards)
    assert 0.6 < np.mean([len(each.moves) for each in boards]) / size**2 < 0.85


def test_each_seed_plays_new_games():
    game = load_game("go:size=5")
    games = [{record.moves.tobytes() for record in self_play(game, 4, seed)} for seed in (0, 0, 1)]
    assert games[0] == games[1]
    assert not games[0] & games[2]


def test_a_lambda_return_mixes_each_estimate_with_the_next_return():
    assert lambda_returns(list(np.array([[0.0], [8.0], [16.0]])), decay=0.75)[:, 0].tolist() == [10.5, 14, 16]


def test_value_targets_mix_the_result_with_later_search_values():
    config = SelfPlayConfig(search_value_share=0.5, search_value_decay=0.5)
    assert blended_targets(1.0, np.array([-1.0, 0.0]), config).tolist() == [0.375, 0.75]


def test_surprise_is_the_divergence_from_the_prior():
    log_priors = np.array([[np.log(0.5), np.log(0.5), -np.inf]] * 2)
    assert surprises(np.array([[0.5, 0.5, 0], [1, 0, 0]]), log_priors) == pytest.approx([0, np.log(2)])


def test_surprising_moves_get_their_share_of_the_samples(rng):
    turns = np.array([3, 5, 6, 9])
    draws = np.array([resampled(turns, np.array([0, 3, 0, 1]), 0.5, rng) for _ in range(2000)])
    assert [(draws == turn).sum(axis=1).mean() for turn in turns] == pytest.approx([0.5, 2, 0.5, 1], abs=0.05)
    assert resampled(turns[:0], np.zeros(0), 0.5, rng).size == 0


@pytest.mark.parametrize(
    ("size", "minutes", "expected"),
    [(9, 10, [5, 7, 7, 9, 9]), (19, 2, [5, 7, 9, 19, 19]), (19, 480, [9, 15, 17, 19, 19]), (5, 3, [5] * 5)],
)
def test_boards_grow_and_a_short_run_leaves_out_the_later_ones(size, minutes, expected):
    game, config = load_game(f"go:size={size}"), SelfPlayConfig(small_share=0.5)
    assert [board_size(game, config, progress, minutes, 0) for progress in (0.03, 0.3, 0.49, 0.5, 1)] == expected
