"""`train-selfplay --data`."""

import numpy as np
import pytest
from run_helpers import TINY, same_weights, state_of

import go_rl as library
from go_rl.search.evaluator import Evaluation
from go_rl.training.actors.recorded_starts import recorded_starts
from go_rl.training.config import Config
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.records import TrainingRecords
from go_rl.training.learner import Learner

# Only these games have setup stones, this komi and a draw.
GAMES = "(;SZ[5]KM[-20]RU[Tromp-Taylor]AB[aa][ee]RE[0];W[cc];B[bb];W[dd];W[db];B[bd])"


@pytest.fixture
def records(tmp_path):
    (tmp_path / "games.sgf").write_text(GAMES)
    return tmp_path / "games.sgf"


def test_each_batch_has_its_share_of_the_records_moves_and_winners(go_rl, records, tmp_path, monkeypatch):
    step, recorded = Learner.step, []

    def counting_step(learner, samples, progress):
        is_recorded = np.abs(samples.planes[:, 23, 0, 0]) == 80
        recorded.append(int(is_recorded.sum()))
        assert np.array_equal(np.isnan(samples.leads), is_recorded)
        assert np.array_equal(np.isnan(samples.ownership[:, 0]), is_recorded)
        assert not samples.values[is_recorded].any()
        step(learner, samples, progress)

    monkeypatch.setattr(Learner, "step", counting_step)
    command = ["train-selfplay", *TINY, "--actors", 0, "--set", "steps=5", "--set", "selfplay.recorded_start_share=0"]
    assert go_rl(*command, "--run", tmp_path / "run", "--data", records)[0] == 0
    assert (recorded, state_of(tmp_path / "run")["replay"]["samples_used"]) == ([8] * 5, 5 * 24)
    assert "holds a run whose data is" in go_rl(*command, "--run", tmp_path / "run")[2]


@pytest.mark.parametrize("beside_selfplay", [False, True])
def test_only_records_alone_teach_margins_and_the_ownership_of_playouts(beside_selfplay, tmp_path):
    (tmp_path / "game.sgf").write_text(GAMES.replace("RE[0]", "RE[B+3.5]"))
    game, records = library.load_game("go:size=5"), TrainingRecords([tmp_path / "game.sgf"])
    split = records.datasets(game, Config(), game.default_encoder, None, beside_selfplay)
    samples = split.training[5].samples(np.arange(5))
    assert (np.isnan(samples.leads).all(), np.isnan(samples.ownership).all()) == (beside_selfplay, beside_selfplay)
    assert samples.values.tolist() == [-1, 1, -1, -1, 1]


def test_games_go_on_from_recorded_positions_and_repeat(records, tmp_path):
    settings = {"device": "cpu", "steps": 30, "network.channels": 8, "selfplay.recorded_start_share": 0.5}
    settings["selfplay.misjudged_share"] = 0.25
    for run in ("one", "two"):
        library.train_selfplay(tmp_path / run, settings=settings, actors=0, data=records)
    assert same_weights(tmp_path / "one", tmp_path / "two")
    played, (recorded,) = library.read_records(tmp_path / "one" / "games"), library.read_records(records)
    continued = [game for game in played if game.setup]
    assert 0.2 < len(continued) / len(played) < 0.8
    assert {game.setup for game in continued} == {recorded.setup}
    assert len({game.komi for game in continued}) > 3  # Each was made fair.
    assert any(game.moves[:4].tolist() == recorded.moves[:4].tolist() for game in continued)
    assert all([*game.states()][-1].score == game.score for game in continued)


@pytest.mark.parametrize(("share", "least", "most"), [(0, 0.1, 0.25), (0.5, 0.5, 0.65), (1, 1, 1)])
def test_games_start_where_the_network_names_the_wrong_winner(share, least, most, tmp_path, rng):
    results = {5: "B+R", 6: "W+R", 7: "?"}  # by komi
    (tmp_path / "games.sgf").write_text("".join(f"(;SZ[5]KM[{k}]RE[{r}];B[cc];W[bb])" for k, r in results.items()))
    game = library.load_game("go:size=5")
    dataset = Dataset(game, game.default_encoder, library.read_records(tmp_path / "games.sgf"))

    def favours_black_at_first(planes):
        return Evaluation.unpack((~planes[:, 1:9].any(axis=(1, 2, 3)))[:, None].repeat(29, axis=1).astype(np.float32))

    starts = recorded_starts(dataset, favours_black_at_first, share, rng)
    assert least <= np.mean([(each.komi, len(each.moves)) == (6, 0) for each in starts]) <= most


def test_records_are_for_go(go_rl, records, tmp_path):
    command = ["train-selfplay", "--run", tmp_path / "run", "--data", records, "--game"]
    assert "records are games of Go" in go_rl(*command, "tictactoe")[2]
    assert "the board is not 7x7" in go_rl(*command, "go:size=7")[2]
