"""The agents `policy` and `puct`: their limits, and the shipped network."""

from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from helpers import WorkClock, as_network, diagram, play, uniform_evaluator

from go_rl import load_agent, load_game
from go_rl.agents import neural
from go_rl.agents.networks import SHIPPED_SMALL
from go_rl.agents.neural import PuctAgent
from go_rl.common.errors import InputError
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.records.sgf import read_sgf

GO = load_game()
# Black's stone in the top right corner is dead, and White wins by 16.5 once it is captured.
DEAD_STONE = "...XO.O.X " + "...XO.O.. " * 8


def test_analyses_search_only_when_asked_and_do_not_disturb_each_other(monkeypatch, rng):
    evaluator = WorkClock(monkeypatch).charging(uniform_evaluator(GO), seconds=0.005)
    agent = PuctAgent(GO, as_network(evaluator, GO), 1, rng)
    one, other = (agent.analyse(play(moves), visits=5000) for moves in ("E5", "C3 D4"))
    snapshots = [next(each) for _ in range(4) for each in (one, other)]
    for own, taken in ((snapshots[::2], 40), (snapshots[1::2], 20)):
        visits = [each.visits for each in own]
        assert visits == sorted(set(visits)) and visits[-1] < 200
        assert taken not in [each.action for each in own[-1].candidates]
    assert list(agent.analyse(play("E5"), time_limit=0.5, visits=5000))[-1].visits < 500


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ("", 400, 400),
        (":seconds=1", 900, 1000),
        (":seconds=1,visits=50", 50, 50),
        (":seconds=0.2,visits=999", 100, 199),
    ],
)
def test_visits_and_seconds_stop_at_whichever_comes_first(options, least, most, monkeypatch):
    evaluator = WorkClock(monkeypatch).charging(uniform_evaluator(GO), seconds=0.001)
    monkeypatch.setattr(neural, "load_network", lambda *_: as_network(evaluator, GO))
    assert least <= list(load_agent(f"puct{options}", GO, seed=0).analyse(play("E5")))[-1].visits <= most


def test_the_shipped_network_sees_a_dead_stone_from_either_side():
    agent = load_agent("policy", load_game())
    for player, sign in ((0, 1), (1, -1)):
        analysis = next(agent.analyse(diagram(DEAD_STONE, player, komi=7.5)))
        black = analysis.ownership * sign
        assert black[8, 8] < 0 < black[8, 0]
        assert analysis.lead * sign == pytest.approx(-16.5, abs=5)
        ElementTree.fromstring(analysis._repr_svg_())


def test_the_shipped_networks_name_their_game():
    with pytest.raises(ValueError, match="shipped networks were made for go, not for tictactoe"):
        load_agent("puct", load_game("tictactoe"))


@pytest.mark.parametrize("size", range(2, 20))
def test_every_board_has_a_network(size, capsys):
    state = play("A1", f"go:size={size}")
    for name in ("policy", "puct", "best"):
        *_, analysis = load_agent(name, state.game).analyse(state, visits=2)
        assert analysis.ownership.shape == (size, size)
        assert analysis.candidates[0].action in state.legal_actions()
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("size", [13, 19])
def test_on_a_large_board_the_network_opens_in_a_corner_and_knows_who_leads(size):
    game = load_game(f"go:size={size}")
    agent = load_agent("policy", game)
    assert {min(line, size - 1 - line) for line in divmod(agent.get_move(game.initial_state()), size)} <= {2, 3}
    row = "..XO" + ("..O" * size)[: size - 4]  # Black has three columns, and White the rest.
    analysis = next(agent.analyse(diagram(f"{row} " * size, komi=7.5)))
    assert analysis.win_rate < 0.1
    assert analysis.ownership[:, 4:].mean() < -0.5 < 0 < analysis.ownership[:, :2].mean()


@pytest.mark.parametrize("name", ["puct", "best"])
def test_the_constants_of_the_search_are_options(name):
    def moves_tried(options):
        *_, last = load_agent(f"{name}:{options}", GO, seed=0).analyse(play("E5"), visits=30)
        return sum(each.visits > 0 for each in last.candidates)

    assert moves_tried("exploration=0,first_play_reduction=2") == 1
    assert moves_tried("exploration=100,policy_temperature=10") > 25


def test_the_shipped_network_values_the_first_move_at_about_twice_the_komi():
    """A fair komi is about 7, so giving up the first move costs about 14 points."""
    agent = load_agent("policy", GO)
    leads = [next(agent.analyse(GO.give_turn(GO.initial_state(), player))).lead for player in (0, 1)]
    assert sum(leads) == pytest.approx(14, abs=4)


def test_float32_gives_the_exact_value_and_int8_a_rounded_one():
    game = load_game("go:size=5")
    network, state = load_checkpoint(SHIPPED_SMALL, game), game.initial_state()
    exact = (network.module(torch.from_numpy(state.observe()[None]))["value"].item() + 1) / 2
    agents = (load_agent("policy", game, checkpoint=SHIPPED_SMALL, precision=each) for each in ("float32", "int8"))
    assert [abs(next(agent.analyse(state)).win_rate - exact) < 1e-5 for agent in agents] == [True, False]


@pytest.mark.parametrize("name", ["policy", "policy:precision=float32", "best:level=1", "alphabeta:heuristic=learned"])
def test_a_position_of_another_size_is_refused_with_both_sizes(name):
    with pytest.raises(InputError, match="loaded for 9x9, but the position is 13x13"):
        load_agent(name, load_game("go")).get_move(load_game("go:size=13").initial_state())


def test_the_large_network_sees_that_a_ring_without_an_eye_is_dead():
    game = load_game("go:size=19")
    rows, columns = np.indices((19, 19)).reshape(2, -1) - 9
    distances = np.maximum(abs(rows), abs(columns))
    white = ((distances <= 2) & ~((abs(rows) == 1) & (columns == 0))) | (distances == 5)
    ring = np.isin(distances, (3, 4)) & ~((columns == 4) & (rows % 3 == 1))
    state = game.position(black=np.flatnonzero(ring).tolist(), white=np.flatnonzero(white).tolist())
    *_, analysis = load_agent("puct", game).analyse(state, visits=0)
    assert analysis.ownership.ravel()[ring].mean() < -0.5


def test_a_ring_with_only_false_eyes_loses_the_game_although_it_surrounds_a_living_group():
    (state,) = read_sgf(
        b"(;SZ[19]KM[7.5]PL[B]AB[ja][aj][sj][js][bb:rb][br:rr][bc:bq][rc:rq]"
        b"[ff][hf:if][kf:nf][fg:ng][fh:gh][gi][fj:gm][mh:ni][mj][mk:nl][hm:mm][fn:in][kn:nn]"
        b"AW[cc:qc][cq:qq][cd:cp][qd:qp][jd][dj][pj][jp][ee:oe][eo:oo][ef:en][of:on][hh:li][hj][jj][lj][hk:ll])"
    ).states()
    *_, analysis = load_agent("puct", state.game).analyse(state, visits=400)
    assert analysis.win_rate < 0.05 and analysis.lead == pytest.approx(-96.5, abs=20)
