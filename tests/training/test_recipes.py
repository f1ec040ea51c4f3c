"""A run's settings: the defaults, then one recipe, then --set."""

import runpy
import tomllib

import pytest
import torch
from helpers import ROOT
from run_helpers import ON_CPU, TINY, same_weights, state_of

from go_rl import load_game
from go_rl.training.setup.recipes import FOLDERS, default_recipe, read_recipe


@pytest.fixture
def dry_run(go_rl, tmp_path):
    def run(trainer, *arguments):
        code, output, errors = go_rl(f"train-{trainer}", "--run", tmp_path / "run", "--dry-run", *ON_CPU, *arguments)
        assert code == 0, errors
        return tomllib.loads(output) | {"recipe": output.split("'")[1]}

    return run


@pytest.mark.parametrize("name", sorted(path.stem for folder in FOLDERS for path in folder.glob("*.toml")))
def test_every_recipe_could_start(dry_run, name):
    assert dry_run("selfplay", "--config", name)["recipe"] == name


@pytest.mark.parametrize(
    ("trainer", "game", "device", "minutes", "has_init", "recipe"),
    [
        ("self-play", "go", "cpu", 3, False, "selfplay"),
        ("self-play", "go", "cpu", 480, False, "selfplay"),
        ("self-play", "go:size=13", "cpu", 3, False, "13x13"),
        ("self-play", "go:size=19", "cpu", 3, False, "19x19"),
        ("self-play", "tictactoe", "cuda", 3, False, "5x5"),
        ("self-play", "go", "cuda", 3, False, "gpu"),
        ("self-play", "go:size=13", "cuda", 3, False, "gpu-19x19"),
        ("self-play", "go", "cuda", 3, True, "gpu-fine-tune"),
        ("supervised", "go", "cpu", 3, True, "fine-tune"),
        ("supervised", "go", "cpu", 3, False, "supervised-5x32"),
        ("supervised", "go", "cpu", 10, False, "supervised-6x48"),
        ("supervised", "go:size=19", "cpu", 10, False, "supervised-5x32"),
        ("supervised", "go:size=5", "cpu", 10, False, "supervised-3x32"),
        ("supervised", "go", "cpu", 60, False, "supervised-8x64"),
    ],
)
def test_the_recipe_follows_from_the_command(trainer, game, device, minutes, has_init, recipe):
    assert default_recipe(trainer, load_game(game), torch.device(device), minutes, has_init) == recipe
    assert read_recipe(recipe).name == recipe


def test_set_overrides_the_recipe_and_that_overrides_the_defaults(dry_run, tmp_path):
    (tmp_path / "mine.toml").write_text("[learner]\nmuon_rate = 0.5\nadam_rate = 0.25")
    printed = dry_run("selfplay", "--config", tmp_path / "mine.toml", "--set", "learner.adam_rate=0.125")
    assert [printed["learner"][key] for key in ("batch_size", "muon_rate", "adam_rate")] == [128, 0.5, 0.125]
    assert "stages" not in printed
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_no_stage_changes_what_is_set(dry_run):
    stages = dry_run("selfplay", "--set", "search.simulations=5", "--set", "network.channels=16")["stages"]
    assert [each["samples"] for each in stages] == [600_000, 2_500_000, 8_000_000]
    assert not any("network" in each or "simulations" in each.get("search", {}) for each in stages)


def test_only_a_run_from_nothing_starts_on_small_boards(dry_run, checkpoint, games_file):
    flags = [], ["--init", checkpoint], ["--data", games_file], ["--minutes", 0.5]
    assert [dry_run("selfplay", *each)["selfplay"]["small_share"] > 0 for each in flags] == [True, False, False, False]


@pytest.mark.parametrize("trainer", ["supervised", "selfplay"])
def test_config_toml_is_what_the_dry_run_prints_and_repeats_the_run(go_rl, tmp_path, checkpoint, games_file, trainer):
    first, second, command = tmp_path / "first", tmp_path / "second", f"train-{trainer}"
    flags = ["--init", checkpoint, "--data", games_file, "--seed", 5, *ON_CPU, "--set", "steps=4"]
    flags += ["--set", "learner.batch_size=16", *(["--actors", 0] if trainer == "selfplay" else [])]
    printed = go_rl(command, "--run", first, *flags, "--dry-run")[1]
    assert "with the recipe fine-tune" in go_rl(command, "--run", first, *flags)[2]
    assert (first / "config.toml").read_text(encoding="utf-8") == printed
    assert go_rl(command, "--run", second, "--config", first / "config.toml")[0] == 0
    assert same_weights(first, second)
    assert "already finished" in go_rl(command, "--run", first, "--config", first / "config.toml")[2]


def test_a_recipe_may_name_the_game_and_minutes_but_flags_win(go_rl, tmp_path):
    command = ["train-selfplay", "--config", "7x7", *TINY, "--set", "steps=1", "--run", tmp_path]
    assert go_rl(*command, "--minutes", 2)[0] == 0
    assert (state_of(tmp_path)["game"], state_of(tmp_path)["minutes"]) == ("go:size=7,komi=9.0,suicide=false", 2)
    assert "minutes must be above 0" in go_rl(*command, "--set", "minutes=soon")[2]
    (tmp_path / "sly.toml").write_text('game = "python:sly.py:Game"')
    assert "no file may run code" in go_rl(*command, "--config", tmp_path / "sly.toml")[2]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"[stages]\nsamples = 5", "begin with the line [[stages]]"),
        (b"[[stages]]\nnetwork.blocks = 5", "needs `samples`"),
        (b"[[stages]]\nsamples = 5\n[[stages]]\nsamples = 5", "above that of the stage before"),
        (b"[[stages]]\nsamples = 5\nnetwork.block = 5", "did you mean 'network.blocks'"),
        (b"[[stages]]\nsamples = 5\nselfplay.games = 5", "selfplay.games cannot change"),
        (b"records = 'games.sgf'", "records cannot be 'games.sgf'"),
        (b"steps = 1\nsteps = 2\n", "line 2"),
        ("steps = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_name_and_fault(go_rl, tmp_path, content, complaint):
    (tmp_path / "mine.toml").write_bytes(content)
    code, _, errors = go_rl("train-selfplay", "--run", tmp_path / "run", "--config", tmp_path / "mine.toml")
    assert (code, complaint in errors, "mine.toml" in errors) == (1, True, True)


def test_the_reference_page_is_what_its_script_writes():
    script = runpy.run_path(str(ROOT / "scripts/write_configuration.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/write_configuration.py"


def test_a_recipe_may_come_from_windows(tmp_path):
    (tmp_path / "my config.toml").write_bytes(b"\xef\xbb\xbf[learner]\r\nmuon_rate = 1\r\n")
    assert read_recipe(str(tmp_path / "my config.toml")).settings == {"learner.muon_rate": 1.0}
