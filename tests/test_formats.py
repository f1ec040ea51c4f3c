"""Files made by earlier releases. They are never made again: a new format adds a folder beside them."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import play

from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    ("run", "expected"),
    [("run-1", [0.3564, 0.3523, -0.02351, 0.2482, 0.37766]), ("run-2", [0.35476, 0.35098, -0.02474, 0.24365, 0.36951])],
)
def test_an_old_checkpoint_still_gives_the_same_answers(run, expected):
    network, batch = (
        load_checkpoint(FORMATS / run / "latest.pt"),
        play("A1 A2 B2 pass C1 B1 D4 C2 pass", "go:size=5").as_batch(),
    )
    evaluation = TorchEvaluator(network)(network.encoder.encode(batch, batch.legal_mask()))
    assert evaluation.pack()[0, [0, 12, 25, 26, 27]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_an_old_run_still_resumes_with_its_games(go_rl, tmp_path, name):
    run = shutil.copytree(FORMATS / name, tmp_path / "run")
    before = torch.load(run / "state.pt")
    assert go_rl("train-selfplay", "--run", run, "--set", "steps=12", "--actors", 0)[0] == 0
    after = torch.load(run / "state.pt")
    assert (before["learner"]["steps"], after["learner"]["steps"], after["sittings"]) == (10, 12, 2)
    assert (after["config"]["network.architecture"], after["config"]["network.encoder"]) == ("resnet-v1", "planes-v1")
    assert after["replay"][5]["columns"]["game"][0] >= before["replay"][5]["columns"]["game"][0] > 0
