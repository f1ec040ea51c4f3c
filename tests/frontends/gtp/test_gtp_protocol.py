import json
import random
import re
import subprocess
import sys

import pytest
from gtp_helpers import replies

from go_rl import load_game
from go_rl.agents.book import SHIPPED_BOOK


def test_the_required_commands_are_there():
    required = "protocol_version name version known_command list_commands quit boardsize clear_board komi play genmove"
    assert set(required.split()) <= set(replies("list_commands")[0].split())
    assert replies("protocol_version", "known_command play", "known_command fly") == ["= 2", "= true", "= false"]


def test_framing():
    lines = ["\r\n", "# a comment\n", "7\tname # who?\r\n", "8 fly\n", "9\n", "quit\n", "name\n"]
    assert replies(*lines) == ["=7 go-rl", "?8 unknown command", "?9 unknown command", "="]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("play w e5", "illegal move"),
        ("play w K1", "illegal move"),
        ("play w I1", "syntax error"),
        ("play red A1", "syntax error"),
        ("play b", "syntax error"),
        ("boardsize 20", "unacceptable size"),
        ("boardsize nine", "syntax error"),
        ("komi nan", "syntax error"),
        ("komi 1e999", "syntax error"),
        ("loadsgf missing.sgf", "cannot load file"),
        ("loadsgf .", "cannot load file"),
        ("fixed_handicap 2", "board not empty"),
        ("place_free_handicap 2", "board not empty"),
        ("set_free_handicap A1 A2", "board not empty"),
        ("time_settings -1 0 0", "syntax error"),
        ("kata-time_settings fischer 15", "syntax error"),
        ("final_status_list asleep", "syntax error"),
        ("lz-analyze 10", "unknown command"),
    ],
)
def test_a_failed_command_changes_nothing(command, error):
    _, *before, failure, board, score = replies(
        "play BLACK E5", "showboard", "final_score", command, "showboard", "final_score"
    )
    assert (failure, [board, score]) == (f"? {error}", before)


def test_komi_outlives_boardsize_and_may_change_during_a_game():
    answers = replies("komi -3.25", "boardsize 5", "final_score", "play b C3", "komi 2500", "final_score")
    assert (answers[2], answers[5]) == ("= B+3.25", "= W+2475")


def test_an_undone_position_leaves_the_history():
    assert replies("undo", "play b A2", "play w A1", "play b B1", "undo", "play b B1") == ["? cannot undo", *"====="]


def test_a_ko_ban_survives_a_change_of_komi():
    moves = [f"play {'bw'[turn % 2]} {vertex}" for turn, vertex in enumerate(["A1", "A2", "B2", "pass", "C1", "B1"])]
    assert replies(*moves, "komi 0", "play b A1")[-2:] == ["=", "? illegal move"]


def test_handicap():
    assert replies("fixed_handicap 4", "undo", "final_score", "clear_board", "fixed_handicap 10") == [
        *("= C3 G7 C7 G3", "? cannot undo", "= B+73.5"),
        *("=", "? invalid number of stones"),
    ]
    assert replies("boardsize 19", "fixed_handicap 5")[1] == "= D4 Q16 D16 Q4 K10"
    for vertices in ("A1", "A1 a1", "A1 pass", "A1 Z9"):
        assert replies(f"set_free_handicap {vertices}", "final_score") == ["? bad vertex list", "= W+7.5"]
    answers = replies("set_free_handicap A1 B1", "play w A2", "undo", "komi 0.5", "final_status_list alive")
    assert answers[-1] == "= A1 B1"


@pytest.mark.parametrize(("size", "count"), [(2, 3), (5, 2), (8, 6), (9, 4), (9, 13), (9, 80)])
def test_free_handicap_places_every_stone(size, count):
    _, placed, alive = replies(f"boardsize {size}", f"place_free_handicap {count}", "final_status_list alive")
    assert len(placed.split()) == count + 1
    assert sorted(placed.split()) == sorted(alive.split())


def test_loadsgf(tmp_path):
    path = tmp_path / "a game.sgf"
    path.write_text("(;SZ[5]KM[0.5]AB[aa];W[cc];B[ee];B[ae])")
    lines = [f"loadsgf {path}", "showboard", "undo", "showboard", f"loadsgf {path} 2", "showboard", "undo"]
    *boards, score = replies(*lines, "final_score")[1::2]
    assert [(board.count("X"), board.count("O")) for board in boards] == [(3, 1), (2, 1), (1, 1)]
    assert score == "= B+24.5"
    for broken in ("junk", "(;SZ[5];B[cc];W[cc])"):
        path.write_text(broken)
        assert replies("play b E5", f"loadsgf {path}", "final_score")[1:] == ["? cannot load file", "= B+73.5"]
    path.write_text("(;SZ[5]AW[aa])")
    assert replies("komi 2", f"loadsgf {path}", "final_score")[2] == "= W+25"  # No KM is no komi.


def test_a_loaded_game_may_have_repeated_a_position(tmp_path):
    (tmp_path / "ko.sgf").write_text("(;SZ[9];B[ai];W[ah];B[bh];W[];B[ci];W[bi];B[ai];W[ee])")
    assert replies(f"loadsgf {tmp_path / 'ko.sgf'}", "undo", "komi 1", "undo") == ["="] * 4


