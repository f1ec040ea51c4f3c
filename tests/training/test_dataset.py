import dataclasses

import numpy as np
import pytest
from helpers import play, random_records

from go_rl import load_game
from go_rl.games.go.planes import KOMI, OTHER_STONES, OWN_STONES
from go_rl.games.symmetry import SYMMETRIES, inverse, transform
from go_rl.records.record import Result
from go_rl.records.sgf import read_sgf
from go_rl.training.data.batches import augment, shuffled_indices
from go_rl.training.data.dataset import Dataset


def all_samples(game, records):
    dataset = Dataset(game, game.default_encoder, records)
    return dataset.samples(np.arange(len(dataset)))


def samples_of(sgf):
    return all_samples(load_game(), [read_sgf(f"(;{game}".encode()) for game in sgf.split("(;")[1:]])


def test_targets_belong_to_the_player_to_move():
    samples = samples_of("(;SZ[9]KM[7.5]RU[Chinese]RE[B+73.5];B[ee];W[];B[])")
    assert (samples.values.tolist(), samples.leads.tolist()) == ([1, -1, 1], [73.5, -73.5, 73.5])
    assert samples.ownership.sum(axis=1).tolist() == [81, -81, 81]
    assert samples.policies.argmax(axis=1).tolist() == [40, 81, 81]
    assert [np.flatnonzero(reply).tolist() for reply in samples.replies] == [[81], [81], []]
    assert np.array_equal(samples.planes[2] / 64, play("E5 pass").observe())


def test_a_draw_is_worth_nothing_and_a_win_on_time_is_unknown():
    assert samples_of("(;SZ[9]KM[0]RU[Tromp-Taylor]RE[0];B[];W[])").values.tolist() == [0, 0]
    assert np.isnan(samples_of("(;SZ[9]KM[7.5]RE[B+T];B[ee];W[])").values).all()


@pytest.mark.parametrize("root", ["RU[Chinese]RE[B+R]", "RU[Japanese]RE[B+73.5]", "RU[Chinese]RE[B+3.5]"])
def test_only_a_true_count_of_the_last_position_gives_ownership(root):
    samples = samples_of(f"(;SZ[9]KM[7.5]{root};B[ee];W[];B[])")
    assert np.isnan(samples.ownership).all()
    assert samples.values.tolist() == [1, -1, 1]


def test_the_record_says_who_moves_and_at_what_komi():
    samples = samples_of("(;SZ[9]KM[4]RE[B+R]AB[cc];B[ee];B[gg];W[aa])(;SZ[9];W[ee])")
    assert samples.values[:3].tolist() == [1, 1, -1]
    assert (samples.planes[:, KOMI, 0, 0] / 4).tolist() == [-4, -4, 4, 7.5]
    own, other = (samples.planes[:, first : first + 4].sum(axis=(1, 2, 3)) / 64 for first in (OWN_STONES, OTHER_STONES))
    assert (own.tolist(), other.tolist()) == ([1, 2, 0, 0], [0, 0, 3, 0])


def test_augmenting_equals_learning_from_the_transformed_game():
    game = load_game("go:size=5")
    (record,) = random_records(game, 1, length=24, seed=3)
    augmented = augment(all_samples(game, [record]), game)
    assert not np.isnan(augmented.ownership).any()
    for symmetry in range(SYMMETRIES):
        moves = record.moves.copy()
        moves[:, 1] = transform(np.arange(26), 5, inverse(symmetry))[moves[:, 1]]
        expected = all_samples(game, [dataclasses.replace(record, moves=moves)])
        for ours, theirs in zip(augmented, expected, strict=True):
            assert np.array_equal(ours[symmetry::8], theirs[symmetry::8])


@pytest.mark.parametrize("count", [1, 2, 30, 64, 1000])
def test_supervised_batches_see_every_position_once_and_resume(count):
    epoch = [shuffled_indices(count, 1, seen, seed=1)[0] for seen in range(7, 7 + count)]
    assert sorted(epoch) == sorted(shuffled_indices(count, count, seen=7, seed=1)) == list(range(count))


def dataset_with_endings(*results):
    """Black owns five columns and White four. A dead white stone still stands at B8."""
    walls = "".join(f";B[e{row}];W[f{row}]" for row in "abcdefghi")
    eyes = ";B[be];W[he];B[ce];W[ie];B[de];W[ge];B[ae];W[bb];B[bc];W[];B[cb];W[];B[ba];W[]"
    records = [read_sgf(f"(;SZ[9]{result}KM[6.5]{walls}{eyes})".encode()) for result in results]
    return Dataset(load_game(), load_game().default_encoder, records, endings=True)


def test_a_resigned_game_is_given_no_margin():
    samples = dataset_with_endings("RE[B+R]", "KM[4.5]RU[Japanese]RE[B+1.5]").samples(np.array([0, 1, 32, 33]))
    assert samples.values.tolist() == [1, -1, 1, -1]
    assert np.array_equal(samples.leads, [np.nan, np.nan, 1.5, -1.5], equal_nan=True)


@pytest.mark.parametrize("result", ["RE[B+R]", "KM[4.5]RU[Japanese]RE[B+1.5]"])
def test_a_game_that_was_not_played_out_gets_an_ending_with_its_winner(result):
    samples = dataset_with_endings(result).samples(np.arange(2))
    assert samples.ownership[0].reshape(9, 9).tolist() == [[1] * 5 + [-1] * 4] * 9
    assert np.array_equal(samples.ownership[1], -samples.ownership[0])


def test_no_ending_is_made_up_for_an_unknown_result_or_one_that_no_playout_reaches():
    assert np.isnan(dataset_with_endings("RE[B+T]", "", "KM[90]RE[B+R]").samples(np.arange(96)).ownership).all()


def test_endings_do_not_depend_on_the_order_of_sampling():
    game = load_game("go:size=7")
    records = [dataclasses.replace(each, result=Result(0, "resignation")) for each in random_records(game, 20, 12)]
    one, other = (Dataset(game, game.default_encoder, records, endings=True) for _ in range(2))
    other.samples(np.arange(len(other))[::-17].copy())
    ours, theirs = (each.samples(np.arange(len(each))) for each in (one, other))
    assert np.array_equal(ours.ownership, theirs.ownership, equal_nan=True)
    assert np.nanmin((ours.ownership.sum(axis=1) * ours.values)[::2]) > game.komi  # Black won them all.
