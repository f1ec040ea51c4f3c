import pickle
from collections import Counter

import numpy as np
import pytest
from run_helpers import self_play

from go_rl import load_game
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.data.replay_buffer import ReplayBuffer, ReplayWindow

GAME = load_game("go:size=5")


@pytest.fixture(scope="module")
def games():
    return {size: self_play(GAME.resized(size), 12) for size in (3, 4, 5)}


def positions(records):
    return sum(len(record.targets.turns) for record in records)


def everything(window):
    return window.samples(np.arange(len(window)))


def test_a_window_keeps_the_newest_positions_in_level_memory(games):
    window, whole, sizes = ReplayWindow(GAME, GAME.default_encoder), ReplayWindow(GAME, GAME.default_encoder), []
    whole.add(games[5])
    for _ in range(30):
        window.add(games[5])
        window.keep_newest(100)
        sizes.append(len(pickle.dumps(window)))
    assert max(sizes[10:]) <= 1.01 * max(sizes[:10])
    restored = ReplayWindow(GAME, GAME.default_encoder)
    restored.load_state_dict(window.state_dict())
    assert (len(restored), restored.positions_added) == (100, 30 * positions(games[5]))
    for each in (window, restored):
        for kept, expected in zip(everything(each), everything(whole), strict=True):
            assert np.array_equal(kept, expected[-100:])


def test_each_batch_has_one_size_and_sizes_come_in_proportion_to_their_positions(games, rng):
    replay = ReplayBuffer(GAME, GAME.default_encoder)
    replay.add([record for records in games.values() for record in records], SelfPlayConfig())
    picks = [replay.sample(8, rng) for _ in range(2000)]
    counts = Counter(window.game.size for window, _ in picks)
    for size, records in games.items():
        assert counts[size] / 2000 == pytest.approx(positions(records) / len(replay), abs=0.04)
    for window, indices in picks[:20]:
        size, samples = window.game.size, window.samples(indices)
        assert (samples.planes.shape[2:], samples.policies.shape) == ((size, size), (8, size**2 + 1))
    assert (replay.largest_size, replay.games_added) == (5, sum(map(len, games.values())))


def test_the_smallest_boards_are_dropped_first_and_a_restored_buffer_is_the_same(games):
    capacity = positions(games[5]) + 10
    config = SelfPlayConfig(window_minimum=capacity, window_share=0)
    replay, restored = (ReplayBuffer(GAME, GAME.default_encoder), ReplayBuffer(GAME, GAME.default_encoder))
    for records in games.values():
        replay.add(records, config)
    restored.load_state_dict(replay.state_dict())
    seen = []
    for each in (replay, restored):
        rng = np.random.default_rng(0)
        windows = {window.game.size: window for window, _ in (each.sample(1, rng) for _ in range(500))}
        assert {size: len(window) for size, window in windows.items()} == {4: 10, 5: capacity - 10}
        assert each.positions_added == sum(map(positions, games.values()))
        seen.append([array.tobytes() for size in (4, 5) for array in everything(windows[size])])
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("maximum", "expected"), [(10_000, lambda played: 20 + played // 4), (30, lambda played: 30)])
def test_the_capacity_grows_with_the_positions_played_up_to_its_maximum(games, maximum, expected):
    replay = ReplayBuffer(GAME, GAME.default_encoder)
    replay.add(games[5], SelfPlayConfig(window_minimum=20, window_share=0.25, window_maximum=maximum))
    assert len(replay) == expected(positions(games[5]))
