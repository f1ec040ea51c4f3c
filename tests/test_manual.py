"""The manual's own Python examples, run as a reader would run them.

Every `python` block of README.md and docs/ is found here, and the blocks of one section run as one script in an empty
folder. A block whose first line is a comment such as `# tree.toml` is saved there under that name. A section that says
what its example does has a function below, which runs the example and checks that.
"""

import re
import runpy
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, play
from run_helpers import TINY

from go_rl import load_agent
from go_rl.games.symmetry import transform

FENCED_BLOCK = r"^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```"
HEADING = r"^#+ (?P<heading>[^\n]+)"


@dataclass
class Section:
    page: Path
    blocks: list[tuple[str, str]]  # (language, code)

    @property
    def python(self):
        return "\n".join(code for language, code in self.blocks if language == "python")

    def run(self):
        """Runs its Python in the current folder, and returns the names that it has defined."""
        for _, code in self.blocks:
            if named := re.match(r"# (\w+\.\w+)\n", code):
                Path(named[1]).write_text(code, encoding="utf-8")
        script = Path("example.py").absolute()
        script.write_text(self.python, encoding="utf-8")
        return runpy.run_path(str(script), run_name="__main__")

    def agent_in_command(self, file):
        """The agent with which the page's `go-rl match` command uses this file."""
        return re.search(rf"go-rl match (\S*python:{file}\S+)", self.page.read_text(encoding="utf-8"))[1]


def sections_with_python(pages):
    """By "page: heading"."""
    sections = {}
    for page in pages:
        heading = ""
        for found in re.finditer(f"{FENCED_BLOCK}|{HEADING}", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
            if found["heading"]:
                heading = found["heading"]
            else:
                section = sections.setdefault(f"{page.name}: {heading}", Section(page, []))
                section.blocks.append((found["language"], textwrap.dedent(found["code"])))
    return {name: section for name, section in sections.items() if section.python}


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = sections_with_python(PAGES)
CHECKS = {}


def checks(name):
    """Registers the function that runs and checks this section."""
    return lambda function: CHECKS.setdefault(name, function)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if re.search(r"train_\w+\(", section.python) else [])
        for name, section in SECTIONS.items()
    ],
)
@pytest.mark.usefixtures("go_rl")  # It keeps torch on one thread.
def test_an_example_does_what_the_manual_says(name, capsys):
    section = SECTIONS[name]
    CHECKS.get(name, Section.run)(section)
    assert capsys.readouterr().out or "print(" not in section.python


def test_no_block_is_missed_and_no_check_has_lost_its_section():
    written = sum(len(re.findall(r"(?:```|~~~) *py", page.read_text("utf-8"), re.IGNORECASE)) for page in PAGES)
    found = [language for section in SECTIONS.values() for language, _ in section.blocks].count("python")
    assert found == written > 0
    assert set(CHECKS) <= set(SECTIONS)


def test_each_program_in_examples_has_a_test():
    tests = (ROOT / "tests/test_own_parts.py").read_text(encoding="utf-8")
    assert [path.name for path in (ROOT / "examples").glob("*.py") if path.name not in tests] == []


@checks("README.md: go-rl")
def the_agent_answers_the_first_move(section):
    board = section.run()["state"].board
    assert (board[4, 4], board.sum(), np.count_nonzero(board)) == (1, 0, 2)


@checks("api.md: Python API")
def a_state_gets_two_moves_and_each_game_of_a_batch_one(section):
    names = section.run()
    assert np.count_nonzero(names["state"].board) == 2
    assert names["batch"].boards.sum(axis=(1, 2)).tolist() == [1] * 1024


@checks("api.md: Records, runs and checkpoints")
def the_shipped_network_predicts_the_packaged_games(section):
    names = section.run()
    assert {record.size for record in names["records"]} == {names["network"].game.size} == {9}
    assert names["move_numbers"][:2].tolist() == [3, 8]
    assert names["moves"].mean() > 0.2
    assert np.nanmean(names["winners"]) > 0.6


@checks("api.md: PettingZoo")
def the_environment_is_played_to_its_end(section):
    names = section.run()
    assert names["terminated"] or names["truncated"]
    assert (names["env"].agents, names["observation"]["observation"].shape) == ([], (5, 5, 17))


