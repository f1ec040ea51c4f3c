"""What a run hands over: after fine-tuning, after overfitting, and after its files or its clock have had accidents."""

import dataclasses
import re
import shutil

import numpy as np
import pytest
import torch
from helpers import ROOT, random_records
from run_helpers import ON_CPU, TINY, curves, same_weights, state_of

import go_rl as library
from go_rl.common.errors import InputError
from go_rl.nets import network as network_module
from go_rl.nets import resnet
from go_rl.nets.backends.devices import check_gradient
from go_rl.nets.backends.evaluators import disagreement
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.records.record import Result
from go_rl.training.learner import Learner

SMALL, FIVE = ROOT / "checkpoints/go9-small.pt", library.load_game("go:size=5")


def change_from(path, run):
    networks = load_checkpoint(path), load_checkpoint(run / "latest.pt")
    planes = sample_planes(networks[0].game, networks[0].encoder, TorchEvaluator(networks[0]))
    return disagreement(*(TorchEvaluator(each)(planes) for each in networks))


@pytest.mark.parametrize("trainer", ["supervised", "selfplay"])
def test_a_short_run_hardly_changes_a_good_network(go_rl, tmp_path, trainer):
    library.write_records(library.read_records()[:20], tmp_path / "games.sgf")
    command = [f"train-{trainer}", "--init", SMALL, *ON_CPU, "--set", "steps=30", "--set", "validation_share=0"]
    command += ["--data", tmp_path / "games.sgf"] if trainer == "supervised" else ["--actors", 0]
    assert go_rl(*command, "--run", tmp_path / "gentle")[0] == 0
    assert go_rl(*command, "--run", tmp_path / "rough", "--set", "learner.warmup_share=0")[0] == 0
    assert 0 < 2 * change_from(SMALL, tmp_path / "gentle") < change_from(SMALL, tmp_path / "rough")
    assert load_checkpoint(tmp_path / "gentle/latest.pt").experience.samples == 6_300_000 + 30 * 128


def test_an_overfitted_run_hands_over_its_best_network(go_rl, games_file, tmp_path):
    command = ["train-supervised", "--run", tmp_path, "--data", games_file, *ON_CPU, "--set", "steps=400"]
    errors = go_rl(*command, "--set", "learner.batch_size=64")[2]
    losses = curves(tmp_path)["validation/loss"]
    best = min(losses, key=lambda point: point.value)
    assert (losses[-1].value > best.value + 0.2, f"step {best.step} did best" in errors) == (True, True)
    assert re.findall(r"Held-out games, (\w+)", errors) == ["before", "after"]
    held_out = library.read_records(games_file, held_out=True)
    error = next(each.value for each in curves(tmp_path)["validation/value_error"] if each.step == best.step)
    result = library.load_checkpoint(tmp_path / "latest.pt")
    assert result.steps == 400 and result.predict(held_out).accuracy().value_error == pytest.approx(error, abs=0.01)
    go_rl(*command, "--set", "steps=401", "--set", "validation_share=0")
    assert load_checkpoint(tmp_path / "latest.pt").experience.samples == 401 * 64  # Nothing speaks against the newest.


def test_games_that_a_network_has_learned_are_never_held_out(go_rl, games_file, tmp_path):
    command = ["train-supervised", "--data", games_file, *ON_CPU, "--set", "steps=1"]
    figures = r"Held-out games, after: .* over (\d+) positions"
    first = re.findall(figures, go_rl(*command, "--run", tmp_path / "first")[2])
    again = [*command, "--set", "validation_share=0.5", "--init", tmp_path / "first/latest.pt"]
    assert re.findall(figures, go_rl(*again, "--run", tmp_path / "second")[2]) == first != []
    go_rl(*command, "--run", tmp_path / "all", "--set", "validation_share=0")
    errors = go_rl(*command, "--run", tmp_path / "none", "--init", tmp_path / "all/latest.pt")[2]
    assert ("No game can be held out" in errors, "Held-out games" in errors) == (True, False)


def test_nor_are_the_games_of_its_own_self_play(go_rl, tmp_path):
    go_rl("train-selfplay", "--run", tmp_path / "zero", "--game", FIVE, "--actors", 0, *TINY, "--set", "steps=20")
    again = ["--init", tmp_path / "zero/latest.pt", "--data", tmp_path / "zero/games", *ON_CPU, "--set", "steps=1"]
    assert "No game can be held out" in go_rl("train-supervised", "--run", tmp_path / "again", *again)[2]


@pytest.mark.parametrize(("name", "least"), [("go9", 100_000), ("go19", 170_000)])
def test_the_shipped_networks_list_their_games(name, least):
    assert len(load_checkpoint(ROOT / f"checkpoints/{name}.pt").experience.games) > least


