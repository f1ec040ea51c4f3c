"""The batched search as a whole, under both root rules."""

import dataclasses

import numpy as np
import pytest
from helpers import WALLS, as_network, play, uniform_evaluator

from go_rl import load_game
from go_rl.agents.neural import PuctAgent
from go_rl.games.go.planes import LAST_MOVES
from go_rl.search.analysis import analysis_of
from go_rl.search.config import TUNED, SearchConfig
from go_rl.search.evaluator import Evaluation
from go_rl.search.mcts import BatchedSearch
from go_rl.search.single_tree import SingleTreeSearch

FIRST = np.zeros(1, np.int64)
RULES = ["puct", "gumbel"]


def searched(state, rng, **settings):
    search = BatchedSearch(state.game, 1, SearchConfig(**settings), rng)
    return search, search.search(state.as_batch(), uniform_evaluator(state.game))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("moves", "best", "winning"),
    [("A1 A2 B1 B2", "C1", True), ("A1 A2 B1 B2 A3", "C2", True), ("A1 B2 B1", "C1", False)],
)
def test_either_player_takes_a_win_and_blocks_a_loss(rule, moves, best, winning, rng):
    state = play(moves, "tictactoe")
    _, (actions, policies, values, _) = searched(state, rng, rule=rule, simulations=300, candidates=9)
    assert actions[0] == policies[0].argmax() == state.game.action(best)
    assert (values[0] == 1) == winning


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("simulations", [1, 2, 7])
@pytest.mark.parametrize(("moves", "game"), [("", "go"), ("A1 pass B2", "go:size=2")])
def test_targets_are_finite_and_sum_to_one(rule, simulations, moves, game, rng):
    state = play(moves, game)
    _, (actions, policies, values, _) = searched(state, rng, rule=rule, simulations=simulations)
    assert actions[0] in state.legal_actions()
    assert policies[0, state.legal_actions()].sum() == pytest.approx(1)
    assert policies.sum() == pytest.approx(1)
    assert abs(values[0]) <= 1


def test_root_noise_favours_some_of_the_equal_moves_only_when_asked(rng):
    settings = {"rule": "puct", "simulations": 162, "first_play_reduction": 0}
    _, (_, (quiet,), *_) = searched(play(""), rng, noise_share=0.0, **settings)
    _, (_, (noisy,), *_) = searched(play(""), rng, noise_share=0.25, **settings)
    assert quiet[:81] == pytest.approx(1 / 81)
    assert noisy.max() > 2 / 81


@pytest.mark.parametrize("moves", ["", "E5"])
def test_virtual_loss_spreads_leaves_and_then_vanishes(moves, rng):
    state = play(moves)
    search = BatchedSearch(state.game, 1, TUNED.search_config(50), rng)
    search.restart(FIRST, state.as_batch(), 50)
    assert [search.step(uniform_evaluator(state.game), leaves_each=8) for _ in range(2)] == [1, 8]
    assert (search.forest.children[0] >= 0).sum() == 8
    assert not search.forest.in_flight.any()
    assert not search.forest.totals.any()


@pytest.mark.parametrize("known", [6, 7, 8])
def test_search_knows_superko_from_the_game_and_from_its_own_moves(known, rng):
    moves = "A2 B2 pass C2 B1 D1 C1 A1".split()  # noqa: SIM905
    game = load_game()

    def follows_the_line(planes):
        """Answers each move of the line with the next, and its end with the forbidden B1, or else with E5."""
        evaluation = uniform_evaluator(game)(planes)
        last_moves = planes[:, LAST_MOVES].reshape(-1, 81) > 0
        for last, answer, logit in (("D1", "C1", 20), ("C1", "A1", 20), ("A1", "B1", 20), ("A1", "E5", 10)):
            evaluation.logits[last_moves[:, game.action(last)], game.action(answer)] = logit
        return evaluation

    search = SingleTreeSearch(play(" ".join(moves[:known])), 20, rng)
    while not search.finished:
        search.step(follows_the_line)
    line, expected = analysis_of(search, np.zeros((9, 9))).candidates[0].line, [*moves[known:], "E5"]
    assert [game.vertex(action) for action in line[: len(expected)]] == expected


@pytest.mark.parametrize("visits", [20, 100, 200, 400])
def test_search_passes_only_when_that_wins(visits, rng):
    game = load_game()

    def eager_to_pass(planes):
        evaluation = uniform_evaluator(game)(planes)
        evaluation.logits[:, 81] = 5
        return evaluation

    agent = PuctAgent(game, as_network(eager_to_pass, game), visits, rng)
    assert agent.get_move(play(WALLS + " pass")) == 81
    assert agent.get_move(play(WALLS + " J1 J9 pass")) != 81


def test_search_ends_a_game_that_it_knows_to_be_lost(rng):
    state = play("E5 A1 pass", "go:komi=-7.5")

    def white_is_lost(planes):
        evaluation = uniform_evaluator(state.game)(planes)
        white = planes[:, -1, 0, 0] < 0  # The last plane is the mover's komi.
        evaluation.logits[:, 81] = 5
        evaluation.values[:] = np.where(white, -1, 1)
        return evaluation

    assert PuctAgent(state.game, as_network(white_is_lost, state.game), 200, rng).get_move(state) == 81


def test_a_finished_game_is_sure_whatever_the_network_doubts(rng):
    def doubting(planes):
        return Evaluation(np.zeros((len(planes), 5), np.float32), *np.zeros((2, len(planes))), np.full(len(planes), 2))

    state = play("A1 pass", "go:size=2")
    search = BatchedSearch(state.game, 1, dataclasses.replace(TUNED.search_config(20), reads_passes=False), rng)
    search.search(state.as_batch(), doubting)
    finished, confidences = (
        each[: search.forest.sizes[0]] for each in (search.forest.terminal, search.forest.confidences)
    )
    assert set(confidences[finished]) == {1}
    assert confidences[~finished] == pytest.approx(np.exp(-2 * TUNED.doubt_weighting))
