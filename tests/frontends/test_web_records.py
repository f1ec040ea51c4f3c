"""The server keeps all of a user's file, and makes a lost game again from the page's snapshot."""

import pytest
from sgfmill import sgf
from web_helpers import TREE_SGF, Tab, web_app

from go_rl.agents.review import review_moves
from go_rl.records.sgf import read_sgf

B3, D2, E3 = 11, 8, 14


@pytest.fixture
def app():
    with web_app(["random"]) as app:
        yield app


def continued(tab, at, **form):
    return tab.open(tab.post("continue", **{"at": at, "second": "human", "keep_later_moves": True, **form}))


def test_forks_are_listed_and_followed(app):
    tab = Tab(app, sgf=TREE_SGF)
    assert (tab.get().json["forks"], tab.get().json["leavesMainLine"], tab.file["result"]["lead"]) == ([2], None, -1.5)
    main, other = tab.get("/positions/2").json["variations"]
    assert [(way["action"], way["isMainLine"]) for way in (main, other)] == [(D2, True), (B3, False)]
    line = tab.open(tab.post("line", choices=other["choices"]))
    assert (line["actions"][2], line["leavesMainLine"], line["result"]) == (B3, 2, None)
    for choices in ("2 7", "x", "-1 -1"):
        assert tab.post("line", choices=choices).status_code == 400
    assert tab.get("/game.sgf").data == TREE_SGF


def test_playing_on_adds_a_variation_and_nothing_else_changes(app):
    tab = Tab(app, sgf=TREE_SGF)
    assert [player["name"] for player in continued(tab, 3, first="random")["players"]] == ["random", "李"]
    tab.play("A1")
    tab.post("resign")
    saved = tab.get("/game.sgf").data
    added = b"\n(;W[bd]C[end])\n(;W[ae]C[Played on from move 3. Black: random. Result: B+R.])"
    assert saved == TREE_SGF.replace(b";W[bd]C[end]", added)
    assert sgf.Sgf_game.from_bytes(saved).get_player_name("b") == "Zoë"
    for _ in range(2):
        tab.post("undo")
    assert tab.get("/game.sgf").data == TREE_SGF


@pytest.mark.parametrize(
    ("moves", "at", "added"), [(b";B[cc];B[dd];W[bb]", 1, b"(;B[ae])"), (b";B[cc];W[];B[];W[bb]", 3, b"(;W[ae])")]
)
def test_playing_on_keeps_the_records_turn_even_after_an_undo(app, moves, at, added):
    tab = Tab(app, sgf=b"(;SZ[5]%b)" % moves)
    continued(tab, at)
    for _ in range(2):
        tab.play("A1")
        assert added in tab.get("/game.sgf").data
        tab.post("undo")


@pytest.mark.parametrize("recorded", ["RE[Void]", "RE[294수 흑0.5집승]", ""])
def test_moves_after_the_end_leave_the_main_line_and_its_result(app, recorded):
    root = f"(;CA[UTF-8]SZ[5]{recorded};B[cc]"
    tab = Tab(app, sgf=f"{root};W[bb])".encode())
    assert tab.file["resultText"] == recorded[3:-1]
    continued(tab, 2)
    assert tab.play("A1")["leavesMainLine"] == 1
    tab.post("resign")
    added = "(;W[bb];B[ae]C[Played on from move 2. Result: B+R.])"
    assert tab.get("/game.sgf").text == f"{root}\n(;W[bb])\n{added})\n"


def test_playing_from_an_earlier_move_of_ones_own_game_keeps_the_later_ones(app):
    tab = Tab(app)
    tab.play("C3 B2 D4")
    continued(tab, 1)
    tab.play("A1")
    assert tab.get("/game.sgf").data.endswith(b";B[cc]\n(;W[bd];B[db])\n(;W[ae]))\n")


def test_a_collection_keeps_its_other_games_even_unreadable_ones(app):
    broken = b"(;SZ[9];B[aa];W\n"
    tab = Tab(app, sgf=broken + TREE_SGF + b"(;CA[UTF-8]SZ[7]PB[Last])\n")
    assert tab.file["titles"][1:] == ["Zoë against 李, W+1.5", "Last against White"]
    assert "malformed" in tab.post("line", index=0).json["error"]
    assert "no game 4" in tab.post("line", index=3).json["error"]
    tab.open(tab.post("line", index=2))
    continued(tab, 0)
    tab.play("A1")
    tab.open(tab.post("line", index=1))
    assert tab.get("/game.sgf").data == broken + TREE_SGF + b"(;CA[UTF-8]SZ[7]PB[Last]\n(;)\n(;B[ag]))\n"


