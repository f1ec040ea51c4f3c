from functools import partial
from itertools import islice

import fine_tuning
import learn_from_search
import numpy as np
import pytest
import rehearse
import searched_games
import torch
from helpers import random_records
from positions import crowded_position, log_odds
from searched_games import AnyKomi, SearchedGames, Turn

import go_rl
from go_rl.games import Go
from go_rl.games.go.planes import ENCODER
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig
from go_rl.nets.symmetric_weights import WeightTies, ties_of


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(Go(9), NetworkConfig(blocks=1, channels=8))
    WeightTies(network).tie()
    return network


def evaluator_of(network):
    return TiedEvaluator(fine_tuning.weights_of(network), network.game)


def learn(*arguments, batches=learn_from_search.batches, teachers=()):
    options = fine_tuning.parser_for("").parse_args([*map(str, arguments), "--samples", "48"])
    fine_tuning.learn(options, fine_tuning.LEARNER, batches, teachers)


def evaluate(states, encode, evaluator):
    return evaluator(encode(states, states.legal_mask()))


@pytest.mark.parametrize("moves", [[], ["E5"]])
def test_the_search_may_have_any_komi_while_the_trunk_sees_the_usual_one(moves, network):
    game, evaluator = network.game, evaluator_of(network)
    states = [game.start(komi) for komi in (7.5, 20.5, -12.5)]
    for move in moves:
        states = [each.play(game.action(move)) for each in states]
    any_komi, batch = AnyKomi(evaluator), game.batch(states)
    batch.arrays[-1][:] = 7.5, 20.5, -12.5
    found, plain = evaluate(batch, any_komi.encode, any_komi), evaluate(batch, ENCODER.encode, evaluator)
    assert found.values[:2] == pytest.approx(plain.values[:2], abs=1e-4)
    assert found.leads == pytest.approx(plain.leads[0] + batch.signs() * [0, -13, 20], abs=1e-3)


def test_a_lopsided_games_targets_follow_its_count_for_the_player_to_move(network, rng):
    game, turns = network.game, []
    state = game.initial_state()
    for move in ("E5", "pass", "pass"):
        batch = state.as_batch()
        legal, sign = batch.legal_mask(), batch.signs()[0]
        turns.append(Turn(ENCODER.encode(batch, legal)[0], legal[0], legal[0] / legal.sum(), sign, np.zeros(83)))
        state = state.play(game.action(move))
    games = SearchedGames(game, evaluator_of(network), [], rng)
    positions = sorted(games._positions(turns, state.as_batch(), is_close=False), key=lambda each: abs(each.leads))
    shares = np.array([1, -1, 1]) * (1 - 60 / 9**3) ** np.array([3, 2, 1])
    assert [each.leads for each in positions] == pytest.approx(73.5 * shares)
    assert [each.ownership.mean() for each in positions] == pytest.approx(shares)
    assert [np.sign(each.values) for each in positions] == [1, -1, 1]
    assert [each.policies.sum() for each in positions] == pytest.approx([1, 1, 1])


def test_a_crowded_boards_lead_is_its_ownership_and_komi(rng):
    positions = [crowded_position(Go(9), rng) for _ in range(40)]
    errors = [each.leads - each.ownership.sum() - 7.5 * np.sign(each.planes[-1, 0, 0]) for each in positions]
    assert np.median(np.abs(errors)) < 1 and {np.sign(each.leads) for each in positions} == {-1, 1}


def test_only_the_same_run_resumes_and_its_result_remembers_its_records(network, tmp_path, monkeypatch):
    for name, value in {"POINTS_IN_BATCH": 8 * 81, "BATCHES_IN_POOL": 2}.items():
        monkeypatch.setattr(searched_games, name, value)
    monkeypatch.setattr(learn_from_search, "OWN_BATCHES", 2)
    monkeypatch.setattr(fine_tuning, "STEPS_BETWEEN_SAVES", 3)
    old, result, data = tmp_path / "old.pt", tmp_path / "new.pt", tmp_path / "games.sgf"
    save_checkpoint(network, old)
    go_rl.write_records(random_records(network.game, 5), data)
    step, steps = fine_tuning.Learner.step, []

    def interrupted_once(learner, *arguments):
        steps.append(learner.steps)
        if len(steps) == 5:
            raise KeyboardInterrupt
        step(learner, *arguments)

    monkeypatch.setattr(fine_tuning.Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        learn(old, result, "--data", data)
    save_checkpoint(load_checkpoint(result), other := tmp_path / "other.pt")
    for arguments in ([other, result, "--data", data], [old, result]):
        with pytest.raises(SystemExit, match="other checkpoints or data"):
            learn(*arguments)
    learn(old, result, "--data", data)
    new = load_checkpoint(result)
    assert steps == [0, 1, 2, 3, 4, 3, 4, 5] and (new.experience.samples, len(new.experience.games)) == (48, 5)
    assert new.checksum() != network.checksum() and ties_of(new) and not result.with_suffix(".state").exists()


def test_a_share_of_the_change_is_kept(network):
    learned = network.copy()
    learned.module.point_head.bias.data += 1
    kept = fine_tuning.between(network, learned, 0.25)
    assert (kept.module.point_head.bias - network.module.point_head.bias).tolist() == pytest.approx([0.25] * 3)


def test_games_are_rehearsed_by_the_teachers_mean_and_crowded_boards_by_the_networks_own_opinion(network, rng):
    teachers = [network.copy(), network.copy()]
    for teacher, offset in zip(teachers, (1, -3), strict=True):
        teacher.module.board_head[2].bias.data[2] += offset
    *_, batch = islice(rehearse.rehearsal(network.game, network, teachers, 1.5, [], rng), 3)
    own, first, second = (evaluator_of(each)(batch.planes) for each in (network, *teachers))
    played = batch.policies.any(axis=1)
    assert played.mean() == pytest.approx(0.93, abs=0.01) and not batch.policies[~batch.legal].any()
    assert batch.leads == pytest.approx(np.where(played, (first.leads + second.leads) / 2, own.leads), abs=1e-3)
    odds = np.where(played, 0.75 * (log_odds(first.values) + log_odds(second.values)), log_odds(own.values))
    assert batch.values == pytest.approx(np.tanh(odds / 2), abs=1e-4)


def test_a_rehearsal_leaves_the_doubts_and_never_replaces_a_teacher(network, tmp_path, monkeypatch):
    monkeypatch.setattr(rehearse, "POINTS_IN_BATCH", 8 * 81)
    old, teacher, result = (tmp_path / f"{name}.pt" for name in ("old", "teacher", "new"))
    for path in (old, teacher):
        save_checkpoint(network, path)
    run = partial(learn, batches=partial(rehearse.batches, [teacher], 2.0), teachers=[teacher])
    with pytest.raises(SystemExit, match="must be another file"):
        run(old, teacher)
    run(old, result)
    new = load_checkpoint(result)
    assert new.checksum() != network.checksum() and not new.module.doubt_head.weight.any()
