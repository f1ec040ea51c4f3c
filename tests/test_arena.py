import json
import shlex
import sys

import pytest
from helpers import play

from go_rl import load_agent, load_game
from go_rl.agents import open_agent
from go_rl.agents.base import Clock
from go_rl.arena.match import summary
from go_rl.arena.referee import play_game
from go_rl.arena.statistics import Tally
from go_rl.common.errors import InputError
from go_rl.records.sources import read_games

NAMES = ("first", "second")
OUR_ENGINE = f"gtp:{shlex.quote(sys.executable)} -m go_rl gtp greedy"


class Always:
    def __init__(self, action):
        self.action = action

    def get_move(self, state, time_limit=None):
        return self.action


def scripted_engine(on_genmove):
    answer = f"print('=', {on_genmove} if 'genmove' in line else '', '\\n', flush=True)"
    code = f"import sys, time\nfor line in sys.stdin: {answer}"
    return "gtp:" + shlex.join([sys.executable, "-c", code])


def test_two_agents_that_always_pass_share_the_games_and_white_wins_them_all():
    result = summary([play_game([Always(81)] * 2, NAMES, play("")) for _ in range(20)])
    assert (result["wins"], result["losses"], result["distinct_games"]) == (10, 10, 1)
    assert (result["as_white"]["wins"], result["as_black"]["losses"]) == (10, 10)


def test_a_draw_is_half_a_point_each():
    result = summary([play_game([Always(81)] * 2, NAMES, play("", "go:komi=0"))])
    assert (result["draws"], Tally(0, 1, 0).share) == (1, 0.5)


def test_the_interval_is_wilsons():
    assert Tally(80, 0, 20).interval == pytest.approx((0.7112, 0.8666), abs=1e-4)


def test_an_illegal_move_loses_with_its_reason():
    record = play_game([Always(40), Always(40)], NAMES, play(""))
    assert record.result[:2] == (0, "forfeit")
    assert record.comment == "second forfeits: E5 is illegal: the point is occupied"


@pytest.mark.parametrize(
    ("on_genmove", "ending", "clock"),
    [
        ("'resign'", "resignation", None),
        ("sys.exit()", "forfeit", None),
        ("'Z99'", "forfeit", None),
        ("time.sleep(60)", "time", Clock(0.2, 0)),
    ],
)
def test_an_outside_engine_that_fails_loses(on_genmove, ending, clock):
    with open_agent(scripted_engine(on_genmove), load_game()) as engine:
        assert play_game([engine, Always(81)], NAMES, play(""), clock).result[:2] == (1, ending)


def test_deterministic_agents_get_paired_and_distinct_openings(go_rl, checkpoint, tmp_path):
    agent = f"policy:checkpoint={checkpoint}"
    arguments = ["match", agent, agent, "--game", "go:size=5", "--games", 6, "--sgf", tmp_path, "--json"]
    result = json.loads(go_rl(*arguments, "--opening", "random:3")[1])
    assert (result["wins"], result["losses"], result["distinct_games"]) == (3, 3, 3)
    assert json.loads(go_rl(*arguments)[1])["distinct_games"] == 1
    assert len(list(read_games([tmp_path]))) == 12  # The second match kept the games of the first.


def test_parallel_games_equal_serial_ones_in_order(go_rl, tmp_path):
    for jobs in (1, 2):
        go_rl(
            "match",
            "greedy",
            "random",
            "--game",
            "go:size=5",
            "--games",
            4,
            "--jobs",
            jobs,
            "--sgf",
            tmp_path / str(jobs),
        )
    serial, parallel = ([path.read_text() for path in sorted((tmp_path / jobs).iterdir())] for jobs in "12")
    assert serial == parallel
    assert ["PB[greedy]" in game for game in serial] == [True, False, True, False]


@pytest.mark.parametrize("engine", [OUR_ENGINE, "gnugo:level=1"])
def test_a_match_against_an_engine_ends_on_the_board(go_rl, engine):
    code, output, errors = go_rl(
        "match", "random", engine, "--game", "go:size=7", "--games", 2, "--opening", "random:2", "--json"
    )
    if "GNU Go is not installed" in errors:
        pytest.skip("GNU Go is not installed")
    assert (code, json.loads(output)["games"], json.loads(output)["forfeits"]) == (0, 2, 0)


def test_greedy_captures_and_alphabeta_sees_the_answer():
    game = load_game("go:size=5")
    assert load_agent("greedy", game).get_move(play("A2 A1", "go:size=5")) == game.action("B1")
    in_atari = play("C3 C2 A5 B3 A4 D3", "go:size=5")
    assert load_agent("alphabeta:depth=2", game).get_move(in_atari) == game.action("C4")


@pytest.mark.parametrize("name", ["random", "greedy", "alphabeta:depth=30", "policy", "puct:visits=20000"])
def test_with_no_time_an_agent_still_moves_but_not_after_the_end(name):
    agent = load_agent(name, load_game())
    assert agent.get_move(play("E5"), time_limit=0) in play("E5").legal_actions()
    with pytest.raises(InputError, match="over"):
        agent.get_move(play("pass pass"))


def test_the_shipped_network_captures_a_dead_stone_before_it_passes():
    state = play(" ".join(f"D{row} E{row}" for row in range(1, 10)) + " J1 pass")
    state = state.game.give_turn(state.play(81), 1)
    record = play_game([Always(81), load_agent("puct:visits=50", state.game, seed=0)], NAMES, state)
    assert record.result[:2] == (1, "count")
