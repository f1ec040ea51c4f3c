"""The interface for research: checkpoints as objects, the search, self-play, and records with their targets."""

import copy
import dataclasses
import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, play

import go_rl as package

GAME, NOUGHTS = package.load_game("go:size=5"), package.load_game("tictactoe")
OTHELLO = f"python:{ROOT}/examples/othello.py:Othello"
TINY = {"device": "cpu", "network.blocks": 1, "network.channels": 8, "learner.batch_size": 16, "steps": 2}
QUICK = {"search.simulations": 3, "selfplay.games": 4}

pytestmark = pytest.mark.usefixtures("go_rl")  # It keeps training to one thread.


def uniform(batch):
    legal = batch.legal_mask()
    return legal / legal.sum(axis=1, keepdims=True), np.zeros(len(batch))  # A finished game would give a NaN.


def favour_passing(network, logit=50):
    network.module.board_head[-1].bias.data[0] += logit  # Torch's counters do not see a change through `.data`.


def test_a_call_gives_the_modules_outputs_for_the_legal_moves(checkpoint):
    network, states = (
        package.load_checkpoint(checkpoint),
        [play(moves, "go:size=5") for moves in ("", "C3", "pass pass")],
    )
    batch = GAME.batch(states * 100)
    found, expected = network(batch), network.module(torch.from_numpy(batch.observe(network.encoder)))
    for head in ("value", "ownership"):
        np.testing.assert_allclose(getattr(found, head), expected[head].detach(), atol=1e-4)
    np.testing.assert_allclose(found.policy[0], expected["policy"][0].softmax(0).detach(), atol=1e-4)
    assert (found.policy[1, 12], found.lead.shape) == (0, (300,))
    assert found.policy.sum(axis=1)[:3] == pytest.approx([1, 1, 0])
    assert batch.payoffs()[:3].tolist() == [0, 0, -1]
    assert network(GAME.batch([])).policy.shape == (0, 26)


def test_calls_agents_and_save_use_a_changed_module_and_a_copy_does_not(checkpoint, tmp_path):
    network, state = package.load_checkpoint(checkpoint), play("C3 pass", "go:size=5")
    batch, agent = GAME.batch([state]), package.load_agent("policy", GAME, checkpoint=network)
    favour_passing(network, -20)
    before, earlier = network(batch).policy, copy.deepcopy(network)
    assert agent.get_move(state) != 25
    favour_passing(network)
    network.save(tmp_path / "new.pt")
    assert agent.get_move(state) == network(batch).policy.argmax() == 25
    assert np.array_equal(package.load_checkpoint(tmp_path / "new.pt")(batch).policy, network(batch).policy)
    assert np.array_equal(earlier(batch).policy, before) and earlier != network
    run = package.train_selfplay(tmp_path / "run", init=network, settings={"steps": 1, **QUICK}, actors=0)
    assert run(batch).policy[0, 25] > 0.99


def test_hooks_and_new_layers_are_played_but_new_layers_are_not_saved(checkpoint, tmp_path):
    network, batch = package.load_checkpoint(checkpoint), GAME.batch(1)
    values = [network(batch).value[0]]
    network.module.trunk.register_forward_hook(lambda module, inputs, output: output * 2)
    values.append(network(batch).value[0])
    network.module.trunk[2] = torch.nn.Identity()
    assert len({*values, network(batch).value[0]}) == 3
    with pytest.raises(ValueError, match="layers are no longer"):
        network.save(tmp_path / "new.pt")


def test_a_checkpoint_is_an_entrant_in_its_own_game_and_a_change_is_seen_on_resuming(checkpoint, tmp_path):
    network = package.load_checkpoint(checkpoint)
    favour_passing(network)
    results = package.play_match(network, "policy", games=1, run=tmp_path)
    assert (results.records[0].size, results.records[0].names[0]) == (5, str(checkpoint))
    favour_passing(network)
    assert package.play_match(network, "policy", games=1, run=tmp_path).records
    assert (tmp_path / "tournament.jsonl").read_text().count('"digests"') == 3


