"""`mixed_sizes`: several boards in one run."""

from collections import Counter

import pytest
from run_helpers import TINY, curves, same_weights, self_play, state_of

import go_rl as library
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.learner import Learner

GAME = library.load_game("go:size=5")


@pytest.fixture(scope="module")
def games():
    return {size: self_play(GAME.resized(size), 12) for size in (3, 4, 5)}


@pytest.fixture
def records(games, tmp_path):
    library.write_records([*games[3], *games[5]], tmp_path / "games.sgf")
    return tmp_path / "games.sgf"


@pytest.fixture
def batch_sizes(monkeypatch):
    step, sizes = Learner.step, Counter()

    def counting_step(learner, samples, progress):
        sizes[samples.planes.shape[-1]] += 1
        step(learner, samples, progress)

    monkeypatch.setattr(Learner, "step", counting_step)
    return sizes


def test_records_of_each_size_get_their_share_and_their_own_validation(go_rl, records, batch_sizes, tmp_path):
    run, settings = tmp_path / "run", ["mixed_sizes=3", "mixed_share=0.25", "steps=200", "validation_share=0.5"]
    settings = [word for each in settings for word in ("--set", each)]
    code, _, errors = go_rl("train-supervised", *TINY, "--run", run, "--game", GAME, "--data", records, *settings)
    assert (code, "Held-out games of 3x3" in errors) == (0, True)
    assert batch_sizes == pytest.approx({5: 150, 3: 50}, abs=15)
    assert {"validation/move_accuracy", "validation_3x3/move_accuracy"} <= curves(run).keys()
    code, output, errors = go_rl("evaluate", run / "latest.pt", "--data", records, "--size", 3)
    positions = sum(len(each.moves) for each in library.read_records(records, size=3))
    assert (code, f"over {positions:,} positions" in output, "weaker" in errors) == (0, True, False)


def test_self_play_plays_and_learns_each_size_and_repeats(records, batch_sizes, tmp_path, caplog):
    settings = {"device": "cpu", "steps": 120, "network.channels": 8, "learner.batch_size": 32, "selfplay.games": 6}
    settings |= {"mixed_sizes": [3, 4], "mixed_share": 0.5, "selfplay.recorded_start_share": 0.5}
    for run in ("one", "two"):
        library.train_selfplay(tmp_path / run, game=GAME, settings=settings, actors=0, data=records)
    assert same_weights(tmp_path / "one", tmp_path / "two")
    assert batch_sizes == pytest.approx({5: 120, 4: 60, 3: 60}, abs=35)
    for size in (3, 4):
        played = library.read_records(tmp_path / "one" / "small-games", size=size)
        assert played and all([*game.states()][-1].score == game.score for game in played)
    for size, warned in ((4, False), (6, True)):
        caplog.clear()
        load_checkpoint(tmp_path / "one" / "latest.pt", GAME.resized(size))
        assert ("much weaker" in caplog.text) == warned


def test_a_board_without_records_is_not_reused_more_than_the_others(records, batch_sizes, tmp_path):
    settings = {"device": "cpu", "steps": 150, "network.channels": 8, "learner.batch_size": 32, "selfplay.games": 6}
    settings |= {"mixed_sizes": [4], "mixed_share": 0.5, "selfplay.record_share": 0.875, "selfplay.reuse": 1}
    library.train_selfplay(tmp_path / "run", game=GAME, settings=settings, actors=0, data=records)
    assert 0 < batch_sizes[4] < 45  # At 32 samples of self-play against 4, a ninth of the batches is fair.
    assert state_of(tmp_path / "run")["replay"]["samples_used"] == 32 * batch_sizes[4] + 4 * batch_sizes[5]


def test_a_mixed_board_keeps_its_share_of_a_full_replay_buffer(games, rng):
    replay = ReplayBuffer(GAME, GAME.default_encoder)
    for records in games.values():
        replay.add(records, SelfPlayConfig(window_minimum=40, window_share=0), {3: 0.25})
    assert {window.game.size: len(window) for window, _ in (replay.sample(1, rng) for _ in range(99))} == {3: 10, 5: 30}


@pytest.mark.parametrize(
    ("game", "sizes", "complaint"),
    [
        ("go:size=5", "3;4", "must list board sizes"),
        ("go:size=5", "1", "must list board sizes"),
        ("go:size=5", "3,9", "name the largest with --game"),
        ("go:size=5", "3,4", "mixed_sizes has 4, but --data has no usable game"),
        ("go:size=7", "3", "no usable game"),
        ("tictactoe", "2", "mixed_sizes is for Go"),
    ],
)
def test_sizes_that_cannot_be_mixed_are_refused(go_rl, records, tmp_path, game, sizes, complaint):
    command = ["train-supervised", *TINY, "--run", tmp_path / "run", "--game", game, "--data", records]
    code, _, errors = go_rl(*command, "--set", f"mixed_sizes={sizes}")
    assert (code, complaint in errors) == (1, True)
