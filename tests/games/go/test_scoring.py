import numpy as np
import pytest
from helpers import ONE_DEAD_STONE, SEKI, SETTLED, diagram, play

from go_rl import load_game
from go_rl.games.go.counting import life
from go_rl.games.go.game import count, state_for_search

# White has one eye, and so has the black group in the corner. They share A3.
SEKI_WITH_EYES = """
    .X.X.X.
    XXXXXXX
    OOOOOOX
    O.OOOOX
    OOOOOOX
    .XXXXOX
    XX.XXOX"""
# If White fills a liberty of the three stones, it dies. If it waits, Black can only give it four points.
LIVES_BY_WAITING = """
    .XXX.OX
    OOOOOOX
    XXXXXXX
    .......
    .X...X.
    .......
    ......."""
BENT_FOUR = """
    XX.OX.XO.
    XOOOX.XO.
    .OXXX.XO.
    OOX...XO.
    XXX...XO.
    ......XO.
    XXXXXXXO.
    OOOOOOOO.
    ........."""
STRAIGHT_BENT_FOUR = (
    BENT_FOUR.replace("XX.OX.XO.", "XXX.OXXO.").replace("XOOOX.XO.", ".OOOOXXO.").replace(".OXXX.XO.", "OOXXXXXO.")
)


def vertices(state, mask):
    return " ".join(map(state.game.vertex, np.flatnonzero(mask)))


@pytest.mark.parametrize(("rules", "score"), [("tromp-taylor", -31.5), ("chinese", 1.5), ("japanese", 2.5)])
def test_each_rule_set_counts_a_dead_stone(rules, score):
    state = diagram(ONE_DEAD_STONE, komi=7.5, rules=rules).play(81).play(81)
    assert (state.score, state.winner, state.as_batch().scores().tolist()) == (score, int(score < 0), [score])


def test_japanese_rules_count_prisoners():
    walls = "C1 D1 C2 D2 C3 D3 C4 D4 C5 D5"
    state = play(f"{walls} A2 A1 B1 pass pass", "go:size=5,komi=0.5,rules=japanese")
    assert count(state).sums() == [
        "Black: territory 8 + prisoners 1 = 9",
        "White: territory 5 + prisoners 0 + komi 0.5 = 5.5",
    ]
    assert count(state.game.undo(play(f"{walls} A2 A1 B1", str(state.game)))).captures == (0, 0)


@pytest.mark.parametrize(("rules", "territory"), [("chinese", "C1 B4 A7 C7 E7 G7"), ("japanese", "A7 C7 E7 G7")])
def test_eyes_in_a_seki_count_only_as_area(rules, territory):
    marked = count(state := diagram(SEKI_WITH_EYES, rules=rules))
    assert (vertices(state, marked.territory), marked.dead.any()) == (territory, False)


@pytest.mark.parametrize("text", [SEKI, LIVES_BY_WAITING])
def test_a_seki_lives_in_every_symmetry_and_for_either_colour(text):
    board = diagram(text).board
    for turns in range(4):
        judgement = life.judge(np.rot90(board, turns).ravel() * (-1) ** turns)
        assert not judgement.dead.any()
        assert judgement.unfilled.any() or text != SEKI


@pytest.mark.parametrize("size", [2, 5, 13, 19])
def test_every_size_is_judged(size):
    assert play("pass pass", f"go:size={size},rules=japanese").score == -7.5
    if size > 2:
        rows = ["X." + "X" * (size - 2), *["X" * size] * (size - 2), ".O" + "X" * (size - 2)]
        assert diagram(" ".join(rows), rules="chinese").score == size**2 - 0.5


def test_the_same_position_is_always_judged_alike():
    stones = play("E5 C3 G4 D6 C7").board.ravel()
    first = life.judge(stones)
    life._judge.cache_clear()
    assert np.array_equal(life.judge(stones).ownership, first.ownership)


def test_a_group_is_toggled_whole():
    marked = count(state := diagram(SETTLED, rules="chinese"))
    toggled = marked.toggled(state.game.action("H8"))
    assert np.array_equal(toggled.dead, marked.stones < 0)
    assert (toggled.lead, toggled.toggled(state.game.action("F1")).lead) == (80.5, marked.lead)


@pytest.mark.parametrize(("rules", "error"), [("chinese", 0), ("japanese", 0.5)])
def test_search_plays_for_area_at_a_komi_with_the_same_result(rules, error):
    state = load_game(f"go:size=7,komi=0.5,rules={rules}").initial_state(handicap=2)
    for vertex in ["F1", "G1", "G2", "E1", "F2", "E2", "F3", "E3", "F4", "E4", "F5", "pass", "F6", "E6", "F7", "E7"]:
        state = state.play(state.game.action(vertex))
    assert abs(state_for_search(state).score - state.score) == error


def test_plain_go_keeps_its_name():
    assert str(load_game()) == "go:size=9,komi=7.5,suicide=false"
    assert load_game(str(load_game("go:rules=japanese"))).rules == "japanese"


@pytest.mark.parametrize("text", [BENT_FOUR, STRAIGHT_BENT_FOUR])
@pytest.mark.parametrize(("rules", "dies"), [("japanese", True), ("korean", True), ("chinese", False)])
def test_bent_four_in_the_corner_is_dead_under_territory_rules(text, rules, dies):
    for turns in range(4):
        board = np.rot90(diagram(text).board, turns) * (-1) ** turns
        rows = " ".join("".join(".XO"[stone] for stone in row) for row in board)
        marked = count(diagram(rows, rules=rules).play(81).play(81))
        assert marked.dead.sum() == dies * ((diagram(text).board[:, :5] < 0)[5:].sum())


def test_the_bent_four_takes_its_points():
    assert diagram(BENT_FOUR, komi=6.5, rules="japanese").play(81).play(81).score == 7.5


@pytest.mark.parametrize(("size", "cost"), [(9, 0), (13, 1)])
def test_a_point_that_must_be_filled_to_connect_is_no_territory_on_a_large_board(size, cost):
    def territory(first_row):
        rows = [first_row, "...XOOO", *["...XO"] * (size - 2)]
        state = diagram(" ".join(row.ljust(size, ".") for row in rows), rules="japanese")
        return count(state.play(size**2).play(size**2)).points(0)["territory"]

    # The stone on E has a neutral point and the point on D as its liberties.
    assert territory("..X.X.O") == territory("..XXX.O") + 1 - cost


def test_after_a_pass_only_stones_inside_a_territory_come_off():
    state = diagram(ONE_DEAD_STONE.replace("....XO...", ".....O...", 1), rules="chinese")
    assert vertices(state, count(state).dead) == "B8"
    assert not count(state.play(81).play(81)).dead.any()
