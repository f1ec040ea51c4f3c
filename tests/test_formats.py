"""Files made by earlier releases. They are never made again: a new format adds a folder beside them.

The input planes are a format too, since stored networks were trained on them.
"""

import hashlib
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, play

from go_rl import PlainGame, load_game
from go_rl.compare.comparison_file import ComparisonFile, Match
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.encoders import load_encoder
from go_rl.nets.network import Network, NetworkConfig
from go_rl.search.mcts import MARGIN_SCALE
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.setup.migrate import migrate

FORMATS = Path(__file__).parent / "formats"


def as_released(evaluation, size):
    """Those releases gave the lead as the search squashes it."""
    return evaluation._replace(leads=np.tanh(evaluation.leads / (MARGIN_SCALE * size))).pack()[0]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("run-1", [0.3564, 0.3523, -0.02351, 0.2482, 0.37766]),
        ("run-2", [0.35476, 0.35098, -0.02474, 0.24365, 0.36951]),
        ("run-3", [0.32629, 0.27975, 0.32815, 0.44916, 0.26775]),
    ],
)
def test_an_old_checkpoint_still_gives_the_same_answers(run, expected):
    network, batch = (
        load_checkpoint(FORMATS / run / "latest.pt"),
        play("A1 A2 B2 pass C1 B1 D4 C2 pass", "go:size=5").as_batch(),
    )
    evaluation = TorchEvaluator(network)(network.encoder.encode(batch, batch.legal_mask()))
    assert as_released(evaluation, 5)[[0, 12, 25, 26, 27]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("elo-anchor.pt", [4.32414, 1.36659, -6.63878, -0.08268, -0.03027]),
        ("go9-small.pt", [2.15703, -3.09869, -19.99421, -0.06481, -0.02062]),
    ],
)
def test_the_first_releases_networks_answer_as_they_did_in_it(file, expected):
    """The logits of C3, E5 and the pass, the value and the margin, as that release's own code computes them."""
    network, batch = load_checkpoint(ROOT / "checkpoints" / file), play("E5 C4 D3 G6").as_batch()
    evaluation = TorchEvaluator(network)(network.encoder.encode(batch, batch.legal_mask()))
    assert as_released(evaluation, 9)[[20, 40, 81, 82, 83]] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_an_old_run_still_resumes_with_its_games(go_rl, tmp_path, name):
    run = shutil.copytree(FORMATS / name, tmp_path / "run")
    before = torch.load(run / "state.pt")
    assert go_rl("train-selfplay", "--run", run, "--set", "steps=12", "--actors", 0)[0] == 0
    after = torch.load(run / "state.pt")
    assert (before["learner"]["steps"], after["learner"]["steps"], after["session"]) == (10, 12, 2)
    assert (after["config"]["network.architecture"], after["config"]["network.encoder"]) == ("resnet-v1", "planes-v1")
    assert after["replay"]["windows"][5]["columns"]["game"][0] >= before["replay"][5]["columns"]["game"][0] > 0


class Corners(PlainGame):
    """Whoever holds two corners wins. A stone on the centre takes away the stone on A1."""

    size = 3

    def legal_actions(self, board, player):
        return np.flatnonzero(board == 0).tolist()

    def play(self, board, player, action):
        board[divmod(action, 3)] = 1 - 2 * player
        if action == 4:
            board[0, 0] = 0

    def winner(self, board):
        return next((player for player in (0, 1) if (board[::2, ::2] == 1 - 2 * player).sum() >= 2), None)


def seeded_game(game, seed):
    """The states of up to 120 moves, with a pass only by force. `random()` repeats on every version of Python."""
    rng, states = random.Random(seed), [game.initial_state()]
    while len(states) <= 120 and not states[-1].is_terminal:
        actions = [action for action in states[-1].legal_actions() if action < game.size**2] or [game.size**2]
        states.append(states[-1].play(actions[int(rng.random() * len(actions))]))
    return states


