"""A user's own module, encoder and losses, from training to play. The files in examples/ are run here."""

import io
import json
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import ROOT, WALLS, as_network, play, uniform_evaluator
from run_helpers import ON_CPU, curves, same_weights, state_of
from web_helpers import web_app

import go_rl as package
from go_rl.agents.courtesy import courteous
from go_rl.agents.neural import PuctAgent
from go_rl.agents.spec import parse_agent
from go_rl.frontends.gtp.commands import GtpServer
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.checkpoint import save_checkpoint
from go_rl.nets.network import Network, NetworkConfig

EXAMPLES, GAME = ROOT / "examples", package.load_game("go:size=5")
TRANSFORMER, AREA_NET = f"python:{EXAMPLES}/transformer.py:Transformer", f"python:{EXAMPLES}/extra_head.py:AreaNet"
FOUR_PLANES = f"python:{EXAMPLES}/four_planes.py:encode"
SMALL = [*ON_CPU, "--set", "learner.batch_size=16", "--set", "selfplay.games=8", "--set", "search.simulations=3"]
MODULE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, game, planes):
        super().__init__()
        self.layer = nn.Linear(planes * game.size**2, game.num_actions + 1)

    def forward(self, planes):
        out = self.layer(planes.view(planes.shape[0], -1))
        policy, value = out[:, 1:], out[:, 0].tanh()
        return {forward}

    def extra_losses(self, outputs, targets):
        return {extra}

def encode(batch):
    return {encode}