def test_an_agents_fault_is_one_failed_command(own):
    _, failure, score = replies("genmove b", "genmove w", "final_score", agent=f"{own}:Stubborn")
    assert failure.startswith("? ") and "A1 is illegal" in failure
    assert score == "= B+73.5"


def test_the_12x12_handicap_is_on_the_third_line():
    assert replies("boardsize 12", "fixed_handicap 2")[1] == "= C3 K10"


def test_rules_are_set_by_name_or_as_they_are_reported():
    for name, scoring, bonus in (
        ("japanese", "TERRITORY", "0"),
        ("Chinese", "AREA", "N"),
        ("tromp-taylor", "AREA", "0"),
    ):
        _, told = replies(f"kata-set-rules {name}", "kata-get-rules")
        rules = json.loads(told[2:])
        assert (rules["scoring"], rules["whiteHandicapBonus"]) == (scoring, bonus)
        assert replies("kgs-rules new_zealand", f"kata-set-rules {json.dumps(rules)}", "kata-get-rules")[2] == told
    for bad in ("stone-scoring", "[]", '{"tax":"ALL"}', '{"suicide":"yes"}', '{"ko":[]}'):
        before, failure, after = replies("kata-get-rules", f"kata-set-rules {bad}", "kata-get-rules")
        assert (failure[0], "rules" in failure, after) == ("?", True, before)


def test_loadsgf_applies_edits_and_stops_before_a_bad_move(tmp_path):
    def stones(*lines):
        return sorted(" ".join(replies(*lines, "final_status_list alive", "final_status_list dead")[-2:]).split())[2:]

    path = tmp_path / "edited.sgf"
    path.write_text("(;SZ[9];B[ee];W[cc];B[gc];W[cg];AE[cg]AW[gc]AB[gg];B[dg];W[fg])")
    assert stones(f"loadsgf {path} 3") == ["C7", "E5"]
    assert stones(f"loadsgf {path}") == ["C7", "D3", "E5", "F3", "G3", "G7"]
    assert stones(f"loadsgf {path}", "undo") == ["C7", "D3", "E5", "G3", "G7"]
    path.write_text("(;SZ[9];B[ee];W[cc];B[ee])")
    assert stones(f"loadsgf {path} 3") == ["C7", "E5"]


def test_lizzie_accepts_the_version():
    assert int(re.fullmatch(r"= \d+\.(\d+)", replies("version")[0])[1]) >= 15


def test_the_network_follows_the_board():
    *answers, move = replies("boardsize 5", "boardsize 19", "genmove b", agent="policy")
    assert answers == ["=", "="]
    assert re.fullmatch(r"= [CDQR](3|4|16|17)", move)


def test_an_agent_that_cannot_play_a_size_refuses_it_and_says_why(caplog):
    *answers, move = replies("boardsize 5", "boardsize 9", "genmove b", agent=f"best:book={SHIPPED_BOOK},level=1")
    assert answers == ["? unacceptable size", "="]
    assert load_game().action(move.removeprefix("= ")) < 81
    assert "is a book for go:size=9" in caplog.text


def test_only_gtp_reaches_standard_output(own):
    command = [sys.executable, "-m", "go_rl", "gtp", f"{own}:Noisy"]
    done = subprocess.run(command, input=b"\xff\ngenmove b\r\n", capture_output=True, check=True)
    assert done.stdout == b"? unknown command\n\n= A1\n\n"
    assert all(noise in done.stderr for noise in (b"imported", b"from C", b"from a child", b"limit"))


SESSION = """boardsize 5|clear_board|komi 6.5|play b C3|play w pass|genmove w|undo|showboard|final_score
final_status_list dead|place_free_handicap 3|set_free_handicap A1 B2|time_settings 1 2 3|time_left b 1 1
loadsgf {} 3|kgs-time_settings byoyomi 1 2 3|kata-time_settings fischer 1 2|lz-analyze b 1|kata-analyze 1 ownership true
name|lz-genmove_analyze w 1|kata-genmove_analyze minmoves 3|known_command play|list_commands|fixed_handicap 2"""


ODD_WORDS = [
    "",
    "0",
    "-1",
    "2",
    "19",
    "1e308",
    "nan",
    "9" * 5000,
    "\u0663",
    "\u00b2",
    "pass",
    "W",
    "T19",
    "#",
    "\0",
    "\u2028",
]


def test_no_mutated_line_crashes_or_hangs(any_size_network, games_file, monkeypatch):
    monkeypatch.setattr("go_rl.frontends.gtp.commands._ANALYSIS_VISITS", 10)
    rng, lines = random.Random(0), []
    for number in range(1200):
        words = rng.choice(re.split(r"[|\n]", SESSION)).format(games_file).split()
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(words) + 1)
            garbled = "".join(rng.sample(word := rng.choice(words or ["x"]), len(word)))
            words[at : at + rng.randrange(2)] = rng.choice([[], [garbled], *[[rng.choice(ODD_WORDS)]] * 4])
        lines.append(f"{number} {' '.join(words)}")
    answers = replies(*lines, agent="puct:visits=2")
    assert [int(re.match(r"[=?](\d+)(\s|$)", answer)[1]) for answer in answers] == list(range(len(lines)))
    assert 300 < sum(answer[0] == "=" for answer in answers) < 900
    assert not [answer for answer in answers if "failed with" in answer]
