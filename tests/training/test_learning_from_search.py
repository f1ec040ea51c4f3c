import learn_from_search
import numpy as np
import pytest
import searched_games
import torch
from helpers import random_records
from searched_games import AnyKomi, SearchedGames, Turn, crowded_position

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
    return TiedEvaluator(learn_from_search.weights_of(network), network.game)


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
    for name, value in {"OWN_BATCHES": 2, "STEPS_BETWEEN_SAVES": 3}.items():
        monkeypatch.setattr(learn_from_search, name, value)
    old, result, data = tmp_path / "old.pt", tmp_path / "new.pt", tmp_path / "games.sgf"
    save_checkpoint(network, old)
    go_rl.write_records(random_records(network.game, 5), data)
    step, steps = learn_from_search.Learner.step, []

    def interrupted_once(learner, *arguments):
        steps.append(learner.steps)
        if len(steps) == 5:
            raise KeyboardInterrupt
        step(learner, *arguments)

    monkeypatch.setattr(learn_from_search.Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        learn_from_search.learn(old, result, [data], 48)
    for checkpoint, paths in ((result, [data]), (old, [])):
        with pytest.raises(SystemExit, match="another checkpoint or other data"):
            learn_from_search.learn(checkpoint, result, paths, 48)
    learn_from_search.learn(old, result, [data], 48)
    new = load_checkpoint(result)
    assert steps == [0, 1, 2, 3, 4, 3, 4, 5] and (new.experience.samples, len(new.experience.games)) == (48, 5)
    assert new.checksum() != network.checksum() and ties_of(new) and not result.with_suffix(".state").exists()


def test_a_share_of_the_change_is_kept(network):
    learned = network.copy()
    learned.module.point_head.bias.data += 1
    kept = learn_from_search.between(network, learned, 0.25)
    assert (kept.module.point_head.bias - network.module.point_head.bias).tolist() == pytest.approx([0.25] * 3)