"""


def parts(architecture=None, encoder=None):
    names = {"architecture": architecture, "encoder": encoder}
    return [word for key, name in names.items() if name for word in ("--set", f"network.{key}={name}")]


def written(folder, forward='{"policy": policy, "value": value}', extra="{}", encode="batch.boards[:, None]"):
    """The names of a module and an encoder in a new file."""
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(MODULE.format(forward=forward, extra=extra, encode=encode))
    return f"python:{folder / 'mine.py'}:Net", f"python:{folder / 'mine.py'}:encode"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, games_file):
    """The transformer on four planes."""
    settings = {"network.architecture": TRANSFORMER, "network.encoder": FOUR_PLANES, "steps": 3, "device": "cpu"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "set_num_threads", lambda count: None)
        return package.train_supervised(tmp_path_factory.mktemp("own") / "run", games_file, settings=settings)


@pytest.mark.parametrize(
    "name", ["greedy:heuristic=learned,", "alphabeta:heuristic=learned,", "puct:visits=8,", "best:"]
)
def test_every_agent_plays_it_but_only_with_trust(trained, name):
    name, state = f"{name}checkpoint={trained.path}", play("C3", "go:size=5")
    assert package.load_agent(f"{name},trust=true", GAME).get_move(state, 0.05) in state.legal_actions()
    with pytest.raises(ValueError, match=r"needs to run the code python:.*transformer.py:Transformer.*trust=true"):
        package.load_agent(name, GAME)


def test_gtp_and_the_browser_analyse_and_play_with_it(trained):
    name, replies = f"best:checkpoint={trained.path},trust=true,seconds=0.05", io.StringIO()
    server = GtpServer(parse_agent(name), GAME)
    server.serve(["kata-genmove_analyze b ownership true", "final_status_list dead"], replies)
    assert re.fullmatch(r"=\n(info .* ownership .*\n)+play [A-E][1-5]\n\n= .*\n\n", replies.getvalue())
    with web_app([name], "go:size=5", seconds=0.05) as app:
        client = app.test_client()
        game = client.post("/api/games", json={"game": "go:size=5", "first": name, "second": "human"}).json
        assert len(client.post(f"/api/games/{game['key']}/analysis", json={}).json["ownership"]) == 25
        assert client.post(f"/api/games/{game['key']}/machine-move", json={"version": 0}).json["position"]["at"] == 1


def saved_module(folder, forward):
    """An untrained network with these heads."""
    torch.manual_seed(0)
    save_checkpoint(Network(GAME, NetworkConfig(architecture=written(folder, forward)[0])), folder / "mine.pt")
    return folder / "mine.pt"


@pytest.mark.parametrize("head", ["policy", "value"])
def test_a_figure_without_a_head_is_shown_nowhere(head, tmp_path):
    path, has_value = saved_module(tmp_path, f'{{"{head}": {head}}}'), head == "value"
    analysis = package.load_checkpoint(path, trust=True).evaluate(play("C3", "go:size=5"), visits=8)
    for each in (analysis, analysis.candidates[0]):
        assert (each.lead, each.win_rate is not None) == (None, has_value)
    assert analysis.ownership is None and "owners" not in analysis._repr_svg_()
    assert ("win rate" in repr(analysis)) == has_value

    name, replies = f"puct:checkpoint={path},trust=true,visits=8", io.StringIO()
    commands = ["kata-genmove_analyze b ownership true movesOwnership true rootInfo true", "lz-genmove_analyze w"]
    GtpServer(parse_agent(name), GAME).serve(commands, replies)
    assert replies.getvalue().count("\nplay ") == 2 and not re.search("score|wnership|  ", replies.getvalue())
    assert ("winrate" in replies.getvalue()) == has_value

    with web_app([name], "go:size=5", seconds=0.05) as app:
        client = app.test_client()
        key = client.post("/api/games", json={"game": "go:size=5", "first": name, "second": "human"}).json["key"]
        shown, graph = (
            client.post(f"/api/games/{key}/{view}", json={"agent": name}).json for view in ("analysis", "win-rates")
        )
    assert (shown["lead"], shown["ownership"]) == (None, None)
    assert (shown["winRate"] is not None) == (graph["rates"] is not None) == has_value

    for moves in (WALLS, f"{WALLS} pass"):  # Ending a game courteously asks for these figures too.
        state = play(moves, "go:rules=chinese")
        network = as_network(uniform_evaluator(state.game), state.game)._replace(has_value=has_value, has_lead=False)
        agent = courteous(PuctAgent(state.game.for_search(), network, 8, np.random.default_rng(0)))
        assert agent.get_move(state) in state.legal_actions()


def test_without_a_lead_a_review_goes_by_win_rate(go_rl, tmp_path):
    # White could end the game with a win at move 4, but plays on.
    (tmp_path / "game.sgf").write_text("(;SZ[5]KM[7.5]RU[Tromp-Taylor];B[cc];W[bb];B[];W[aa];B[dd])")
    path = saved_module(tmp_path / "value", '{"value": value * 0}')
    command = ["review", tmp_path / "game.sgf", "--to", tmp_path / "out", "--trust", "--visits", "60", "--checkpoint"]
    mistakes = {each["move"]: each for each in json.loads(go_rl(*command, path, "--json")[1])["mistakes"]}
    assert (mistakes[4]["best"], mistakes[4]["points_lost"]) == ("pass", None)
    assert mistakes[4]["win_rate_lost"] == pytest.approx(0.5, abs=0.1)
    assert "Win % lost" in go_rl(*command, path)[1]
    assert re.search(r"A5 loses [45]\d.\d percentage points of win rate", (tmp_path / "out/game.sgf").read_text())
    code, _, message = go_rl(*command, saved_module(tmp_path / "policy", '{"policy": policy}'))
    assert code and "a review needs a value" in message


def test_its_encoder_gives_its_input_and_plain_observe_is_unchanged(trained):
    state, encode = play("C3", "go:size=5"), runpy.run_path(str(EXAMPLES / "four_planes.py"))["encode"]
    assert state.observe(trained.encoder).sum(axis=(1, 2)).tolist() == [0, 1, 24, 0]
    assert np.array_equal(state.observe(encode), state.observe(trained.encoder))
    assert np.array_equal(state.observe(package.load_checkpoint().encoder), state.observe())
    assert state.observe().shape == (24, 5, 5)


def test_commands_run_its_code_only_with_trust(go_rl, trained, games_file, tmp_path):
    commands = [
        ["evaluate", trained.path, "--data", games_file],
        ["export", trained.path, tmp_path / "model.onnx"],
        ["match", f"policy:checkpoint={trained.path}", "random", "--game", "go:size=5", "--games", 1],
        [
            "train-supervised",
            "--run",
            tmp_path / "run",
            "--init",
            trained.path,
            "--data",
            games_file,
            "--set",
            "steps=1",
        ],
    ]
    for command in commands:
        code, _, errors = go_rl(*command)
        assert (code, "transformer.py:Transformer" in errors, "--trust" in errors) == (1, True, True)
        assert go_rl(*command, "--trust")[0] == 0


def test_an_untrusted_file_is_not_even_imported(go_rl, checkpoint, tmp_path):
    (tmp_path / "sly.py").write_text("open(__file__ + '.ran', 'w')")
    for key in ("architecture", "encoder"):
        content, name = torch.load(checkpoint), f"python:{tmp_path / 'sly.py'}:Net"
        content["network"][key] = name
        torch.save(content, tmp_path / "sly.pt")
        with pytest.raises(ValueError, match="trust=True"):
            package.load_checkpoint(tmp_path / "sly.pt")
        (tmp_path / "sly.toml").write_text(f"network.{key} = {json.dumps(name)}")
        assert "--trust" in go_rl("train-selfplay", "--run", tmp_path / "run", "--config", tmp_path / "sly.toml")[2]
    assert not (tmp_path / "sly.py.ran").exists()


def test_a_run_resumes_if_its_code_is_named_or_trusted_even_after_moving(go_rl, games_file, tmp_path, monkeypatch):
    written(tmp_path / "first")
    monkeypatch.chdir(tmp_path / "first")
    command = ["train-supervised", "--run", "run", "--data", games_file, *SMALL]
    named = parts("python:mine.py:Net", "python:mine.py:encode")
    assert go_rl(*command, *named, "--set", "steps=1")[0] == 0
    monkeypatch.chdir(tmp_path)
    assert package.load_checkpoint("first/run/latest.pt", trust=True).steps == 1
    monkeypatch.chdir(shutil.move("first", "second"))
    assert "--trust" in go_rl(*command, "--set", "steps=2")[2]
    assert "mine.py:encode" in go_rl(*command, *named[:2], "--set", "steps=2")[2]
    assert go_rl(*command, "--trust", "--set", "steps=2")[0] == go_rl(*command, *named, "--set", "steps=3")[0] == 0
    assert "cannot become" in go_rl(*command, *parts(AREA_NET), "--trust", "--set", "steps=4")[2]


def test_self_play_trains_an_extra_head_on_small_boards_too_and_names_its_back_end(go_rl, tmp_path):
    settings = [*SMALL, *parts(AREA_NET, FOUR_PLANES), "--set", "steps=30"]
    code, _, errors = go_rl("train-selfplay", "--run", tmp_path, "--game", "go:size=6", "--actors", 1, *settings)
    assert (code, "Self-play runs the network on ONNX Runtime" in errors) == (0, True)
    assert {name for name in curves(tmp_path) if "loss" in name} == {"loss/policy", "loss/value", "loss/area"}
    assert 5 in state_of(tmp_path)["replay"]["windows"]


@pytest.mark.parametrize(("head", "refused"), [("value", False), ("policy", True)])
def test_one_head_is_enough_and_a_fixed_size_skips_small_boards(go_rl, tmp_path, head, refused):
    names, run = written(tmp_path, f'{{"{head}": {head}}}'), tmp_path / "run"
    settings = [*SMALL, *parts(*names), "--set", "steps=2"]
    code, _, errors = go_rl("train-selfplay", "--run", run, "--game", "go:size=6", "--actors", 0, *settings)
    assert (code, "skips the small boards" in errors) == (0, True)
    assert {name for name in curves(run) if "loss" in name} == {f"loss/{head}"}
    options = f"checkpoint={run / 'latest.pt'},trust=true"
    agents = f"puct:visits=4,{options}", f"greedy:heuristic=learned,{options}"
    assert go_rl("match", agents[0], "random", "--game", "go:size=6", "--games", 1)[0] == 0
    assert ("needs a value" in go_rl("match", *agents, "--game", "go:size=6", "--games", 1)[2]) == refused
    assert "depend on the board's size" in go_rl("match", *agents, "--game", "go:size=5")[2]


@pytest.mark.parametrize(
    ("mistake", "complaint", "line"),
    [
        ({"forward": '{"policy": out}'}, '"policy" of shape [5, 26] for 5 positions, not [5, 27]', 10),
        ({"forward": '{"value": value[:, None]}'}, '"value" of shape [5] for 5 positions, not [5, 1]', 10),
        ({"forward": '{"value": value + 5}'}, "from -1 to 1", 10),
        ({"forward": "policy, value"}, "not a tuple", 10),
        ({"forward": '{"values": value}'}, 'with a "policy" or a "value"', 10),
        ({"forward": '{"value": value.detach()}'}, "nothing to train", 10),
        ({"forward": '{"value": self.layer(out)}'}, "mat1 and mat2 shapes", 13),
        ({"forward": '{"value": value if not self.training else 1 / 0}'}, "ZeroDivisionError", 13),
        ({"extra": '{"mine": outputs["value"]}'}, "one number as the loss 'mine', not shape [5]", 15),
        ({"extra": '{"value": outputs["value"].sum()}'}, "another name", 15),
        ({"extra": 'targets["score"]'}, "KeyError: 'score'", 16),
        ({"encode": "batch.boards"}, "shape [B, P, S, S], here [5, P, 5, 5], not [5, 5, 5]", 18),
        ({"encode": "batch.bords"}, "AttributeError", 19),
    ],
)
def test_a_mistake_is_reported_with_its_line_before_training(go_rl, tmp_path, mistake, complaint, line):
    arguments = ["--run", tmp_path / "run", "--game", "go:size=5", "--set", "steps=1", "--actors", 0]
    code, _, errors = go_rl("train-selfplay", *arguments, *SMALL, *parts(*written(tmp_path, **mistake)))
    assert (code, (tmp_path / "run").exists(), len(errors.splitlines())) == (1, False, 1)
    assert complaint in errors
    assert f"(mine.py, line {line})" in errors


@pytest.mark.parametrize(
    ("forward", "backend"),
    [
        ('{"value": value}', "ONNX Runtime (float32)"),
        ('{"value": torch.special.erfcx(value).tanh()}', "torch"),  # ONNX has no such operator.
        ('{"value": value if planes.sum() > 9 else -value}', "torch"),  # Tracing would fix one branch.
    ],
)
def test_what_onnx_cannot_run_correctly_runs_on_torch(tmp_path, forward, backend):
    architecture, encoder = written(tmp_path, forward, encode="abs(batch.boards[:, None])")
    assert make_evaluator(Network(GAME, NetworkConfig(architecture=architecture, encoder=encoder))).backend == backend


def test_convolutions_run_in_int8_only_if_that_is_accurate():
    torch.manual_seed(0)
    network = Network(GAME, NetworkConfig(architecture=AREA_NET))
    assert make_evaluator(network).backend == "ONNX Runtime (int8)"
    network.module.body[-2].bias.data[0] = 1000  # One huge activation leaves int8 no precision for the others.
    network.module.move_head.weight.data *= 1000
    network.module.move_head.weight.data[0, 0] = 0
    assert make_evaluator(network).backend == "ONNX Runtime (float32)"


def test_an_export_takes_float_planes_in_any_number_and_names_its_game(go_rl, trained, tmp_path):
    assert go_rl("export", trained.path, tmp_path / "model.onnx", "--trust")[0] == 0
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert session.get_modelmeta().custom_metadata_map["game"] == str(trained.game)
    assert [(each.name, each.shape) for each in session.get_outputs()] == [
        ("policy", ["batch", 26]),
        ("value", ["batch"]),
        ("ownership", ["batch", 25]),
    ]
    for count in (1, 7):
        (value,) = session.run(["value"], {"planes": GAME.batch(count).observe(trained.encoder)})
        assert (value + 1) / 2 == pytest.approx([trained.evaluate(GAME.initial_state()).win_rate] * count, abs=1e-4)


def test_the_onnx_example_agrees_with_the_package_without_importing_it(go_rl, tmp_path):
    assert go_rl("export", ROOT / "checkpoints/go9-small.pt", tmp_path / "small.onnx")[0] == 0
    blocked = (
        "import runpy, sys; sys.modules.update(go_rl=None, torch=None); sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    )
    command = [sys.executable, "-c", blocked, EXAMPLES / "run_onnx.py", tmp_path / "small.onnx"]
    value = float(subprocess.check_output(command, text=True).split()[-1])
    analysis = package.load_checkpoint(ROOT / "checkpoints/go9-small.pt").evaluate(play(""))
    assert (value + 1) / 2 == pytest.approx(analysis.win_rate, abs=0.05)


def test_the_plain_loop_example_runs(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["plain_loop.py", "1"])
    runpy.run_path(str(EXAMPLES / "plain_loop.py"))
    assert "learned against stones, 2 games" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["alphazero.py", "policy_gradient.py"])
def test_a_reinforcement_learning_example_runs(name, monkeypatch, capsys):
    """tests/games/test_othello.py plays othello.py."""
    monkeypatch.setattr(sys, "argv", [name, "0", "go:size=4"])
    runpy.run_path(str(EXAMPLES / name))
    assert "Against greedy: " in capsys.readouterr().out
    source = (EXAMPLES / name).read_text(encoding="utf-8")
    assert source.count("\n") < 100 and not re.search(r"(from|import) go_rl\.|\._(?!_init__)", source)


def test_a_script_trains_a_class_of_its_own_by_self_play(tmp_path):
    """Without a main guard, which other processes would need."""
    script = MODULE.format(forward='{"policy": policy, "value": value}', extra="{}", encode="batch.boards[:, None]")
    script += """
import go_rl
settings = {"network.architecture": Net, "network.encoder": "python:__main__.encode", "steps": 2, "device": "cpu"}
latest = go_rl.train_selfplay("run", "tictactoe", settings=settings)
print(latest.steps, latest.evaluate(latest.game.initial_state(), visits=5).visits)
"""
    (tmp_path / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "2 5\n"


def test_self_play_in_one_process_repeats_bit_for_bit_however_time_passes(tmp_path, monkeypatch):
    settings = {"steps": 90, "device": "cpu", "learner.batch_size": 16, "network.blocks": 1, "network.channels": 8}
    settings |= {"selfplay.games": 8}
    monkeypatch.setattr("subprocess.Popen", None)
    for run, seed in (("first", 1), ("other", 2), ("again", 1)):
        if run == "again":
            monkeypatch.setattr(
                "go_rl.training.schedule.Schedule.due", lambda self, task, every: self.steps % 4 == 1 and task != "elo"
            )
        package.train_selfplay(tmp_path / run, "go:size=6", settings=settings, seed=seed, actors=0)
    assert [same_weights(tmp_path / "first", tmp_path / run) for run in ("again", "other")] == [True, False]
