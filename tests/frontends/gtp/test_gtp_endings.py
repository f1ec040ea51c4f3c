import re

import pytest
from gtp_helpers import analysed, replies
from helpers import ONE_DEAD_STONE, SEKI, SETTLED, SQUARE_FOUR, diagram

from go_rl.agents import best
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


@pytest.mark.parametrize(("rules", "score"), [("chinese", "B+4.5"), ("tromp-taylor", "B+8.5"), ("japanese", "B+4.5")])
def test_only_chinese_rules_give_white_a_point_for_each_handicap_stone(rules, score):
    walls = [f"play {stone}{row}" for row in range(1, 10) for stone in ("w F", "b E")]
    lines = f"kata-set-rules {rules}", "komi 0.5", "set_free_handicap C3 C7 B5 D5", *walls, "final_score"
    assert replies(*lines)[-1] == f"= {score}"


def test_a_beaten_engine_passes(loading):
    answers = replies(loading(SETTLED), "play b pass", "genmove w", "final_score", agent="best")
    assert answers[2:] == ["= pass", "= B+1.5"]


@pytest.mark.parametrize(
    ("properties", "komi", "command", "captures"),
    [
        ("RU[Chinese]", 7.5, "genmove", False),
        ("", 7.5, "genmove", True),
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
    assert float(re.search(r"scoreLead (\S+)", analysis)[1]) == pytest.approx(lead, abs=1)
