import re

import pytest
from gtp_helpers import analysed, replies


@pytest.mark.parametrize(("command", "ending"), [("7 lz-analyze B 1", ""), ("7 lz-analyze 1", "# any line")])
def test_any_input_ends_an_analysis_and_is_then_answered(command, ending, any_size_network):
    analysis, *others = analysed(command, ending, "8 name", "9 undo")
    assert others == ["=8 go-rl", "?9 cannot undo", ""]
    header, *lines = analysis.split("\n")
    info = r"info move (\w+) visits [1-9]\d* winrate 5000 prior 123 order \d+ pv \1( ([A-J]\d|pass))*"
    assert header == "=7"
    assert all(re.fullmatch(info, part) for line in lines for part in re.split(" (?=info)", line))


def test_kata_analysis_lists_ownership_from_the_top_left(any_size_network):
    analysis, _ = analysed("kata-analyze b interval 1 maxmoves 2 ownership true", before=["play b B9", "play w J1"])
    moves, ownership = analysis.split("\n")[-1].split(" ownership ")
    assert len(re.findall(r"winrate 0\.\d+ scoreMean \S+ scoreLead \S+ prior 0\.0127 ", moves)) == 2
    assert [float(share) for share in ownership.split()] == [0, 1] + [0] * 78 + [-1]


def test_genmove_analyze_plays_its_best_move(any_size_network):
    _, _, analysis, score = replies("play w E5", "play b pass", "lz-genmove_analyze W 50", "undo", agent="puct")
    *_, info, move = analysis.split("\n")
    assert re.match(r"info move pass visits \d+ winrate 10000 ", info)
    assert (move, score) == ("play pass", "=")


def test_an_agent_without_move_from_plays_its_first_candidate(own):
    move, stones = replies("kata-genmove_analyze b", "final_status_list alive", agent=f"{own}:Analysing")
    assert (move.split("\n")[-1], stones) == ("play E5", "= E5")


@pytest.mark.parametrize("command", ["lz-genmove_analyze", "kata-genmove_analyze"])
@pytest.mark.parametrize(("agent", "start"), [("FailsAtOnce", r"\?7 "), ("FailsLater", r"=7\ninfo move E5 .*\nerror ")])
def test_a_failure_in_genmove_analyze_is_one_valid_reply(command, agent, start, own):
    failure, undo = replies(f"7 {command} b", "8 undo", agent=f"{own}:{agent}")
    assert re.fullmatch(start + ".* failed with KeyError: 'lost' .*", failure)
    assert undo == "?8 cannot undo"


def test_a_failure_in_analyze_is_one_failed_command(own):
    failure, name = replies("lz-analyze 10", "name", agent=f"{own}:FailsAtOnce")
    assert (failure.startswith("? "), "KeyError" in failure, name) == (True, True, "= go-rl")


def test_avoid_and_allow_limit_the_moves_that_are_searched():
    analysis, _ = analysed("lz-analyze b 1 minmoves 99 avoid b E5,pass 1")
    assert len(moves := set(re.findall(r"info move (\w+)", analysis))) == 80
    assert not moves & {"E5", "pass"}
    analysis, _ = analysed("lz-analyze 1 allow b A1,B2 1 allow w J9 2")
    assert set(re.findall(r"info move (\w+)", analysis)) <= {"A1", "B2"}
    assert set(re.findall(r" pv \w+ ([A-J]\d)", analysis)) == {"J9"}


def test_katagos_optional_fields():
    command = "kata-genmove_analyze b 999 maxmoves 1 pvVisits true movesOwnership true rootInfo true ownership true"
    *_, line, _ = replies(command, agent="puct:visits=20")[0].split("\n")
    shares, figures = r"(?: -?[01]\.\d+){81}", r"winrate \S+ scoreMean \S+ scoreLead \S+"
    info = rf"info move \w+ visits (\d+) {figures} prior \S+ order 0 pv (.+) pvVisits (.+) movesOwnership{shares}"
    visits, pv, pv_visits = re.fullmatch(rf"{info} rootInfo visits 20 {figures} ownership{shares}", line).groups()
    assert (pv_visits.split()[0], len(pv_visits.split())) == (visits, len(pv.split()))


def test_it_analyses_on_the_largest_board():
    _, answer = replies("boardsize 19", "kata-genmove_analyze B 50 ownership true", agent="puct:visits=4")
    *_, line, move = answer.split("\n")
    assert (len(line.partition(" ownership ")[2].split()), move) == (361, f"play {line.split()[2]}")


def test_genmove_analyze_moves_when_the_agent_cannot_analyse():
    assert re.fullmatch(r"=\nplay \w+", replies("boardsize 19", "kata-genmove_analyze B 50", agent="random")[1])
