import re

import pytest
from gtp_helpers import analysed, replies
from helpers import ONE_DEAD_STONE, SEKI, SETTLED, SQUARE_FOUR, diagram

from go_rl.agents import best
from go_rl.frontends.gtp import commands
from go_rl.records.sgf import point_text


@pytest.mark.parametrize("command", ["genmove", "lz-genmove_analyze", "kata-genmove_analyze"])
def test_every_genmove_resigns_a_lost_game(command, monkeypatch):
    monkeypatch.setattr(best, "_MOST_VISITS", 100)  # The visits end the search, whatever the machine's speed.
    stones = [f"play w {column}{row}" for column in "CEG" for row in (3, 5, 7)]
    agent = "best:resign=0.2,book=none,seconds=600,pacing=false,threads=1"
    *_, before, black, after, white = replies(
        *stones, "showboard", f"{command} b", "showboard", f"{command} w", agent=agent
    )
    assert black == "= resign" if command == "genmove" else black.endswith("\nplay resign")
    assert before == after
    assert re.search(r"(^=|\nplay) ([A-J]\d|pass)$", white)


def test_dead_stones_still_count_under_tromp_taylor_rules():
    moves = [f"play {stone}{row}" for row in range(1, 10) for stone in ("b D", "w E")]
    lines = [*moves, "play b J1", "play b pass", "play w pass", "final_status_list dead", "final_score"]
    assert replies(*lines)[-2:] == ["= J1", "= B+20.5"]


@pytest.fixture
def loading(tmp_path):
    """From a diagram to the command that loads it."""

    def command(text, properties="RU[Chinese]"):
        stones = "".join(f"A{'BW'[who]}[{point_text(point, 9)}]" for who, point in diagram(text).setup)
        (tmp_path / "end.sgf").write_text(f"(;SZ[9]KM[7.5]{properties}{stones})")
        return f"loadsgf {tmp_path / 'end.sgf'}"

    return command


@pytest.mark.parametrize(
    ("text", "dead", "seki", "score"),
    [
        (ONE_DEAD_STONE, "B8", "", "B+1.5"),
        (SEKI, "", "C7 D7 C8 C9 E7 E8 E9", "B+5.5"),
        (SQUARE_FOUR, "A6 B6 C6 D6 E6 A7 D7 E7 A8 D8 E8 A9 B9 C9 D9 E9", "", "B+19.5"),
    ],
)
def test_dead_stones_and_seki_after_two_passes(text, dead, seki, score, loading):
    questions = "final_status_list dead", "final_status_list seki", "final_score"
    answers = replies(loading(text), "play b pass", "play w pass", *questions)[3:]
    assert [answer.split()[1:] for answer in answers] == [dead.split(), seki.split(), [score]]


def black_stones(vertices, as_moves):
    return [f"play b {vertex}" for vertex in vertices] if as_moves else [f"set_free_handicap {' '.join(vertices)}"]


@pytest.mark.parametrize("as_moves", [False, True])
@pytest.mark.parametrize(
    ("rules", "lead"), [("chinese", 4.5), ("aga", 5.5), ("new_zealand", 8.5), ("tromp-taylor", 8.5), ("japanese", 4.5)]
)
def test_white_gets_for_a_handicap_what_the_rules_say(rules, lead, as_moves):
    walls = [f"play {stone}{row}" for row in range(1, 10) for stone in ("w F", "b E")]
    lines = f"kgs-rules {rules}", "komi 0.5", *black_stones(["C3", "C7", "B5", "D5"], as_moves), *walls, "final_score"
    assert replies(*lines)[-1] == f"= B+{lead}"


@pytest.mark.parametrize("as_moves", [False, True])
def test_the_black_stones_of_an_edited_board_are_no_handicap(as_moves):
    black, white = (
        black_stones([f"E{row}" for row in range(1, 10)], as_moves),
        [f"play w F{row}" for row in range(1, 10)],
    )
    assert replies("komi 6.5", *black, *white, "final_score", game="go:rules=chinese")[-1] == "= B+2.5"


@pytest.mark.parametrize(
    ("rules", "reply"), [("japanese", "="), ('{"ko":"SIMPLE"}', "="), ("chinese", "? illegal move")]
)
def test_a_repetition_is_accepted_if_the_rules_allow_it(rules, reply):
    moves = [
        f"play {'bw'[turn % 2]} {vertex}"
        for turn, vertex in enumerate(["J8", "H8", "H9", "G8", "D4", "F9", "G9", "J9", "H9"])
    ]
    assert replies(f"kata-set-rules {rules}", *moves)[-1] == reply


def test_a_settled_game_is_analysed_until_the_next_command(loading, monkeypatch):
    monkeypatch.setattr(commands, "_ANALYSIS_VISITS", 50)
    analysis, _ = analysed("lz-analyze 1", before=[loading(SETTLED), "play w pass"], count=20)
    lines = analysis.splitlines()[1:]
    assert len(lines) >= 20 and lines[-1].startswith("info move pass visits 50 winrate 10000")


def test_a_beaten_engine_passes(loading):
    answers = replies(loading(SETTLED), "play b pass", "genmove w", "final_score", agent="best")
    assert answers[2:] == ["= pass", "= B+1.5"]


@pytest.mark.parametrize(
    ("properties", "komi", "command", "captures"),
    [
        ("RU[Chinese]", 7.5, "genmove", False),
        ("", 7.5, "genmove", True),
        ("", 9, "genmove", True),
        ("", 20.5, "genmove", False),
        ("RU[Japanese]", 20.5, "kgs-genmove_cleanup", True),
        ("RU[Tromp-Taylor]", 7.5, "genmove", True),
    ],
)
def test_when_dead_stones_are_captured(properties, komi, command, captures, loading):
    turns = ["play w pass", f"{command} b"] * 12
    lines = loading(ONE_DEAD_STONE, properties), f"komi {komi}", *turns, "final_status_list dead"
    dead = replies(*lines, agent="puct:visits=20", game="go:rules=chinese", told_rules=False)[-1]
    assert dead == ("=" if captures else "= B8")


def test_a_loser_under_tromp_taylor_rules_cleans_up_too(loading):
    """Those rules let it go on to invade, so other stones may be dead later."""
    lines = loading(ONE_DEAD_STONE, "RU[Tromp-Taylor]"), "komi 20.5", *["play w pass", "kgs-genmove_cleanup b"] * 12
    moves = replies(*lines, agent="puct:visits=20", told_rules=False)[3::2]
    assert {"= A8", "= B9", "= B7", "= C8"} <= set(moves)  # the liberties of B8


def test_nobody_resigns_early_in_a_handicap_game(monkeypatch):
    monkeypatch.setattr(best, "_MOST_VISITS", 60)
    agent = "best:resign=0.05,seconds=600,pacing=false,threads=1"
    assert re.fullmatch(r"= [A-J]\d", replies("fixed_handicap 3", "komi 0.5", "genmove w", agent=agent)[-1])


@pytest.mark.parametrize(("komi", "lead"), [(30, -21), (-30, 39)])
@pytest.mark.parametrize("rules", ["Chinese", "Tromp-Taylor"])
def test_the_lead_is_right_at_any_komi(rules, komi, lead, loading):
    before = [loading(SETTLED, f"RU[{rules}]"), f"komi {komi}"]
    analysis, _ = analysed("kata-analyze b 1", before=before, count=1)
    assert float(re.search(r"scoreLead (\S+)", analysis)[1]) == pytest.approx(lead, abs=1.5)
