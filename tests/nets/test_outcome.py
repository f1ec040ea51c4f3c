"""One head gives both the lead and the value, at any komi, and an older network carries its value over to it."""

import dataclasses

import numpy as np
import pytest
import torch
from helpers import ROOT, play

from go_rl import load_game
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.encoders import load_encoder
from go_rl.nets.network import Network, NetworkConfig

KOMIS = np.array([0.5, 5.5, 7, 7.5, 31.5, 60.5, 300.5])


def evaluations(network, moves, komis, precision="float32"):
    batches = [play(moves, f"go:komi={komi}").as_batch() for komi in komis]
    planes = np.concatenate([network.encoder.encode(each, each.legal_mask()) for each in batches])
    return make_evaluator(network, precision=precision)(planes)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize(("moves", "sign"), [("E5 C3", -1), ("E5", 1)])
def test_komi_moves_the_lead_point_for_point_and_the_value_with_it(moves, sign, precision):
    torch.manual_seed(0)
    network = Network(load_game(), NetworkConfig(1, 8))
    for komis in (KOMIS, -KOMIS):
        _, values, leads, _ = evaluations(network, moves, komis, precision)
        assert leads - leads[0] == pytest.approx(sign * (komis - komis[0]), abs=1e-3)
        assert np.array_equal(np.sign(values), np.sign(leads))
        assert (np.diff(values[np.argsort(leads)]) >= 0).all()


@pytest.mark.parametrize("file", ["tests/formats/run-2/latest.pt", "checkpoints/go9-small.pt"])
def test_an_older_network_keeps_its_policy_and_value_in_the_newest_architecture(file):
    old = load_checkpoint(ROOT / file).adapted(load_game())
    new = old.adapted(old.game, dataclasses.replace(old.config.newest(), blocks=old.config.blocks + 1))
    assert (new.config.architecture, new.config.encoder) == ("resnet-v4", "planes-v2")
    for moves in ("E5", "E5 C4 D3 G6"):
        before, after = (evaluations(each, moves, [7.5]).pack()[0, :-2] for each in (old, new))
        assert after == pytest.approx(before, abs=1e-4)


def test_init_takes_an_older_network_to_the_newest_architecture(go_rl, tmp_path):
    init = ROOT / "tests/formats/run-2/latest.pt"
    status, printed, _ = go_rl("train-selfplay", "--run", tmp_path / "run", "--init", init, "--dry-run")
    assert (status, 'architecture = "resnet-v4"' in printed) == (0, True)


def test_the_first_planes_still_show_no_komi_beyond_32_points():
    batch = play("E5", "go:komi=60.5").as_batch()
    first, second = (load_encoder(name, batch.game)(batch)[0] for name in ("planes-v1", "planes-v2"))
    assert (first[-1, 0, 0], second[-1, 0, 0]) == (127 / 64, 60.5 / 16)
    assert np.array_equal(first[:-1], second[:-1])
