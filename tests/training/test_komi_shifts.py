from dataclasses import replace

import numpy as np
import pytest
from run_helpers import self_play

from go_rl import load_game
from go_rl.records.record import Result
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.komi_shifts import komi_shifts

GAME = load_game("go:size=5,komi=3")


@pytest.fixture(scope="module")
def records():
    return [replace(record, rules="tromp-taylor") for record in self_play(GAME, 4)]


def dataset(records, share=0.0):
    return Dataset(GAME, GAME.default_encoder, records, endings=True, shifted_komi_share=share)


def test_a_shifted_position_is_that_of_the_same_game_at_the_other_komi(records):
    shifted = dataset(records, 0.7)
    indices = np.arange(len(shifted))
    samples, shifts = shifted.samples(indices), komi_shifts(indices, 5, 0.7)
    for index, number, turn, shift in zip(indices, *shifted.locate(indices), shifts.tolist(), strict=True):
        record = records[number]
        other = replace(record, komi=record.komi + shift, result=Result.counted(record.score - shift))
        for found, expected in zip(samples, dataset([other]).samples(np.array([turn])), strict=True):
            np.testing.assert_allclose(found[index], expected[0], atol=1e-6)
    assert (samples.values != dataset(records).samples(indices).values).any()


def test_a_game_without_a_result_keeps_its_komi(records):
    unknown, indices = [replace(records[0], result=None)], np.arange(len(records[0].moves))
    np.testing.assert_equal(dataset(unknown, 1.0).samples(indices), dataset(unknown).samples(indices))


def test_shifts_are_half_points_for_their_share_and_depend_only_on_the_position():
    shifts = komi_shifts(np.arange(2000), 9, 0.25)
    assert set(shifts) == set(np.arange(-9, 9.5, 0.5))
    assert np.mean(shifts != 0) == pytest.approx(0.25, abs=0.03)
    assert komi_shifts(np.arange(2000)[::-7], 9, 0.25).tolist() == shifts[::-7].tolist()
