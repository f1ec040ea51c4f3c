"""What goes wrong on Windows, tested on every system, and the set-up that needs no make."""

import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest
from helpers import ROOT

from go_rl import learn, load_agent, load_game
from go_rl.agents import engine
from go_rl.agents.spec import parse_agent
from go_rl.classic import learner_file
from go_rl.common import files
from go_rl.training.setup.recipes import read_recipe

NETWORK = r"C:\Users\new user\run\best.pt"


def test_a_file_that_another_program_holds_is_replaced_when_that_lets_go(tmp_path, monkeypatch):
    path, replace, waits = tmp_path / "latest.pt", Path.replace, []

    def replace_unless_held(partial, target):
        if not held.closed:
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", replace_unless_held)
        monkeypatch.setattr(files, "_RETRIES", 5)
    path.write_bytes(b"old")
    with path.open("rb") as held:
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        with pytest.raises(PermissionError, match=r"latest\.pt"):
            files.write_atomically(path, b"new")
        assert (held.read(), list(tmp_path.iterdir())) == (b"old", [path])
        monkeypatch.setattr(time, "sleep", lambda seconds: held.close() if len(waits) == 2 else waits.append(seconds))
        files.write_atomically(path, b"new")
    assert (path.read_bytes(), len(waits)) == (b"new", 2)


def test_redirected_output_is_utf_8_whatever_the_system_prefers(tmp_path):
    (tmp_path / "本因坊.sgf").write_text("(;SZ[9]RE[B+R];B[ee];W[cc])")
    command = [sys.executable, "-m", "go_rl", "data", "inspect", tmp_path]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, "本因坊.sgf" in done.stdout.decode()) == (0, True)


def test_a_learners_file_may_be_on_a_network_drive_or_have_any_name(tmp_path):
    address = urlsplit(learner_file._address(PureWindowsPath(r"\\server\share\table.db")))
    assert (address.netloc, unquote(address.path)) == ("", r"\\server\share\table.db")  # SQLite refuses a host.
    path = tmp_path / "碁 #1 %41&mode=ro.db"
    for _ in range(2):
        learn("table", "tictactoe", 2, file=path)
    assert list(tmp_path.iterdir()) == [path]
    load_agent(f"table:file={path}", load_game("tictactoe"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"python:C:\Users\tom\net.py:Net"', r"python:C:\Users\tom\net.py:Net"),
        (r'"C:\new\table.py"', r"C:\new\table.py"),  # valid TOML, for a line break and a tab
        (r'"\\server\users\net.py"', r"\\server\users\net.py"),
        (r'"C:\\new\\table.py"', r"C:\new\table.py"),
        (r"'C:\new\table.py'", r"C:\new\table.py"),
        (r'"\u7881\U00007881 \"go\""  # not "C:\new"', '碁碁 "go"'),
    ],
)
def test_a_config_takes_windows_paths_and_keeps_tomls_escapes(tmp_path, written, meant):
    (tmp_path / "mine.toml").write_text(f"[network]\narchitecture = {written}\n")
    assert read_recipe(str(tmp_path / "mine.toml")).settings == {"network.architecture": meant}


def test_agents_names_take_windows_paths(monkeypatch):
    options = parse_agent(f"puct:checkpoint={NETWORK},visits=7").options
    assert (options.checkpoint, options.visits) == (NETWORK, 7)
    if os.name != "nt":
        monkeypatch.setattr(engine, "_ESCAPE", "")
    command = rf'C:\go\katago.exe gtp -model "{NETWORK}" -config \\server\go\#1.cfg'
    expected = [r"C:\go\katago.exe", "gtp", "-model", NETWORK, "-config", r"\\server\go\#1.cfg"]
    assert engine.split_command(command) == expected


def test_only_a_developers_tasks_install_the_development_tools(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    import tasks

    def installed_by(task):
        commands.clear()
        monkeypatch.setattr(sys, "argv", ["tasks.py", task])
        tasks.main()
        return [command[-1] for command in commands if "pip" in command]

    commands = []
    monkeypatch.setattr(tasks, "ROOT", tmp_path)
    monkeypatch.setattr(tasks, "run", lambda *command: commands.append(command))
    (tmp_path / ".venv").mkdir()
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "constraints.txt").touch()
    assert list(map(installed_by, ["train", "setup", "test", "lint"])) == [["."], [], [".[test]"], [".[dev]"]]
    (tmp_path / "constraints.txt").write_text("torch==99")
    assert installed_by("train") == ["."]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    users = " ".join(project["dependencies"] + project["optional-dependencies"]["test"])
    assert not [tool for tool in ("mypy", "ruff", "playwright", "ray>") if tool in users]
