"""Results that are stale, repeated, paused or spoiled by a faulty game must not be rated as they stand."""

import json
import os
import shutil

import numpy as np
import pytest
from helpers import ROOT

from go_rl import load_game, play_match, play_tournament
from go_rl.agents.networks import load_network
from go_rl.arena import runners
from go_rl.arena.network_match import play_networks
from go_rl.common.errors import InputError

FORMATS = ROOT / "tests" / "formats"
STUDENT = """
import helper

class Agent:
    def __init__(self, game):
        print("a new game", file=open("log.txt", "a"))

    def get_move(self, state, time_limit):
        return state.legal_actions()[helper.CHOICE]
"""
GAME = """
import go_rl

class Faulty(go_rl.PlainGame):
    size = 3

    def legal_actions(self, board, player):
        return [point for point in range(9) if not board.flat[point]]

    def winner(self, board):
        if abs(board).sum() == {stones}:
            return [][0]

class Dreamer:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit):
        return Faulty().initial_state().play(0)
"""


class Lowest:
    def get_move(self, state, time_limit):
        return state.legal_actions()[0]


def games_in(run):
    return len(list(run.glob("games/*.sgf")))


def test_a_submission_plays_anew_when_its_folder_changes_but_not_by_what_it_writes(tmp_path):
    ada = tmp_path / "ada"
    ada.mkdir()
    for name, text in {"agent.py": STUDENT, "helper.py": "CHOICE = 0", "weights": "1", "log.txt": ""}.items():
        (ada / name).write_text(text)

    def contest(folder):
        agents = [f"python:{tmp_path}/{folder}/agent.py:Agent", "random"]
        play_tournament(agents, game="tictactoe", games=1, run=ada / "run", csv=ada / "marks.csv")
        return games_in(ada / "run")

    assert [contest("ada"), contest("*"), contest("*")] == [1, 1, 1]
    (ada / "weights").write_text("2")
    assert contest("*") == 2
    (ada / "thesis.tex").touch()
    assert contest("ada") == 2
    (ada / "helper.py").write_text("CHOICE = -1")
    assert contest("ada") == 3


def test_all_play_anew_when_the_game_changes(tmp_path):
    for leaf, games in ((1, 1), (1, 1), (-1, 2)):
        (tmp_path / "tree.toml").write_text(f"A = [{leaf}]")
        results = play_match("random", "random", game=f"graph:file={tmp_path}/tree.toml", games=1, run=tmp_path / "run")
        assert (results.tally().wins, games_in(tmp_path / "run")) == (leaf > 0, games)


@pytest.mark.parametrize("sample", ["tournament-1-digests", "tournament-2"])
def test_a_stored_contest_resumes_whole_and_then_notices_a_change(sample, tmp_path):
    folder = shutil.copytree(FORMATS / sample, tmp_path / "copy")
    agents, run = [f"python:{folder}/class/*/agent.py:Agent", "random"], folder / "run"
    assert (len(play_tournament(agents, game="tictactoe", games=2, run=run).records), games_in(run)) == (2, 0)
    assert json.loads((run / "tournament.jsonl").read_text().splitlines()[0])["version"] == 2
    (folder / "class/ada/model.txt").write_text("-1")
    assert (len(play_tournament(agents, game="tictactoe", games=2, run=run).records), games_in(run)) == (2, 2)


def test_repeats_narrow_no_interval(tmp_path):
    def intervals(games):
        results = play_match(Lowest(), "minimax:shuffle=false", game="tictactoe", games=games, csv=tmp_path / "csv")
        row = (tmp_path / "csv").read_text().splitlines()[1].split(",")
        return [results.elo, row[8:10], [results.tally(colour=colour).interval for colour in (None, 0, 1)]]

    assert intervals(2) == intervals(16)


def test_repeats_decide_no_sequential_test():
    summary = play_match("minimax:shuffle=false", Lowest(), game="tictactoe", sprt=(0, 50)).summary()
    assert (summary["sprt"]["passed"], summary["distinct_games"], summary["games"]) == (None, 2, 102)


def test_a_match_of_networks_counts_no_game_twice(checkpoint, monkeypatch):
    game = load_game("go:size=5")
    monkeypatch.setattr("go_rl.arena.network_match.random_opening", lambda state, *_: state.play(0).play(1))
    network = load_network(str(checkpoint), game)
    assert play_networks(game, network, network, 20, 0, np.random.default_rng(0)).games == 2


def test_a_paused_game_is_replayed_and_counted_once(monkeypatch):
    readings = iter([0, 180, 180, 180])
    monkeypatch.setattr(runners, "paused_seconds", lambda: next(readings))
    assert len(play_match("random", "random", game="tictactoe", games=1, clock=(60, 0)).records) == 1
    assert not list(readings)


@pytest.mark.parametrize(("agent", "jobs"), [("random", 1), ("alphabeta:depth=5", 1), ("alphabeta:depth=5", 2)])
def test_a_fault_in_the_game_stops_the_match(agent, jobs, tmp_path):
    (tmp_path / "mine.py").write_text(GAME.format(stones=4))
    with pytest.raises(InputError, match=r"^the game faulty failed with IndexError.*mine.py, line 12"):
        play_match(agent, agent, game=f"python:{tmp_path}/mine.py:Faulty", jobs=jobs, sgf=tmp_path / "games")
    assert games_in(tmp_path) == 0


def test_a_fault_in_an_agents_own_game_is_its_forfeit(tmp_path):
    (tmp_path / "mine.py").write_text(GAME.format(stones=1))
    results = play_match(f"python:{tmp_path}/mine.py:Dreamer", "random", game="tictactoe", games=1)
    assert results.summary()["forfeits"] == 1


@pytest.mark.parametrize("output", ["csv", "sgf"])
def test_a_failed_write_leaves_the_folder_as_it_was(output, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "marks.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        play_match("random", "random", games=1, **{output: tmp_path / "marks.csv" if output == "csv" else tmp_path})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"marks.csv": "old"}
