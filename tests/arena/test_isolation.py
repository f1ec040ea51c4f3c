"""Entrants in processes of their own. Each costs a second or two to start."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time

import psutil
import pytest

from go_rl import load_agent, load_game
from go_rl.arena.process_group import ProcessGroup
from go_rl.arena.tournament import play_match, play_tournament

AGENT = """
import os, random, signal, subprocess, sys, time
from pathlib import Path

def note(*words):
    with open("notes", "a") as notes:
        print(*words, file=notes)

def hang():
    while True:
        try:
            time.sleep(9)
        except BaseException:
            pass

note(os.getpid())
{on_import}

class Agent:
    def __init__(self, game):
        {on_init}

    def start_game(self, clock):
        {on_start}

    def get_move(self, state, time_limit):
        {on_move}
        return random.choice(state.legal_actions())
"""
# A child, and an orphan in a session of its own.
DESCENDANTS = """
note(subprocess.Popen(["sleep", "600"], executable="/bin/sleep", env={}).pid)
subprocess.run("sleep 600 & echo $! >> notes", shell=True, start_new_session=True)
"""


@pytest.fixture
def submit(tmp_path):
    def write(name, on_import="", on_init="pass", on_start="pass", on_move=""):
        (tmp_path / name).mkdir()
        code = AGENT.format(on_import=on_import, on_init=on_init, on_start=on_start, on_move=on_move)
        (tmp_path / name / "agent.py").write_text(code)
        return f"python:{tmp_path / name / 'agent.py'}:Agent"

    return write


def notes(folder):
    return (folder / "notes").read_text().splitlines() if (folder / "notes").exists() else []


def status(pid):
    try:
        return psutil.Process(int(pid)).status().replace("zombie", "gone")
    except psutil.NoSuchProcess:
        return "gone"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_class_contest(submit, tmp_path, capfd):
    own_files = "import neighbour; assert neighbour.NAME == Path('model').read_text() == Path.cwd().name"
    for name in ("ann", "bo"):
        submit(name, own_files, on_move="print('{'); os.write(1, b'}')")
        (tmp_path / name / "neighbour.py").write_text(f"NAME = {name!r}")
        (tmp_path / name / "model").write_text(name)
    submit("cy", "import missing_library")
    results = play_tournament([f"python:{tmp_path / '*' / 'agent.py'}:Agent"], game="tictactoe", games=4)
    reasons = {standing["name"]: standing["reasons"] for standing in results.summary()["standings"]}
    assert (reasons["ann"], reasons["bo"], results.tally("cy")) == ({}, {}, (0, 0, 8))
    assert "No module named 'missing_library' (agent.py, line 17)" in str(reasons["cy"])
    assert capfd.readouterr().out == ""
    assert [list(map(status, notes(tmp_path / name))) for name in reasons] == [["gone"]] * 3  # one process each


def test_a_hard_crash_or_a_timeout_loses_one_game(submit, tmp_path):
    agent = submit("ann", on_move="[lambda: os._exit(3), hang, int][len(Path('notes').read_text().split()) - 1]()")
    records = play_match(f"ann={agent}", "random", game="tictactoe", games=3, clock=(2, 0)).records
    assert [record.comment for record in records] == [
        "ann forfeits: it crashed while moving (exit code 3)",
        "ann ran out of time",
        "",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "options", "reason"),
    [
        ({"on_import": "hang()"}, {"patience": 2}, "it hung for 2 s while being imported"),
        ({"on_init": "hang()"}, {"patience": 2}, "it hung for 2 s while starting a game"),
        ({"on_start": "hang()"}, {"patience": 2, "clock": (9, 0)}, "it hung for 2 s while starting a game"),
        ({"on_move": "hang()"}, {"patience": 2}, "it hung for 2 s while moving"),
        ({"on_move": "os.fork() and os.kill(os.getpid(), signal.SIGSEGV); hang()"}, {}, "Segmentation fault"),
        ({"on_move": "hoard = b'x' * 2**29; hang()"}, {"memory": 0.4}, "it took over 0.4 GB"),
    ],
)
def test_a_hang_or_too_much_memory_forfeits(fault, options, reason, submit):
    (record,) = play_match(submit("ann", **fault), "random", game="tictactoe", games=1, **options).records
    assert record.result[:2] == (1, "forfeit")
    assert reason in record.comment


@pytest.mark.slow
def test_a_waiting_entrant_is_paused_with_its_descendants_and_none_outlives_a_killed_referee(submit, tmp_path):
    ann, bo = submit("ann", DESCENDANTS), submit("bo", on_move="state.to_play or (note(os.getpid()), hang())")
    command = ["tournament", ann, bo, "--game", "tictactoe", "--run", tmp_path / "run", "--patience", "600"]
    referee = subprocess.Popen([sys.executable, "-m", "go_rl", *command])
    try:
        eventually(lambda: len(notes(tmp_path / "bo")) == 2)  # in the second game
        eventually(lambda: list(map(status, notes(tmp_path / "ann"))) == ["stopped"] * 3)
        everybody = [*notes(tmp_path / "ann"), *(child.pid for child in psutil.Process(referee.pid).children())]
    finally:
        referee.kill()
        referee.wait()
    eventually(lambda: set(map(status, everybody)) == {"gone"})
    assert len(play_match(ann, bo, game="tictactoe", run=tmp_path / "run", games=1).records) == 1
    assert len(notes(tmp_path / "ann")) == 3  # That game had been kept.


@pytest.mark.slow
def test_parallel_games_equal_serial_ones_and_on_a_clock_share_no_core(submit, tmp_path):
    if len(getattr(os, "sched_getaffinity", lambda _: [])(0)) < 2:
        pytest.skip("needs two cores that can be assigned")
    agent = submit("ann", "Path(f'cores-{os.getpid()}').write_text(repr(list(os.sched_getaffinity(0))))")
    for jobs in (2, 1):
        play_match(agent, "random", game="tictactoe", games=6, clock=(600, 0), jobs=jobs, sgf=tmp_path / str(jobs))
        if jobs == 2:
            first, second = (set(json.loads(path.read_text())) for path in (tmp_path / "ann").glob("cores-*"))
            assert first.isdisjoint(second)
    serial, parallel = ([path.read_text() for path in sorted((tmp_path / jobs).iterdir())] for jobs in "12")
    assert serial == parallel
    assert ["PW[random]" in game for game in serial] == [True, False] * 3


@pytest.mark.slow
def test_idle_processes_go_when_memory_is_short(submit, tmp_path, monkeypatch):
    monkeypatch.setattr(ProcessGroup, "memory", lambda group: psutil.virtual_memory().total)
    agents = ["random", submit("ann"), "greedy"]
    assert play_tournament(agents, game="tictactoe", games=2, memory=1e9).summary()["forfeits"] == 0
    assert len(notes(tmp_path / "ann")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("engine", [f"gtp:{shlex.quote(sys.executable)} -m go_rl gtp greedy", "gnugo:level=1"])
def test_a_match_against_an_engine_ends_on_the_board(go_rl, engine):
    arguments = ["--game", "go:size=7", "--games", 2, "--opening", "random:2", "--json"]
    code, output, errors = go_rl("match", "random", engine, *arguments)
    if "GNU Go is not installed" in errors:
        pytest.skip("GNU Go is not installed")
    assert (code, json.loads(output)["games"], json.loads(output)["forfeits"]) == (0, 2, 0)


def test_outside_the_arena_a_late_engine_is_waited_for():
    state = load_game("go:size=5").initial_state()
    with contextlib.closing(load_agent(f"gtp:{shlex.quote(sys.executable)} -m go_rl gtp random", state.game)) as engine:
        assert all(engine.get_move(state, time_limit=0) in state.legal_actions() for _ in range(2))


def test_an_agent_in_its_own_process_sees_the_handicap(submit, tmp_path):
    agent = submit("ann", on_move="note(state.to_play, len(state.moves), state.board.sum()); raise ValueError")
    play_match("random", agent, opening="handicap:3", games=1)
    assert notes(tmp_path / "ann")[-1] == "1 0 3"


def test_a_descendant_is_found_although_it_was_first_seen_while_loading(monkeypatch):
    group = ProcessGroup("MARKER")
    command = [sys.executable, "-c", "import sys; print(flush=True); sys.stdin.read()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, "MARKER": "1"}, **pipes) as process:
        process.stdout.readline()
        with monkeypatch.context() as loading:
            loading.setattr(psutil.Process, "environ", lambda self: {})
            assert group.memory() == 0
        assert group.memory() > 0