def test_an_assumed_komi_is_named_and_can_be_changed_while_playing_on(app):
    tab = Tab(app, sgf=b"(;SZ[5];B[cc])")
    assert (tab.file["assumed"], tab.get().json["game"]["komi"]) == ({"komi": True, "rules": True}, 0)
    continued(tab, 1)
    assert tab.play("pass pass")["result"]["lead"] == 25
    changed = tab.open(tab.post("komi", komi=50))
    assert (changed["result"]["lead"], changed["isCounting"], tab.file["assumed"]["komi"]) == (-25, True, False)
    assert read_sgf(tab.get("/game.sgf").data).komi == 50
    assert [tab.post("komi", komi="x").status_code, Tab(app).post("komi", komi=1).status_code] == [400, 400]


def test_a_record_may_name_the_player_after_its_last_move(app):
    tab = Tab(app, sgf=b"(;SZ[5];B[cc];AW[bb]PL[B])")
    assert tab.get().json["position"]["toPlay"] == 0
    continued(tab, 1)
    assert tab.play("A1")["position"]["stones"][0] == 1


@pytest.mark.parametrize(
    ("content", "named"), [(b"\\HS\r\n\\[GAMEBLACKNAME=x\\]\r\n\\HE", ".gib"), (b"Game\n19\nPMABBQEEQ\n", ".ngf")]
)
def test_another_servers_format_is_refused_by_name(app, content, named):
    error = app.test_client().post("/api/games/sgf", data=content).json["error"]
    assert named in error and "convert it to SGF" in error


def counting(app):
    tab = Tab(app, "go:size=5,komi=0.5,rules=japanese")
    tab.play("B1 C1 B2 C2 B3 C3 B4 C4 B5 C5 E3 pass pass")
    tab.turn("toggle", action=E3)
    return tab


def playing_on_after_a_count(app):
    tab = counting(app)
    assert tab.turn("play-on").json["snapshot"]["dead"] + tab.get().json["snapshot"]["alive"] == str(E3)
    return tab


def resigned(app):
    tab = Tab(app, "go:size=7", first="random", handicap=2, seconds=600, increment=5)
    tab.play("A1")
    tab.turn("machine-move")
    tab.post("resign")
    return tab


def in_a_variation(app):
    tab = Tab(app, sgf=b"(;SZ[9])" + TREE_SGF)
    tab.open(tab.post("line", index=1))
    tab.open(tab.post("line", choices="2 1"))
    return tab


def after_an_edit(app):
    tab = Tab(app, sgf=b"(;SZ[5];B[cc];AE[cc]AW[bb];W[dd];B[aa])")
    continued(tab, 2)
    assert tab.play("C3")["position"]["stones"].count(-1) == 2
    return tab


def tictactoe(app):
    tab = Tab(app, "tictactoe:size=4,shape=diamond")
    tab.turn(action=5)
    return tab


@pytest.mark.parametrize(
    "game", [counting, playing_on_after_a_count, resigned, in_a_variation, after_an_edit, tictactoe]
)
def test_a_snapshot_gives_the_same_game(app, game):
    tab = game(app)
    before, saved = tab.get().json, tab.get("/game.sgf").data
    app.test_client().delete(tab.path)
    app.test_client().put(tab.path, json=before["snapshot"] | {"file": tab.file["content"] if tab.file else ""})
    after = tab.get().json
    for old, new in zip(before.pop("players"), after.pop("players"), strict=True):
        assert new == old | {"used": pytest.approx(old["used"], abs=0.02)}
    assert (after, tab.get("/game.sgf").data) == (before, saved)


def test_a_snapshot_is_checked_and_replaces_no_game(app):
    tab, client = Tab(app), app.test_client()
    empty = tab.get().json["snapshot"]
    tab.play("C3")
    assert (client.put(tab.path, json=empty).status_code, tab.moves) == (200, 1)
    client.delete(tab.path)
    bad = {"actions": ["0 0", "99", "x", "25 25 0"], "spent": ["1", "nan"], "file": ["x", "AAAA"], "game": ["chess"]}
    bad["dead"] = ["25"]
    for name, values in bad.items():
        assert [client.put(tab.path, json=empty | {name: value}).status_code for value in values] == [400] * len(values)
    client.put(tab.path, json=empty | {"second": "gnugo"})
    assert tab.get().json["players"][1]["agent"] == "random"


def test_a_request_that_is_sent_twice_acts_once(app):
    tab = Tab(app)
    tab.play("C3 B2 D4")
    assert [tab.post("undo?to=2").json["position"]["at"] for _ in range(2)] == [2, 2]
    assert [tab.post("resign").json["result"]["winner"] for _ in range(2)] == [1, 1]


def test_the_page_finds_the_mistakes_that_the_command_finds(app):
    content, found = b"(;SZ[9]KM[6.5]RU[Japanese];B[ee];W[aa];B[ia])", []
    tab = Tab(app, sgf=content)
    while len(found) < 3:
        found += tab.post("review", at=len(found)).json["reviewed"]
    expected = [(each.number, each.points_lost) for each in review_moves(read_sgf(content)) if each]
    assert [(each["move"], each["pointsLost"]) for each in found if each] == expected != []
    assert "for Go" in Tab(app, "tictactoe").post("review").json["error"]
