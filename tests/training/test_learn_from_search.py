import learn_from_search
import numpy as np
import pytest
import searched_games
import torch
from helpers import random_records
from learn_from_search import learn
from searched_games import AnyKomi, SearchedGames, Turn, tilted

import go_rl
from go_rl.games import Go
from go_rl.games.go.planes import ENCODER
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.training.data.game_store import Samples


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


def test_targets_follow_the_count_for_the_player_to_move_and_stay_tied_to_the_old_network(network, rng):
    game, old, turns = network.game, evaluator_of(network), []
    state = game.initial_state()
    for move in ("E5", "pass", "pass"):
        batch = state.as_batch()
        legal, sign = batch.legal_mask(), batch.signs()[0]
        turns.append(Turn(ENCODER.encode(batch, legal)[0], legal[0], legal[0] * 1, np.zeros(82), sign, np.zeros(83)))
        state = state.play(game.action(move))
    found = Samples(
        *map(np.stack, zip(*SearchedGames(game, old, [], rng)._positions(turns, state.as_batch()), strict=True))
    )
    shares = 0.7 * np.array([1, -1, 1]) * 0.8 ** np.array([3, 2, 1])
    assert found.leads == pytest.approx(73.5 * shares + 0.3 * old(found.planes).leads)
    assert found.ownership == pytest.approx(shares[:, None] + 0.3 * old.ownership(found.planes))
    assert np.sign(found.values).tolist() == [1, -1, 1]
    assert found.policies.sum(axis=1) == pytest.approx(1) and not found.policies[~found.legal].any()


def test_a_policy_leans_towards_better_moves_by_their_visits_and_keeps_the_untried_ones():
    policies, visits = np.full((1, 5), 0.2), np.array([[20, 2, 20, 0, 0]])
    (sure, unsure, worse, untried, other) = tilted(policies, visits, np.array([[0.6, 0.6, 0.3, 0, 0]]))[0]
    assert sure > unsure > untried == other > worse > 0
    assert tilted(policies, visits, 0.4 * (visits > 0)) == pytest.approx(policies)


def test_crowded_boards_are_held_to_the_old_networks_opinion_and_teach_no_move(network, rng, monkeypatch):
    monkeypatch.setattr(searched_games, "POINTS_IN_BATCH", 50 * 81)
    monkeypatch.setattr(searched_games, "BATCHES_IN_POOL", 1)
    latest, old = network.copy(), evaluator_of(network)
    latest.module.board_head[2].bias.data[2] += 3
    (batch,) = SearchedGames(network.game, old, [], rng).batches(evaluator_of(latest), 1)
    crowded = ~batch.policies.any(axis=1)
    assert (len(crowded), crowded.sum()) == (50, 3)
    assert batch.leads[crowded] == pytest.approx(old(batch.planes[crowded]).leads)
    assert batch.ownership[crowded] == pytest.approx(old.ownership(batch.planes[crowded]))


def test_only_the_same_run_resumes_and_its_result_remembers_its_records(network, tmp_path, monkeypatch):
    for name, value in {"POINTS_IN_BATCH": 8 * 81, "BATCHES_IN_POOL": 2}.items():
        monkeypatch.setattr(searched_games, name, value)
    monkeypatch.setattr(learn_from_search, "OWN_BATCHES", 2)
    monkeypatch.setattr(learn_from_search, "STEPS_BETWEEN_SAVES", 3)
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
        learn(old, result, [data], 48)
    save_checkpoint(load_checkpoint(result), other := tmp_path / "other.pt")
    for arguments in ([other, result, [data]], [old, result, []]):
        with pytest.raises(SystemExit, match="another checkpoint or other data"):
            learn(*arguments, 48)
    learn(old, result, [data], 48)
    new = load_checkpoint(result)
    assert steps == [0, 1, 2, 3, 4, 3, 4, 5] and (new.experience.samples, len(new.experience.games)) == (48, 5)
    assert new.checksum() != network.checksum() and ties_of(new) and not result.with_suffix(".state").exists()


def test_the_result_never_replaces_the_network_that_the_run_is_tied_to(network, tmp_path):
    save_checkpoint(network, path := tmp_path / "old.pt")
    with pytest.raises(SystemExit, match="must be another file"):
        learn(path, path, [], 48)