def test_one_players_moves_are_learned_and_the_others_are_not(go_rl, tmp_path):
    """Ada opens in the centre, and her opponent in a corner."""
    records = []
    for number, record in enumerate(random_records(FIVE, 90, length=1)):
        first, names = (12, ("Ada", "Bo")) if number < 30 else (0, ("Bo", "Ada"))
        others = np.random.default_rng(number).permutation([6, 8, 16, 18, 2, 10, 14, 22])[:3]
        moves = np.array([*zip((0, 1, 0, 1), (first, *others), strict=True)], np.int16)
        records.append(dataclasses.replace(record, moves=moves, names=names, result=None))
    library.write_records(records, tmp_path / "games.sgf")
    data, settings = ["--data", tmp_path / "games.sgf"], [*ON_CPU, "--set", "steps=60", "--set", "validation_share=0"]
    corner_shares = []
    for player in ("Ada", ""):
        run = tmp_path / f"run-{player}"
        go_rl("train-supervised", "--run", run, *data, *settings, "--set", f"data.player={player}")
        first_moves = library.load_checkpoint(run / "latest.pt").evaluate(FIVE.initial_state()).candidates
        corner_shares.append(sum(each.prior for each in first_moves if each.action in (0, 4, 20, 24)))
    assert (corner_shares[0] < 0.05, corner_shares[1] > 0.4) == (True, True)
    assert "neither player is 'Ad'" in go_rl("evaluate", run / "latest.pt", *data, "--player", "Ad")[2]


def test_the_value_loss_is_of_the_games_that_have_a_result(go_rl, tmp_path):
    results = [Result(number % 2, "resignation") if number < 20 else None for number in range(40)]
    records = [
        dataclasses.replace(*pair[:1], result=pair[1]) for pair in zip(random_records(FIVE, 40), results, strict=True)
    ]
    library.write_records(records, tmp_path / "games.sgf")
    go_rl("train-supervised", "--run", tmp_path / "run", "--data", tmp_path / "games.sgf", *TINY, "--set", "steps=4")
    assert curves(tmp_path / "run")["loss/value"][-1].value > 0.6  # A coin has 0.69.


def test_a_run_refuses_changed_data(go_rl, games_file, tmp_path):
    folder = shutil.copytree(games_file.parent, tmp_path / "games")
    command = ["train-supervised", "--run", tmp_path / "run", "--data", folder, *TINY]
    go_rl(*command, "--set", "steps=1")
    (folder / games_file.name).rename(folder / "renamed.sgf")
    assert go_rl(*command, "--set", "steps=2")[0] == 0
    (folder / "renamed.sgf").write_bytes(games_file.read_bytes().replace(b"RE[W", b"RE[B"))
    code, _, errors = go_rl(*command, "--set", "steps=3")
    assert (code, "files of --data have changed" in errors, "--init" in errors) == (1, True, True)


def test_a_cut_network_is_rebuilt_and_a_cut_state_says_how_to_go_on(go_rl, games_file, tmp_path):
    run, command = tmp_path / "run", ["train-supervised", "--data", games_file, *TINY, "--set", "steps=20"]
    go_rl(*command, "--run", run)
    shutil.copytree(run, tmp_path / "whole")
    (run / "latest.pt").write_bytes((run / "latest.pt").read_bytes()[:999])
    assert "training command rebuilds it" in go_rl("evaluate", run / "latest.pt", "--data", games_file)[2]
    assert "rebuilt from state.pt" in go_rl(*command, "--run", run)[2]
    assert same_weights(run, tmp_path / "whole")
    (run / "state.pt").write_bytes((run / "state.pt").read_bytes()[:999])
    code, _, errors = go_rl(*command, "--run", run)
    assert (code, f"--init {run / 'latest.pt'}" in errors) == (1, True)
    assert go_rl(*command, "--run", tmp_path / "next", "--init", run / "latest.pt")[0] == 0


def test_sleep_is_not_counted_against_the_minutes(go_rl, games_file, tmp_path, monkeypatch):
    """Each step takes a second, and the machine sleeps for an hour after the third."""
    steps, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *arguments: steps.append(step(*arguments)))
    monkeypatch.setattr("go_rl.common.pauses.paused_seconds", lambda: 3600 * (len(steps) >= 3))
    monkeypatch.setattr("time.perf_counter", lambda: len(steps) + 3600 * (len(steps) >= 3))
    go_rl("train-supervised", "--run", tmp_path, "--data", games_file, *TINY, "--minutes", 0.1)
    assert (len(steps), state_of(tmp_path)["schedule"]["seconds"]) == (6, 6)


def test_a_device_with_a_wrong_gradient_is_refused(checkpoint):
    network, passes = load_checkpoint(checkpoint), []
    check_gradient(network, torch.device("cpu"))

    def fail_the_third_time(module, inputs, output):
        passes.append(module)
        output.register_hook(lambda gradient: gradient.flip(0) if len(passes) == 3 else gradient)

    network.module.trunk[0][0].register_forward_hook(fail_the_third_time)
    with pytest.raises(InputError, match="another gradient than the CPU"):
        check_gradient(network, torch.device("cpu"))


def test_on_apples_gpus_batch_normalisation_never_sees_channels_last(checkpoint, monkeypatch):
    layout = resnet.layout_for(torch.device("mps"))
    for module in (resnet, network_module):
        monkeypatch.setattr(module, "layout_for", lambda device: layout)
    network, seen = load_checkpoint(checkpoint).copy(), []

    def note(module, inputs, output):
        seen.append(inputs[0].is_contiguous())
        output.register_hook(lambda gradient: seen.append(gradient.is_contiguous()))

    norms = [each for each in network.module.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    for each in norms:
        each.register_forward_hook(note)
    sum(each.sum() for each in network.module.train()(torch.rand(4, 24, 5, 5)).values()).backward()
    assert seen == [True] * 2 * len(norms)
