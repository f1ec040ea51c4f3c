"""The levels of `best`. docs/benchmarks.md has the long matches that measure their steps."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import WALLS, as_network, diagram, play, uniform_evaluator

from go_rl import load_agent, load_game
from go_rl.agents import neural
from go_rl.agents.levels import LEVELS, MixedAgent

GO = load_game()
# Black wins by 1.5 once B8 is captured. The board is full enough for a first pass to be considered.
DEAD_STONE = "...XXOO.. .O.XXOO.. ...XXOO.. " + "XXXXXOOOO ..XXXOO.. ..XXXOO.. " * 2


def level(number, game=GO, seed=0):
    return load_agent(f"best:level={number},threads=1", game, seed)


@pytest.mark.parametrize(("weaker", "stronger"), [("random", "best:level=1"), ("best:level=1", "best:level=4")])
def test_a_level_beats_a_much_lower_one_with_either_colour(weaker, stronger):
    agents = [load_agent(name, GO, seed=0) for name in (stronger, weaker)]
    for colour in (0, 1):
        state = GO.initial_state()
        while not state.is_terminal and len(state.moves) < 300:
            state = state.play(agents[state.to_play != colour].get_move(state))
        assert state.winner == colour


def test_the_weakest_level_varies_its_moves_but_neither_passes_early_nor_opens_on_the_edge():
    agent, state = level(1), play("E5 C4")
    moves = {agent.get_move(state) for _ in range(60)}
    assert len(moves) > 10
    assert all(move != GO.pass_action and not {0, 8} & {*divmod(move, 9)} for move in moves)


@pytest.mark.parametrize("number", [1, 7])
def test_a_level_passes_when_that_wins_and_ends_a_settled_game(number):
    assert level(number).get_move(play("E5 pass")) == GO.pass_action
    settled = play(WALLS + " pass", "go:rules=chinese")
    assert level(number, settled.game).get_move(settled) == GO.pass_action


@pytest.mark.parametrize(("number", "visits"), [(1, 0), (7, 12), (8, 64)])
def test_a_level_is_bounded_by_visits_and_analyses_the_move_that_it_plays(number, visits):
    """Of two agents with one seed, one analyses and the other plays. Level 1 seldom plays its policy's first choice."""
    state = play("E5 C4")
    for seed in range(4):
        *_, analysis = level(number, seed=seed).analyse(state)
        assert (analysis.visits, analysis.candidates[0].action) == (visits, level(number, seed=seed).get_move(state))


def test_a_seed_repeats_a_level():
    state = play("E5")
    first, second = ([agent.get_move(state) for _ in range(5)] for agent in (level(2), level(2)))
    assert first == second


def test_without_a_network_the_level_is_the_share_of_searched_moves(rng):
    weak, strong = (SimpleNamespace(get_move=lambda *_, move=move: move) for move in (0, 1))
    shares = [np.mean([MixedAgent(weak, strong, number, rng).get_move(None) for _ in range(500)]) for number in LEVELS]
    assert shares == pytest.approx(np.linspace(0, 1, 10), abs=0.07)
    state = play("B2", "tictactoe")
    assert level(1, state.game).get_move(state) in state.legal_actions()


@pytest.mark.parametrize("number", [0, 11])
def test_there_are_ten_levels(number):
    with pytest.raises(ValueError, match="level"):
        level(number)


@pytest.mark.parametrize("name", ["policy", "puct:visits=1", "best:level=1", "best:level=6"])
@pytest.mark.parametrize("first", [0, 1])
def test_an_agent_that_likes_to_pass_first_captures_the_dead_stones_that_decide_the_game(name, first, monkeypatch):
    def likes_to_pass(planes):
        evaluation = uniform_evaluator(GO)(planes)
        evaluation.logits[:, GO.pass_action] = 20
        return evaluation

    monkeypatch.setattr(neural, "load_network", lambda *_: as_network(likes_to_pass, GO))
    # White's stone makes Black's territory neutral. White only passes, before Black can or in answer.
    agent, state = load_agent(name, GO, seed=0), diagram(DEAD_STONE, first, komi=7.5)
    assert state.score < 0
    while not state.is_terminal:
        state = state.play(GO.pass_action if state.to_play else agent.get_move(state))
    assert state.winner == 0
    for komi in (-10.5, 9.5):  # No capture would change the winner.
        assert agent.get_move(diagram(DEAD_STONE, komi=komi)) == GO.pass_action
