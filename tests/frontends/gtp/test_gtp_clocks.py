import re

import pytest
from gtp_helpers import replies

from go_rl.arena.clock import TimeControl
from go_rl.frontends.gtp.protocol import read_time_control


def test_either_colour_may_move_at_any_time():
    moves = ["play b A2", "play b B1", "play w A1", "play w pass", "play b pass", "play w E5", "genmove w"]
    answers = replies(*moves, "showboard")
    assert answers[:6] == ["=", "=", "? illegal move", "=", "=", "="]
    assert answers[-1].count("O") == 2


@pytest.mark.parametrize(
    ("commands", "told"),
    [
        ("time_settings 0 1 0", "limit None"),
        ("time_settings 300 0 0", "clock 300+0 limit 300"),
        ("time_settings 300 0 0; time_left w 9 0; time_left b 20 0", "clock 300+0 limit 20"),
        ("time_settings 300 0 0; kgs-time_settings none", "limit None"),
        ("time_settings 60 100 5; time_left b 0 0", "clock 80+20 limit 20"),
        ("kgs-time_settings byoyomi 60 3 5; time_left b 0 0", "clock 63+3 limit 3"),
        ("time_settings 60 0 0; time_left b 0 0", "clock 60+0 limit 0.0"),
        ("time_left b 0 0", "clock 0+0 limit 0.0"),
        ("time_settings 0 100 5", "clock 20+20 limit 20"),
        ("time_settings 60 100 5; time_left b 30 3", "clock 80+20 limit 10"),
        ("time_settings 60 0 0; time_left b 1 0; clear_board", "clock 60+0 limit 60"),
        ("kata-time_settings fischer 15 1", "clock 15+1 limit 15"),
        ("kgs-time_settings byoyomi 0 30 3; time_left b 30 3", "clock 30+30 limit 30"),
    ],
)
def test_what_the_agent_is_told_of_its_time(commands, told, own, capsys):
    *answers, move = replies(*commands.split(";"), "genmove b", agent=f"{own}:Timed")
    assert (set(answers), move) == ({"="}, "= A1")
    assert capsys.readouterr().out.split() == ["imported", *told.split()]


@pytest.mark.parametrize(
    ("words", "control"),
    [
        ("absolute 10", TimeControl(10)),
        ("fischer 15 1", TimeControl(15, increment=1)),
        ("canadian 10 30 3", TimeControl(10, period=30, stones=3)),
        ("byoyomi 10 30 3", TimeControl(10, period=30, stones=1, japanese=True)),
    ],
)
def test_each_kind_of_time_control_is_read(words, control):
    assert read_time_control(*words.split()) == control


def test_the_clock_runs_without_time_left(own, capsys, monkeypatch):
    monkeypatch.setattr("go_rl.frontends.gtp.commands.running_seconds", lambda: 0)
    replies("kata-time_settings fischer 15 2", "genmove b", "genmove b", "genmove w", agent=f"{own}:Timed")
    assert re.findall(r"limit (\d+)", capsys.readouterr().out) == ["15", "17", "15"]


def test_every_listed_time_setting_is_accepted():
    arguments = {"none": "", "absolute": "9", "byo-yomi": "9 9 1", "canadian": "9 9 1", "fischer": "9 1"}
    assert replies("kata-list_time_settings")[0].split()[1:] == list(arguments)
    lines = [f"kata-time_settings {kind} {words}" for kind, words in arguments.items()]
    assert set(replies(*lines, "clear_cache", "stop", agent="policy")) == {"="}
