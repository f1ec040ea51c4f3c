"""The browser board's server, asked as the page asks it."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import play
from web_helpers import HELD, MARKUP, MARKUP_SGF, HeldAgent, Tab, web_app

from go_rl import load_agent
from go_rl.agents.base import Resignation
from go_rl.agents.time_manager import Clock, TimeManager
from go_rl.frontends.web import agent_pool, analysis, sessions
from go_rl.frontends.web.guards import LARGEST_FILE
from go_rl.frontends.web.open_file import OpenFile
from go_rl.frontends.web.options import DEFAULT_AGENTS
from go_rl.records.sgf import read_sgf

SCRIPTED = "python:test_web.Scripted"
PLAIN_ALPHABETA = "alphabeta:ordering=false,table=false,symmetry=false"


class Scripted:
    """Does whatever the test has put in `get_move`."""

    get_move = staticmethod(lambda state, time_limit: 0)

    def __init__(self, game):
        pass


@pytest.fixture
def app():
    with web_app(["random", HELD, SCRIPTED, "minimax", PLAIN_ALPHABETA], "go:size=5", ["Teacher.local"]) as app:
        yield app


def test_a_game_is_counted_with_its_captures(app):
    tab = Tab(app, "go:size=3,komi=0.5")
    assert tab.play("A2 A1 B1")["position"]["captures"] == [1, 0]
    assert "suicide" in tab.play("A1")["error"]
    end = tab.play("pass pass")
    assert end["result"] == {"winner": 0, "ending": "count", "lead": 8.5}
    assert end["position"]["area"] == [1] * 9
    assert "over" in tab.play("C3")["error"]
    assert read_sgf(tab.get("/game.sgf").data).result.lead == 8.5
    assert tab.get("/positions/2").json["stones"] == [-1, 0, 0, 1, 0, 0, 0, 0, 0]


def test_people_mark_dead_stones_play_on_and_accept(app):
    tab = Tab(app, "go:size=5,komi=0.5")
    end = tab.play("B1 C1 B2 C2 B3 C3 B4 C4 B5 C5 E1 D2 pass E2 pass D4 pass E4 pass pass")
    assert (end["isCounting"], end["position"]["count"]["dead"], end["result"]["lead"]) == (True, [4], -5.5)
    assert tab.turn("toggle", action=4).json["result"]["lead"] == -2.5
    assert "only a stone" in tab.turn("toggle", action=0).json["error"]
    resumed = tab.turn("play-on").json
    assert (resumed["result"], resumed["position"]["at"]) == (None, end["position"]["at"] - 2)
    assert "not being counted" in tab.turn("play-on").json["error"]
    assert tab.play("pass pass")["result"]["lead"] == -2.5  # The mark is kept.
    tab.turn("toggle", action=4)
    assert tab.turn("accept").json["isCounting"] is False
    assert "not being counted" in tab.turn("toggle", action=4).json["error"]
    saved = read_sgf(tab.get("/game.sgf").data)
    assert (saved.rules, saved.score) == ("chinese", -5.5)


WALLS = "B1 C1 B2 C2 B3 C3 B4 C4 B5 C5"


def test_a_mark_spreads_to_its_grown_chain_and_goes_with_a_captured_stone(app):
    tab = Tab(app, "go:size=5,komi=0.5")
    assert tab.play(f"{WALLS} E1 D2 pass E3 pass D4 pass pass")["position"]["count"]["dead"] == [4]
    tab.turn("toggle", action=4)
    tab.turn("play-on")
    assert tab.play("D1 pass pass")["position"]["count"]["dead"] == []
    tab.turn("play-on")
    assert tab.play("E2 E1 pass pass")["position"]["count"]["dead"] == [4]


def test_a_click_marks_one_group_and_an_open_border_is_shown(app):
    tab = Tab(app, "go:size=9")
    before = tab.play("C3 G3 D4 G7 C7 pass pass")["position"]["count"]["dead"]
    after = tab.turn("toggle", action=20).json["position"]["count"]["dead"]
    assert {*before} ^ {*after} == {20, 30}
    walls = "C1 D1 C2 D2 C3 D3 C4 D4 C5 D5 C6 D6"
    closed, leaking = (Tab(app, "go:size=7").play(f"{walls} {last} D7 pass pass") for last in ("C7", "A1"))
    assert closed["position"]["count"]["open"] == []
    assert (leaking["position"]["count"]["open"][0], len(leaking["position"]["count"]["open"])) == (44, 14)


@pytest.mark.parametrize(
    ("rules", "allows_suicide", "allows_repetition"),
    [("chinese", False, False), ("japanese", False, True), ("korean", False, True), ("new-zealand", True, True)],
)
def test_a_persons_move_is_accepted_where_the_rules_allow_it(app, rules, allows_suicide, allows_repetition):
    assert rules in app.test_client().get("/api/offer").json["rules"]
    suicide, repetition = (
        Tab(app, f"go:size=9,rules={rules}").play(moves)
        for moves in ("A2 A1 B2 E5 C1 B1", "A2 B2 pass C2 B1 D1 C1 A1 B1")
    )
    assert ("error" not in suicide, "error" not in repetition) == (allows_suicide, allows_repetition)


def test_a_handicap_sets_komi_unless_it_is_given(app):
    assert [Tab(app, game, handicap=2).get().json["game"]["komi"] for game in ("go", "go:komi=7.5")] == [0.5, 7.5]


def test_an_edited_record_is_shown_up_to_its_bad_move(app):
    opened = (
        app.test_client()
        .post("/api/games/sgf", data=b"(;SZ[3];B[ac];AE[ac]AW[bc];B[cc];W[cc])", content_type="application/x-go-sgf")
        .json
    )
    last = app.test_client().get(f"/api/games/{opened['key']}/positions/2").json
    assert (last["stones"][:3], "occupied point (move 3" in last["comment"]) == ([0, -1, 1], True)


def test_a_game_that_never_ends_is_counted(app, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_MOVES", 3)
    assert Tab(app).play("A1 B2 C3")["result"]["ending"] == "count"


def test_nobody_moves_out_of_turn(app):
    tab = Tab(app, second="random")
    assert "no machine's turn" in tab.turn("machine-move").json["error"]
    tab.play("C3")
    assert "machine's turn" in tab.play("A1")["error"]
    assert tab.turn("machine-move").json["position"]["at"] == 2
    assert tab.post("move", version=1, action=25).status_code == 409  # a click made before that answer was seen
    assert tab.post("undo").json["position"]["at"] == 0


@pytest.mark.parametrize("meanwhile", ["undo", "undo and the same move", "resign", "leave"])
def test_a_stale_move_never_lands(app, meanwhile):
    tab = Tab(app, second=HELD)
    tab.play("C3")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(tab.turn, "machine-move")
        HeldAgent.wait_until_thinking()
        assert "machine's turn" in tab.play("A1")["error"]
        if meanwhile == "leave":
            app.test_client().delete(tab.path)
        else:
            tab.post(meanwhile.split()[0])
        if "same move" in meanwhile:
            tab.play("C3")
        before = tab.get().json.get("position")
        HeldAgent.moves_allowed.release()
        assert reply.result().status_code == (404 if meanwhile == "leave" else 409)
    assert tab.get().json.get("position") == before


def test_a_copy_is_another_game_and_can_start_earlier(app):
    tab = Tab(app, "go:size=7", handicap=2)
    tab.play("A1 B2")
    copy = tab.post("copy").json
    tab.play("D4")
    assert app.test_client().get(f"/api/games/{copy['key']}").json["position"] == copy["position"]
    branch = tab.post("continue", at=1, first="random", second="human").json
    assert (branch["position"], branch["players"][0]["agent"]) == (tab.get("/positions/1").json, "random")


def test_the_clock_adds_its_increment_and_runs_out(app):
    tab = Tab(app, seconds=10, increment=2)
    assert [tab.get().json["isTimed"], tab.play("A1")["isTimed"]] == [False, True]
    tab.turn(action=6, seconds=4)
    assert [player["used"] for player in tab.post("undo").json["players"]] == [-2, 0]
    assert [player["used"] for player in tab.turn(action=6, seconds=7).json["players"]] == [-2, 5]
    tab.turn(action=12, seconds=12.5)
    assert "over" in tab.play("C3")["error"]
    assert tab.get().json["result"] == {"winner": 1, "ending": "time", "lead": None}
    assert (tab.post("undo").json["error"], tab.get().json["canUndo"]) == ("a loss on time is final", False)


def test_a_machine_gets_a_bounded_time(monkeypatch):
    limits = []
    monkeypatch.setattr(Scripted, "get_move", staticmethod(lambda state, limit: limits.append(limit) or 0))
    with web_app([SCRIPTED], seconds=3) as app:
        for seconds in (0, 20):
            Tab(app, first=SCRIPTED, seconds=seconds).turn("machine-move")
    assert limits == [3, TimeManager(clock=Clock(20, 0)).budget(play("", "go:size=5"), 20).fixed]
    assert 1 < limits[1] < 2


def test_a_failing_machine_leaves_the_game_and_a_resigning_one_ends_it(app, monkeypatch):
    tab = Tab(app, second=SCRIPTED)
    tab.play("A1")
    assert "A1 is illegal" in tab.turn("machine-move").json["error"]
    monkeypatch.setattr(Scripted, "get_move", staticmethod(lambda *_: 1 / 0))
    assert "ZeroDivisionError" in tab.turn("machine-move").json["error"]
    assert tab.moves == 1

    def resign(*_):
        raise Resignation

    monkeypatch.setattr(Scripted, "get_move", staticmethod(resign))
    assert tab.turn("machine-move").json["result"] == {"winner": 0, "ending": "resignation", "lead": None}


def test_the_default_opponent_suits_the_game():
    with web_app(DEFAULT_AGENTS, seconds=0.05) as app:
        for game in ("go:size=2", "go:size=19", "tictactoe", "tictactoe:size=12,shape=diamond"):
            assert Tab(app, game, first="auto").turn("machine-move").json["position"]["at"] == 1
        refusal = app.test_client().post("/api/games", json={"game": "tictactoe", "second": "puct"})
        assert "puct cannot play this game" in refusal.json["error"] and "made for go" in refusal.json["error"]
        assert "checkpoint=" not in refusal.json["error"]
        assert app.test_client().post("/api/games/first").json["players"][1]["agent"] == "best:level=2"
        assert Tab(app, "tictactoe").post("win-rates").json["rates"] is None


def test_a_network_shows_its_thinking_from_the_right_viewpoints(checkpoint):
    name = f"puct:checkpoint={checkpoint},visits=100"
    with web_app([name]) as app:
        tab = Tab(app, "go:size=5,komi=0.5")
        tab.play("C3 pass pass")
        found, rates = tab.post("analysis", at=1).json, []
        while len(rates) < 4:
            rates += tab.post("win-rates", at=len(rates)).json["rates"]
        assert "over" in tab.post("analysis", at=3).json["error"]
    state = play("C3", "go:size=5,komi=0.5")
    own = next(load_agent(name, state.game).analyse(state)).ownership
    assert np.allclose(found["ownership"], -own.ravel(), atol=0.006) and np.abs(own).max() > 0.012
    assert sum(each["visits"] for each in found["candidates"]) == found["visits"] == 100
    assert sum(each["prior"] for each in found["candidates"]) == pytest.approx(1, abs=1e-3)
    assert rates[3] == 1


def test_the_graph_is_the_first_players(app):
    sure = SimpleNamespace(analyse=lambda *_: [SimpleNamespace(win_rate=0.75)])
    game = sessions.GameSession.from_file(OpenFile.read(b"(;SZ[5]RE[W+3.5];B[cc];W[];B[])"))
    assert [analysis.win_rates(sure, game, at)[0] for at in range(4)] == [0.75, 0.25, 0.75, 0]


def test_steps_are_told_from_the_root_and_the_machine_plays_what_they_found(app):
    for _ in range(4):  # Most of O's moves tie.
        tab = Tab(app, "tictactoe")
        tab.play("B2 A2 A1 C3 B1")
        tab.path = f"/api/games/{tab.post('continue', at=5, second=PLAIN_ALPHABETA).json['key']}"
        found = tab.post("steps", at=5).json
        assert (found["agent"], found["steps"][-1]["value"]) == (PLAIN_ALPHABETA, -1)  # X has two threats.
        assert tab.turn("machine-move").json["position"]["last"]["action"] == found["move"]
    cutoffs = [step for step in found["steps"] if step["event"] == "cutoff"]
    assert any(step["skipped"] for step in cutoffs)
    for step in cutoffs:
        assert step["value"] <= step["alpha"] if len(step["line"]) % 2 else step["value"] >= step["beta"]
        assert step["move"] not in step["skipped"] and not any(step["stones"][point] for point in step["skipped"])


def test_a_record_opens_as_it_was_played_and_is_saved_whole(app):
    client = app.test_client()
    opened = client.post("/api/games/sgf", data=MARKUP_SGF).json
    assert [player["name"] for player in opened["players"]] == [MARKUP, "李"]
    assert client.get(f"/api/games/{opened['key']}/game.sgf").data == MARKUP_SGF
    odd = client.post("/api/games/sgf", data=b"(;SZ[5]AB[aa];B[bb];B[cc];W[];B[];W[dd])").json["position"]
    assert (odd["at"], sum(odd["stones"]), odd["toPlay"]) == (5, 2, 0)
    assert client.post("/api/games/sgf", data=b"(;SZ[5]AB[aa]PL[B])").json["position"]["toPlay"] == 0


def test_a_request_names_no_program_module_or_path(app, tmp_path):
    (plugin := tmp_path / "plugin.py").write_text("open(__file__ + '.ran', 'w')")
    tab = Tab(app)
    agents = [f"python:{plugin}:Name", f"gtp:touch {plugin}.ran", f"puct:checkpoint={plugin}", "gnugo", "greedy"]
    for name in [*agents, f"minimax:heuristic=python:{plugin}:name"]:
        for reply in (app.test_client().post("/api/games", json={"second": name}), tab.post("continue", first=name)):
            assert "unknown agent" in reply.json["error"]
        assert [tab.post(verb, agent=name).status_code for verb in ("analysis", "steps")] == [400, 400]
        assert tab.post("win-rates", agent=name).json["rates"] is None
    for game in (f"python:{plugin}:Name", f"graph:file={plugin}"):
        assert "unknown game" in app.test_client().post("/api/games", json={"game": game}).json["error"]
    assert list(tmp_path.iterdir()) == [plugin]
    assert app.test_client().get("/static/../app.py").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "teacher.LOCAL:8000", "Origin": "http://teacher.local:8000"}, 200),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8001"}, 403),
        ({"Host": "localhost:8000", "Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(app, headers, status):
    client = app.test_client()
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/api/games/first", headers=headers).status_code == status


def test_bad_requests_get_a_clear_error_and_the_game_goes_on(app):
    tab, client = Tab(app), app.test_client()
    tab.play("C3")
    bodies = {b"{": "JSON", b"[]": "JSON", b"\xff": "JSON", b"[" * 7000: "JSON", b" " * 9000: "too large"}
    for body, cause in (bodies | {b'{"acton": 1}': "did you mean 'action'"}).items():
        assert cause in client.post(tab.path + "/move", data=body, content_type="application/json").json["error"]
    for body, cause in {b"junk": "no SGF", b"": "no SGF", b" " * (LARGEST_FILE + 1): "too large"}.items():
        assert cause in client.post("/api/games/sgf", data=body).json["error"]
    for game in ("go:size=99", "go:komi=nan", "tictactoe:line=4", "tictactoe:size=100000", ""):
        assert client.post("/api/games", json={"game": game}).status_code == 400
    assert "only Go" in client.post("/api/games", json={"game": "tictactoe", "handicap": 2}).json["error"]
    assert tab.get("/positions/2").status_code == 400

    rng, values = random.Random(0), [None, True, -1, 1.5, 10**30, float("inf"), "", "\ud800", [1], {"a": 1}, 12]
    verbs = {"move": ["action"], "continue": ["at", "seconds", "first"], "steps": ["at", "agent"], "win-rates": ["at"]}
    for verb, keys in verbs.items():
        for value in values:
            reply = (tab.turn if verb == "move" else tab.post)(verb, **{rng.choice(keys): value})
            assert reply.status_code == 400 or (reply.status_code == 200 and verb != "move"), (verb, value)
    assert tab.play("A1")["position"]["at"] == 2


def test_the_games_held_are_bounded(app, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_GAMES", 4)
    monkeypatch.setattr(sessions, "MOST_FILE_BYTES", 2 * len(MARKUP_SGF))
    played, forgotten, client = Tab(app), Tab(app), app.test_client()
    played.play("C3")
    keys = [client.post("/api/games/sgf", data=MARKUP_SGF).json["key"] for _ in range(3)]
    assert [client.get(f"/api/games/{key}").status_code for key in keys] == [404, 200, 200]
    assert "no longer holds" in forgotten.get().json["error"]
    assert played.moves == 1


def test_the_requests_that_wait_for_a_machine_are_bounded(monkeypatch):
    monkeypatch.setattr(agent_pool, "MOST_WAITING", 1)
    with web_app([HELD]) as app, ThreadPoolExecutor() as pool:
        first, second = Tab(app, first=HELD), Tab(app, first=HELD)
        reply = pool.submit(first.turn, "machine-move")
        HeldAgent.wait_until_thinking()
        assert second.turn("machine-move").status_code == 503
        HeldAgent.moves_allowed.release(2)
        assert reply.result().status_code == second.turn("machine-move").status_code == 200


def test_the_command_fails_with_one_line(go_rl, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        causes = {
            ("--port", taken.getsockname()[1]): "choose another --port",
            ("--port", 70_000): "choose another --port",
            ("--agent", "oracle"): "unknown agent",
            ("--agent", "human"): "people",
            ("--agent", tmp_path / "missing.pt"): "no such checkpoint",
        }
        for arguments, cause in causes.items():
            code, output, errors = go_rl("serve", *arguments)
            assert (code, output, len(errors.splitlines())) == (1, "", 1) and cause in errors