def test_a_pattern_enters_each_checkpoint_and_a_match_prints_its_score(go_rl, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("go_rl.arena.tournament._LINE_SECONDS", -1)
    (folder := tmp_path / "lr=1").mkdir()
    paths = [shutil.copy(checkpoint, folder / name) for name in ("a.pt", "b.pt")]
    code, output, errors = go_rl("tournament", folder / "*.pt", "--games", 1)
    assert (code, f"{paths[0]} against {paths[1]}" in output, "weaker" in errors) == (0, True, False)
    assert f"1 of 1 games played: {paths[0]} 0 - {paths[1]} 1" in errors or f"{paths[0]} 1 - {paths[1]} 0" in errors
    assert "3 entrants" in go_rl("tournament", f"policy:checkpoint={folder}/*.pt", "random", "--games", 1)[1]
    assert "no such checkpoint" in go_rl("match", folder / "c*.pt", "random")[2]


@pytest.mark.parametrize("name", ["policy", "puct:visits=30", "best:seconds=0.05"])
def test_a_function_plays_in_any_agent_with_a_network(name):
    def corner(batch):
        policy = torch.full((len(batch), 9), 1e-9, requires_grad=True) + torch.eye(9)[2]
        return policy, torch.zeros(len(batch))

    agent = package.load_agent(name, NOUGHTS, seed=0, evaluator=corner)
    priors = {each.action: each.prior for each in next(agent.analyse(play("B1", "tictactoe"))).candidates}
    assert priors[2] == pytest.approx(1, abs=1e-4)  # It was evaluated in a random symmetry, and turned back.


def test_a_temperature_of_one_draws_from_the_policy():
    def skewed(batch):
        return np.tile([0.8, 0.2, 0, 0, 0, 0, 0, 0, 0], (len(batch), 1)), np.zeros(len(batch))

    for temperature, share in ((0, 0), (1, 0.2), (0.5, 1 / 17)):
        agent = package.load_agent("policy", NOUGHTS, seed=0, evaluator=skewed, temperature=temperature)
        moves = [agent.get_move(play("B3", "tictactoe")) for _ in range(400)]
        assert np.mean(moves) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("rule", ["gumbel", "puct"])
def test_the_search_finds_each_players_win_and_leaves_a_finished_game(rule):
    batch = NOUGHTS.batch([play(moves, "tictactoe") for moves in ("A1 A2 B1 B2", "A1 A2 B1 B2 C3", "A1 A2 B1 B2 C1")])
    found = package.mcts(batch, uniform, 64, rule, seed=0, candidates=9)
    assert (found.actions.tolist(), found.value.tolist()) == ([2, 5, -1], [1, 1, -1])
    assert (found.visits.sum(axis=1).tolist(), found.q[0, 2], found.q[1, 5]) == ([64, 64, 0], 1, 1)
    assert found.policy.sum(axis=1) == pytest.approx([1, 1, 0]) and not found.policy[~batch.legal_mask()].any()
    assert np.array_equal(found.visits, package.mcts(batch, uniform, 64, rule, seed=0, candidates=9).visits)
    batch.step(found.actions)
    assert batch.payoffs().tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: package.mcts(GAME.batch(2), lambda batch: uniform(batch)[0]), r"must return \(policy, value\)"),
        (lambda: package.mcts(GAME.batch(2), lambda batch: (np.ones((2, 25)), np.zeros(2))), r"\[2, 26\] and \[2\]"),
        (lambda: package.mcts(GAME.batch(2), lambda batch: (-np.ones((2, 26)), np.zeros(2))), "not logits"),
        (lambda: package.mcts(GAME.batch(2), lambda batch: (np.ones((2, 26)), np.full(2, 3))), "from -1 to 1"),
        (lambda: package.mcts(GAME.batch(2), "latest.pt"), "a loaded checkpoint"),
        (lambda: package.mcts(GAME.initial_state(), uniform), "takes a batch"),
        (lambda: package.mcts(GAME.batch(2), uniform, explore=1), "explor"),
        (lambda: package.self_play(uniform, settings={"learner.batch_size": 8}), "learner.batch_size"),
        (lambda: package.self_play(uniform, "go:rules=chinese"), "Tromp-Taylor"),
        (lambda: package.load_agent("uct", GAME, evaluator=uniform), "evaluator"),
        (lambda: package.train_supervised("unused", []), "empty"),
        (lambda: GAME.batch([NOUGHTS.initial_state()]), "not tictactoe"),
        (lambda: GAME.position(black=["A1"], white=[0]), "share a point"),
        (lambda: GAME.position(black=["pass"]), "not a point"),
        (lambda: GAME.position(to_play=2), "to_play"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_position_is_set_up_or_read_from_a_file(tmp_path):
    state = GAME.position(black=["A1", 12], white=["E5"], to_play=1)
    assert (np.flatnonzero(state.board).tolist(), state.board.sum(), state.to_play) == ([0, 12, 24], 1, 1)
    assert package.load_game("go:size=5,rules=chinese").position(black=["B2", "D4"]).score == 25 - 7.5  # no handicap
    (tmp_path / "problem.sgf").write_text("(;SZ[5]KM[7.5]PB[Ada]PW[Bo]PL[W]AB[ae][cc]AW[ea])")
    for _ in range(2):  # The second time, it is what `write_records` wrote.
        (record,) = package.read_records(tmp_path / "problem.sgf")
        assert ([each.key for each in record.states()], record.names) == ([state.key], ("Ada", "Bo"))
        package.write_records([record], tmp_path / "problem.sgf")


def test_self_play_gives_as_many_whole_games_as_asked_and_repeats(checkpoint):
    network = package.load_checkpoint(checkpoint)
    records, again = (package.self_play(network, games=7, seed=1, settings=QUICK) for _ in range(2))
    assert [each.moves.tolist() for each in records] == [each.moves.tolist() for each in again]
    assert [[*each.states()][-1].score for each in records] == [each.score for each in records]
    assert len({each.moves.tobytes() for each in records}) == len(records) == 7


def test_a_dataset_has_the_search_targets_and_else_the_moves():
    searched, plain = package.self_play(uniform, GAME, games=2, seed=0, settings=QUICK)
    dataset = package.PositionDataset([searched, dataclasses.replace(plain, targets=None)], augment=False)
    turns, policies, values, _ = searched.targets
    assert len(dataset) == len(turns) + len(plain.moves)
    states = list(searched.states())
    for row, turn in enumerate(turns):
        item = dataset[row]
        assert np.array_equal(item["planes"], states[turn].observe()) and np.array_equal(item["policy"], policies[row])
        assert item["value"] == values[row]
    assert dataset[len(turns)]["policy"].argmax() == plain.moves[0, 1]
    with pytest.raises(ValueError, match="need the shapes"):
        package.PositionDataset([dataclasses.replace(searched, targets=searched.targets._replace(values=values[1:]))])


def test_training_learns_the_targets_that_a_user_puts_in_records(tmp_path):
    records = package.self_play(uniform, NOUGHTS, games=30, seed=0, settings=QUICK)
    for record in records:
        record.targets.values[:] = -0.6
    network = package.train_supervised(
        tmp_path,
        records,
        settings={
            **TINY,
            "steps": 150,
            "validation_share": 0,
            "learner.ownership_weight": 0,
            "learner.margin_weight": 0,
        },
    )
    assert network(NOUGHTS.batch(list(records[0].states())[:-1])).value == pytest.approx(-0.6, abs=0.2)
    records[0].targets.values[:] = 0
    with pytest.raises(ValueError, match="have changed"):
        package.train_supervised(tmp_path, records, settings={"steps": 200})


def test_a_run_of_a_users_game_gives_its_games_back(tmp_path):
    game = package.load_game(OTHELLO)
    package.train_selfplay(tmp_path, game, settings={**TINY, **QUICK, "selfplay.window_minimum": 100}, actors=0)
    without_rules, records = package.read_records(tmp_path), package.read_records(tmp_path, game=game)
    saved = {each.moves.tobytes(): each.score for each in package.read_records(tmp_path / "games", game=game)}
    for record in without_rules:
        assert [*record.states(game)][-1].score == record.score == saved[record.moves.tobytes()]
    assert len(package.PositionDataset(records)) == package.read_curves(tmp_path)["replay/positions"][1][-1]
    with pytest.raises(ValueError, match="give read_records that game"):
        package.PositionDataset(without_rules)
    with pytest.raises(ValueError, match="other than a game of tictactoe"):
        package.read_records(tmp_path / "games", game="tictactoe")


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_an_old_run_gives_its_status_and_its_replay_buffer(name):
    run = ROOT / "tests/formats" / name
    assert (package.read_status(run)["state"], package.read_curves(run)) == ("finished", {})
    records = package.read_records(run)
    assert [[*each.states()][-1].score for each in records] == [each.score for each in records] != []
    for record in records:
        legal = GAME.batch(record.states()).legal_mask()[record.targets.turns]
        assert record.targets.policies.sum(axis=1, where=legal) == pytest.approx(1, abs=0.01)