@pytest.mark.parametrize(
    ("name", "shape", "digest"),
    [
        ("go", (24, 9, 9), "0d8104c72c567dda"),
        ("go:size=5,komi=0.5,suicide=true", (24, 5, 5), "567952e8e262bc5d"),
        ("tictactoe", (3, 3, 3), "7c1d60ff76ebc3fc"),
        ("tictactoe:size=5,shape=angle", (3, 5, 5), "a590042115f3e263"),
        ("a user's game", (3, 3, 3), "b9f4731b9ec282b5"),
    ],
)
def test_the_default_planes_never_change(name, shape, digest):
    game = Corners() if name == "a user's game" else load_game(name)
    states = [state for seed in range(3) for state in seeded_game(game, seed)]
    if name == "go":
        states += [play("C3 pass"), game.initial_state(handicap=2)]
    planes = np.array([state.observe(load_encoder("planes-v1", game)) for state in states])
    assert np.array_equal(planes, np.array([state.observe() for state in states])[:, : shape[0]])
    assert (planes.dtype, planes.shape[1:]) == (np.float32, shape)
    assert hashlib.sha256(np.rint(planes * 4096).astype("<i4").tobytes()).hexdigest()[:16] == digest


def test_an_old_run_that_was_growing_goes_on_in_the_settings_that_were_free():
    old = torch.load(FORMATS / "run-2/state.pt")
    old |= {"growth": {"samples": 600_000}, "free": ["network.channels", "search.simulations"]}
    new = migrate(old)
    assert (new["stage"], min(new["stages"])) == (600_000, 2_500_000)
    assert new["stages"][2_500_000] == {"network.channels": 48, "search.simulations": 12}


def test_an_old_replay_buffer_learns_each_games_final_lead():
    game = load_game("go:size=5")
    replay = ReplayBuffer(game, game.default_encoder)
    replay.load_state_dict(migrate(torch.load(FORMATS / "run-2/state.pt"))["replay"])
    window, _ = replay.sample(1, np.random.default_rng(0))
    samples = window.samples(np.arange(len(window)))
    komi = samples.planes[:, -1, 0, 0] / 4  # for the player to move
    assert len(set(samples.leads)) > 1
    assert samples.leads == pytest.approx(samples.ownership.sum(axis=1) + komi)


def test_a_first_comparison_resumes_without_training_or_playing_again(go_rl, tmp_path):
    folder = shutil.copytree(FORMATS / "comparison-1", tmp_path / "run")
    stored = json.loads((folder / "comparison.json").read_bytes())
    for name in stored["finished"]:
        (folder / name).mkdir()
        save_checkpoint(Network(load_game("tictactoe"), NetworkConfig(1, 4)), folder / name / "latest.pt")
    flags = ["--game", "tictactoe", "--minutes", 0.03, "--actors", 0, "--games", 50, "--visits", 12, "--json"]
    code, output, errors = go_rl("compare", "--run", folder, *flags, *stored["variants"])
    assert (code, list(folder.glob("*/state.pt"))) == (0, []), errors
    assert [each["name"] for each in json.loads(output)["variants"]] == list(stored["variants"])
    assert json.loads((folder / "comparison.json").read_bytes())["matches"] == stored["matches"]


def test_a_third_run_resumes_with_its_games(go_rl, tmp_path):
    run = shutil.copytree(FORMATS / "run-3", tmp_path / "run")
    before = torch.load(run / "state.pt")
    assert go_rl("train-selfplay", "--run", run, "--set", "steps=12", "--actors", 0)[0] == 0
    after = torch.load(run / "state.pt")
    assert (before["version"], after["learner"]["steps"], after["session"]) == (3, 12, 2)
    first_games = [each["replay"]["windows"][5]["columns"]["game"][0] for each in (before, after)]
    assert 0 < first_games[0] <= first_games[1]


def test_a_second_comparison_opens_with_its_matches():
    saved = ComparisonFile(FORMATS / "comparison-2")
    names = [saved.run_name(variant, 1) for variant in ("default", "network.blocks=1")]
    assert (len(saved.matches), saved.matches[Match(*names, 10, 2)].games > 0) == (5, True)