@checks("arena.md: From Python")
def a_match_and_a_tournament_are_tallied_and_rated(section):
    names = section.run()
    results, ladder = names["results"], names["ladder"]
    assert (results.tally().games, results.tally(colour=0).games) == (20, 10)
    assert results.tally().share > 0.5
    ratings = [rating for rating, _ in ladder.elo.values()]
    assert (set(ladder.elo), ratings) == ({"chance", "one ply", "two"}, sorted(ratings, reverse=True))
    assert ladder.elo["two"][0] > ladder.elo["chance"][0]


@checks("classic.md: Tracing a search")
def the_textbook_tree_is_searched_and_traced(section):
    names = section.run()
    result = names["result"]
    assert (result.value, result.line, result.nodes, result.depth) == (3, (0, 0), 11, 2)
    assert names["step"].event == "finished"


@checks("classic.md: The two learners")
def the_pattern_learner_finds_the_angle(section):
    learner = section.run()["learner"]
    assert (learner.games, learner.shapes) == (50, ["xx/x."])
    last = learner.curve[-1]
    assert last == (50, last.trials, last.won_first, last.lost_first, last.won_second, last.lost_second)
    assert last.won_first > last.lost_first


@checks("extending.md: Your own game")
def connect_four_has_its_rules_and_is_searched(section):
    game = section.run()["ConnectFour"]()
    full_column, three_in_a_column = game.initial_state(), game.initial_state()
    for row in range(1, 7):
        full_column = full_column.play(game.action(f"A{row}"))
    assert full_column.legal_actions() == [1, 2, 3, 4, 5, 6]
    assert [transform(np.arange(49), 7, symmetry)[0] for symmetry in game.symmetries] == [0, 6]
    for vertex in ("A1", "G1", "A2", "G2", "A3", "F1"):
        three_in_a_column = three_in_a_column.play(game.action(vertex))
    for name in ("minimax:depth=2", "uct:playouts=150", "flatmc:playouts=2"):
        assert three_in_a_column.play(load_agent(name, game, seed=0).get_move(three_in_a_column)).winner == 0, name


@checks("extending.md: Your own agent")
def the_agent_captures(section):
    section.run()
    state = play("A2 A1")
    assert load_agent(section.agent_in_command("my_agent.py"), state.game).get_move(state) == state.game.action("B1")


@checks("extending.md: Your own heuristic")
def the_heuristic_guides_a_search(section):
    """The reader brings the weights. With these, only a stone on C3 is worth anything."""
    state = play("A2 A1")
    sizes = {"0.weight": (64, 81), "0.bias": (64,), "2.weight": (1, 64), "2.bias": (1,)}
    weights = {key: torch.zeros(size) for key, size in sizes.items()}
    weights["0.weight"][0, state.game.action("C3")] = weights["2.weight"][0, 0] = 1
    torch.save(weights, "my_weights.pt")
    section.run()
    agent = load_agent(section.agent_in_command("my_heuristic.py"), state.game, seed=0)
    assert agent.get_move(state) == state.game.action("C3")


@pytest.fixture
def connect_four():
    """The name that the manual's commands give to `--game`."""
    Path("connect_four.py").write_text(SECTIONS["extending.md: Your own game"].python, encoding="utf-8")
    return "python:connect_four.py:ConnectFour"


def test_the_command_learns_connect_four(connect_four, go_rl):
    for kind in ("table", "patterns"):
        assert go_rl("learn", kind, "--game", connect_four, "--games", 1, "--file", kind)[0] == 0
        state = play("D1", connect_four)
        assert load_agent(f"{kind}:file={kind}", state.game).get_move(state) in state.legal_actions()
    assert "name that game with --game" in go_rl("learn", "table", "--file", "table")[2]


@pytest.mark.slow
def test_the_command_trains_connect_four_by_self_play(connect_four, go_rl):
    settings = [*TINY, "--set", "steps=2", "--set", "search.simulations=4"]
    assert go_rl("train-selfplay", "--run", "run", "--game", connect_four, *settings)[0] == 0
    state = play("A1 G1 A2 G2 A3 F1", connect_four)
    agent = load_agent("puct:checkpoint=run/latest.pt,visits=100", state.game, seed=0)
    assert state.play(agent.get_move(state)).winner == 0
