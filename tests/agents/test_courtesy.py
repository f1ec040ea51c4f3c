import numpy as np
import pytest
from helpers import ONE_DEAD_STONE, SEKI, SETTLED, diagram

from go_rl import load_agent, load_checkpoint
from go_rl.agents.base import Resignation
from go_rl.agents.courtesy import against_person
from go_rl.games.go.game import avoiding

PASS = 81
AGENTS = ["random", "greedy", "rave:playouts=50", "policy", "puct:visits=10", "best", "best:level=1", "best:level=7"]
ONE_DAME = SETTLED.replace("....XO...", "...XX.O..", 1).replace("..X.XO.O.", "..X.XOOO.", 1)
OPEN_BORDER = SETTLED.replace("....XO...", ".....O...", 1)
# Black's lower group has three points in a row, and lives only if Black plays B1.
UNSETTLED = """
    ....XO...
    ..X.XO.O.
    ....XO...
    XXXXXOOOO
    ....XO...
    XXXXXO.O.
    OOOOOOOOO
    XXXXO....
    ...XO..O."""


def move(name, state):
    return state.game.vertex(load_agent(name, state.game, seed=0).get_move(state))


@pytest.mark.parametrize("name", AGENTS)
def test_agents_pass_in_a_settled_game_whether_winning_or_losing(name):
    for text in (SETTLED, ONE_DEAD_STONE, SEKI):
        for player, rules in ((0, "chinese"), (1, "chinese"), (1, "japanese")):
            state = diagram(text, 1 - player, 7.5, rules)
            assert (move(name, state.play(PASS)), move(name, state)) == ("pass", "pass")


def test_a_line_of_analysis_stops_at_the_pass_that_ends_the_game():
    depths = np.ones((2, PASS + 1), np.int64)
    depths[:, PASS] = 0
    state = avoiding(diagram(SETTLED, 1, 7.5, "chinese").play(PASS), depths)
    *_, analysis = load_agent("puct", state.game, seed=0).analyse(state, visits=20)
    assert [(each.line, each.visits) for each in analysis.candidates] == [((PASS,), 20)]


@pytest.mark.parametrize("name", ["random", "best:level=1"])
def test_a_pass_that_would_lose_waits_for_the_dame_and_the_borders(name):
    assert move(name, diagram(ONE_DAME, 1, 8.5, "chinese").play(PASS)) == "F9"
    assert move(name, diagram(ONE_DAME, 1, 8.5, "japanese").play(PASS)) == "pass"
    assert move(name, diagram(OPEN_BORDER, 1, 7.5, "chinese").play(PASS)) != "pass"


@pytest.mark.parametrize("name", ["puct:visits=50", "rave:playouts=1000"])
def test_courtesy_gives_no_group_away(name):
    assert move(name, diagram(UNSETTLED, 0, -6.5, "chinese")) == "B1"


def test_a_threat_is_answered():
    state = diagram(UNSETTLED.replace("...XO..O.", ".X.XO..O."), 1, -6.5, "chinese")
    assert move("puct:visits=50", state) == "pass"
    state = diagram(UNSETTLED.replace("XXXXO....", "XXXXXO...").replace("...XO..O.", "....XO.O."), 1, -4.5, "chinese")
    assert move("puct:visits=50", state.play(state.game.action("B1"))) == "C1"


def test_a_hopeless_game_is_resigned_only_against_a_person():
    rows = ["OOOOOOOOO", "O.O.O.O.O"] * 3 + ["XXXX..OOO", ".X.X.....", "X.XX....."]
    state = diagram(" ".join(rows), rules="chinese")
    agent = load_agent("random", state.game, seed=0)
    assert agent.get_move(state) in state.legal_actions()
    with pytest.raises(Resignation):
        against_person(agent).get_move(state)
    start = state.game.initial_state(handicap=9)
    assert against_person(agent).get_move(start) in start.legal_actions()


@pytest.mark.parametrize(("rules", "win_rate", "lead"), [("chinese", 0, -1.5), ("japanese", 0, -2.5)])
def test_analysis_at_the_first_pass_takes_dead_stones_off(rules, win_rate, lead):
    analysis = load_checkpoint().evaluate(diagram(ONE_DEAD_STONE, 0, 7.5, rules).play(PASS), visits=10)
    assert (analysis.win_rate, analysis.lead) == (win_rate, lead)
