"""What scripts rely on: the commands' names, their flags, and the keys of their JSON."""

import json
import re
import runpy
import subprocess
import sys
import urllib.request

import pytest
from helpers import ROOT
from run_helpers import TINY

from go_rl import load_checkpoint

TALLY = {"games", "wins", "draws", "losses", "interval"}
TOTALS = TALLY | {"distinct_games", "forfeits", "as_black", "as_white"}


def test_the_help_names_every_command_that_the_manual_types(go_rl):
    manual = "".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    typed = set(re.findall(r"(?:^    |`)go-rl ([a-z][a-z-]+)", manual, re.MULTILINE))
    assert {"train-selfplay", "match"} <= typed <= set(go_rl("--help")[1].split())


def test_the_supervised_script_trains(go_rl, games_file, tmp_path, monkeypatch):
    arguments = ["--run", str(tmp_path), "--data", str(games_file), *TINY, "--set", "steps=1"]
    monkeypatch.setattr(sys, "argv", ["train_supervised.py", *arguments])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(ROOT / "scripts/train_supervised.py"), run_name="__main__")
    assert (stop.value.code, load_checkpoint(tmp_path / "latest.pt").steps) == (0, 1)


def test_a_match_prints_the_keys_that_the_manual_lists(go_rl):
    results = json.loads(go_rl("match", "a=random", "b=random", "--game", "tictactoe", "--games", 2, "--json")[1])
    assert set(results) >= TOTALS | {"standings"}
    assert (results["games"], results["as_black"]["games"], len(results["standings"])) == (2, 1, 2)
    for standing in results["standings"]:
        assert set(standing) >= TOTALS | {"name", "elo", "elo_error", "reasons", "against"}
        (against,) = standing["against"].values()
        assert all(set(tally) >= TALLY for tally in (standing["as_black"], standing["as_white"], against))


@pytest.mark.parametrize(("flags", "games"), [([], [4, 4, 4]), (["--gauntlet"], [4, 2, 2]), (["--ladder"], [2, 4, 2])])
def test_a_tournaments_flags_choose_who_meets(go_rl, flags, games):
    entrants = ["a=random", "b=random", "c=random"]
    results = json.loads(go_rl("tournament", *entrants, "--game", "tictactoe", "--games", 2, *flags, "--json")[1])
    assert {each["name"]: each["games"] for each in results["standings"]} == dict(zip("abc", games, strict=True))


@pytest.mark.slow
def test_the_server_offers_the_agents_and_answers_to_the_names_in_its_flags():
    agents = ["puct:visits=4", "alphabeta:depth=2"]
    flags = ["--host", "127.0.0.1", "--port", "0", "--allow-host", "a.test", "b.test", "--agent", *agents]
    with subprocess.Popen([sys.executable, "-m", "go_rl", "serve", *flags], stdout=subprocess.PIPE) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())[0]
            request = urllib.request.Request(f"{address}/api/offer", headers={"Host": "b.test"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300) as reply:
                assert [agent["name"] for agent in json.load(reply)["agents"]] == agents
        finally:
            server.kill()
