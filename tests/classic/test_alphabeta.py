"""Minimax and alpha-beta: equal values, the work saved, and traces."""

import itertools

import numpy as np
import pytest
from helpers import can_lose, classic_search, graph_game, play

from go_rl import load_agent, load_game

SWITCHES = [
    f"ordering={ordering},table={table},symmetry={symmetry}"
    for ordering, table, symmetry in itertools.product(["true", "false"], repeat=3)
]
TEXTBOOK = "ordering=false,table=false,shuffle=false"
TREE = 'A = ["B", "C", "D"]\nB = [3, 12, 8]\nC = [2, 4, 6]\nD = [14, 5, 2]'


def leaf_value(state):
    sign = 1 - 2 * state.to_play
    if state.is_terminal:
        return sign * (state.score if state.game.kind == "graph" else np.sign(state.score))
    return sign * state.board.sum() / (state.board.size + 1)


def plain_minimax(state, depth):
    if state.is_terminal or depth == 0:
        return leaf_value(state)
    return max(-plain_minimax(state.play(action), depth - 1) for action in state.legal_actions())


def assert_all_agree(state, depth):
    """On the value, and each best line must lead to it."""
    expected = classic_search(f"minimax:depth={depth}", state).value
    names = [f"alphabeta:{switches}," for switches in SWITCHES] + ["minimax:", "deepening:seconds=1000,"]
    for name in names:
        value, line, _, _ = classic_search(f"{name}depth={depth}", state)
        end = state
        for action in line:
            end = end.play(action)
        assert value == expected == (-1) ** len(line) * leaf_value(end), name
    return expected


def test_alphabeta_equals_minimax_on_random_graphs(tmp_path, rng):
    for _ in range(15):
        lines = [f"n{node} = {rng.integers(-4, 5) / 2}" for node in range(12, 20)]
        for node in reversed(range(12)):
            lines.insert(0, f"n{node} = {[f'n{child}' for child in rng.integers(node + 1, node + 9, size=3)]}")
        state = graph_game("\n".join(lines), tmp_path).initial_state()
        assert assert_all_agree(state, "end") == plain_minimax(state, 99)
        assert_all_agree(state, 3)


@pytest.mark.parametrize(
    ("name", "depth"), [("go:size=3,komi=0.5", 3), ("go:size=2,komi=0.5,suicide=true", 6), ("tictactoe", 4)]
)
def test_alphabeta_equals_minimax_along_a_game(name, depth, rng):
    state = load_game(name).initial_state()
    while not state.is_terminal and len(state.moves) < 8:
        assert_all_agree(state, depth)
        assert classic_search("minimax:depth=2", state).value == plain_minimax(state, 2)
        state = state.play(rng.choice(state.legal_actions()))


@pytest.mark.parametrize(
    ("moves", "rules", "depth"),
    [("A1 A2 B1", "komi=1.5,suicide=true", 8), ("A2 pass B2 B1 A1 B1 A2 B2", "komi=-1.5", 11)],
)
def test_the_table_is_right_where_one_blind_to_superko_is_wrong(moves, rules, depth, monkeypatch):
    state = play(moves, f"go:size=2,{rules}")
    expected = assert_all_agree(state, depth)
    monkeypatch.setattr(type(state.as_batch()), "history_key", lambda batch, row: None)
    assert classic_search(f"alphabeta:depth={depth},shuffle=false", state).value != expected


def test_minimax_visits_all_of_tictactoe():
    result = classic_search("minimax", play("", "tictactoe"))
    assert (result.value, result.nodes, result.depth) == (0, 549_946, 9)


@pytest.mark.parametrize(
    ("enhancement", "moves"), [("ordering", "B1 A1 C2"), ("table", "B1 A1 C2"), ("symmetry", "B2")]
)
def test_each_enhancement_saves_work(enhancement, moves):
    state, name = play(moves, "go:size=3"), "alphabeta:depth=5,shuffle=false"
    assert classic_search(name, state).nodes < classic_search(f"{name},{enhancement}=false", state).nodes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["minimax", "alphabeta"])
@pytest.mark.parametrize("player", [0, 1])
def test_searching_to_the_end_never_loses_at_tictactoe(name, player):
    game = load_game("tictactoe")
    assert not can_lose(load_agent(name, game, seed=0), game.initial_state(), player)


def test_the_trace_of_a_textbook_tree(tmp_path):
    state = graph_game(TREE, tmp_path).initial_state()
    assert classic_search("minimax", state) == (3, (0, 0), 13, 2)
    assert classic_search(f"alphabeta:{TEXTBOOK}", state) == (3, (0, 0), 11, 2)
    steps = list(load_agent(f"alphabeta:{TEXTBOOK}", state.game).trace(state))
    assert [step.value for step in steps if step.event == "leaf"] == [3, 12, 8, 2, 14, 5, 2]
    assert [(step.line, step.value, step.beta) for step in steps if step.event == "cutoff"] == [
        ((1,), -2, -3),
        ((2,), -2, -3),
    ]
    assert steps[-1][:3] == ("finished", (0, 0), 3)


@pytest.mark.parametrize("name", ["greedy", "minimax:depth=3", "alphabeta:depth=4"])
def test_a_trace_is_the_search_itself(name):
    state = play("B2", "go:size=3")
    result, steps = classic_search(name, state), list(load_agent(name, state.game, seed=0).trace(state))
    assert (steps[-1].value, steps[-1].line) == result[:2]
    assert sum(step.event in ("enter", "leaf") for step in steps) == result.nodes
    endless = load_agent("minimax:depth=end", load_game()).trace(play(""))
    assert [step.event for step in itertools.islice(endless, 2)] == ["enter", "enter"]


@pytest.mark.parametrize("table", [True, False])
def test_a_trace_says_when_the_table_has_the_answer(table):
    state = play("A1 B2", "tictactoe")
    steps = load_agent(f"alphabeta:table={table}", state.game, seed=0).trace(state)
    assert any(step.event == "table" for step in steps) == table
