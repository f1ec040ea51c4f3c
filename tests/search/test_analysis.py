"""What a search reports."""

import numpy as np
import pytest
from helpers import as_network, diagram, play, uniform_evaluator

from go_rl import load_game
from go_rl.agents.neural import PuctAgent
from go_rl.search.analysis import analysis_of
from go_rl.search.config import PlayingConstants
from go_rl.search.forest import VALUE
from go_rl.search.single_tree import SingleTreeSearch


def uniform_agent(game, visits):
    return PuctAgent(game, as_network(uniform_evaluator(game), game), visits, np.random.default_rng(0))


def test_the_last_snapshot_is_the_search_of_get_move():
    state = play("A1 B1 A2 B2", "tictactoe")
    first, *_, last = uniform_agent(state.game, 300).analyse(state)
    assert (first.visits, last.visits, sum(each.visits for each in last.candidates)) == (0, 300, 300)
    assert [each.prior for each in first.candidates] == pytest.approx([0.2] * 5)
    best = last.candidates[0]
    assert best.line == (uniform_agent(state.game, 300).get_move(state),) == (state.game.action("A3"),)
    assert last.win_rate == best.win_rate == 1


def test_the_principal_variation_is_the_forced_one():
    state = play("A1 B2 A2", "tictactoe")
    *_, analysis = uniform_agent(state.game, 1000).analyse(state)
    assert [state.game.vertex(action) for action in analysis.candidates[0].line[:3]] == ["A3", "C1", "B1"]
    assert analysis.win_rate == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("player", [0, 1])
def test_everything_is_for_the_player_to_move(player):
    """The other player has passed, and passing too wins by 24.5."""
    mark = "XO"[player]
    state = diagram(f"..... ..... ..{mark}.. ..... .....", to_play=1 - player, komi=0.5 - player).play(25)
    *_, analysis = uniform_agent(state.game, 200).analyse(state)
    assert (analysis.candidates[0].line, analysis.win_rate) == ((25,), 1)
    assert analysis.lead == pytest.approx(24.5)
    assert analysis.ownership is None  # This network has no head for it.


@pytest.mark.parametrize("margin_weight", [0, 0.2])
def test_the_search_backs_up_the_lead_in_points(margin_weight):
    """The network says that Black leads by 200 everywhere, far beyond where the utility levels off."""
    game = load_game()

    def evaluate(planes):
        return uniform_evaluator(game)(planes)._replace(leads=-200.0 * np.sign(planes[:, -1, 0, 0]))

    constants = PlayingConstants(margin_weight=margin_weight)
    agent = PuctAgent(game, as_network(evaluate, game), 300, np.random.default_rng(0), constants=constants)
    *_, analysis = agent.analyse(play("E5"))
    assert analysis.lead == pytest.approx(-200)


def test_an_analysis_without_visits_is_the_networks_own():
    game = load_game("go:size=5")
    logits = np.linspace(0, 3, 26, dtype=np.float32)

    def evaluate(planes):
        return uniform_evaluator(game)(planes)._replace(
            logits=logits[None], values=np.array([0.5]), leads=np.array([-4.0])
        )

    (analysis,) = PuctAgent(game, as_network(evaluate, game), 0, np.random.default_rng(0)).analyse(game.initial_state())
    expected = np.exp(logits[24::-1]) / np.exp(logits[:25]).sum()
    assert [each.prior for each in analysis.candidates] == pytest.approx(expected, rel=1e-4)
    assert (analysis.win_rate, analysis.lead) == pytest.approx((0.75, -4), rel=1e-4)


@pytest.mark.parametrize("value", [-1, 1])
def test_rounding_never_takes_a_value_past_a_certain_result(value):
    """Otherwise, an agent that resigns below a win rate of 0 would resign."""
    game = load_game("go:size=5")
    search = SingleTreeSearch(game.initial_state(), 20, np.random.default_rng(0))
    while not search.finished:
        search.step(uniform_evaluator(game))
    search.forest.totals[1:, VALUE] = -value * (1 + 1e-15) * search.forest.visits[1:]
    analysis = analysis_of(search, np.zeros((5, 5)))
    assert search.best_move()[1] == value
    assert {each.win_rate for each in analysis.candidates if each.visits} == {analysis.win_rate} == {(value + 1) / 2}
