import io
import subprocess
import sys

import pytest

from go_rl import load_game
from go_rl.frontends.gtp import GtpServer


def replies(*lines, agent="greedy", game="go"):
    output = io.StringIO()
    GtpServer(agent, load_game(game)).serve(lines, output)
    *answers, rest = output.getvalue().split("\n\n")
    assert rest == ""
    return [answer.rstrip(" ") for answer in answers]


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
    ],
)
def test_a_failed_command_changes_nothing(command, error):
    _, *before, failure, board, score = replies(
        "play BLACK E5", "showboard", "final_score", command, "showboard", "final_score"
    )
    assert (failure, [board, score]) == (f"? {error}", before)


def test_either_colour_may_move_at_any_time():
    moves = ["play b A2", "play b B1", "play w A1", "play w pass", "play b pass", "play w E5", "genmove w"]
    answers = replies(*moves, "showboard")
    assert answers[:6] == ["=", "=", "? illegal move", "=", "=", "="]
    assert answers[-1].count("O") == 2


def test_komi_outlives_boardsize_and_may_change_during_a_game():
    answers = replies("komi -3.25", "boardsize 5", "final_score", "play b C3", "komi 2500", "final_score")
    assert (answers[2], answers[5]) == ("= B+3.25", "= W+2475")


def test_an_undone_position_leaves_the_history():
    assert replies("undo", "play b A2", "play w A1", "play b B1", "undo", "play b B1") == ["? cannot undo", *"====="]


def test_a_network_refuses_other_sizes_and_prints_only_gtp(checkpoint):
    command = [sys.executable, "-m", "go_rl", "gtp", f"puct:checkpoint={checkpoint},visits=5"]
    done = subprocess.run(
        command, input=b"boardsize 9\n\xff\nboardsize 5\ngenmove b\n", capture_output=True, check=True
    )
    *answers, move, rest = done.stdout.decode().split("\n\n")
    assert (answers, rest) == (["? unacceptable size", "? unknown command", "= "], "")
    assert load_game("go:size=5").action(move.removeprefix("= ")) < 25
