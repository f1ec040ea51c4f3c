#!/usr/bin/env python3
"""Teach a strong network what its own long searches find. On a CPU, this gains where ordinary self-play loses.

The few games that a CPU can play have results that are mostly noise, so none is a target: values and leads are those
of the searches that follow, and ownership is held to what it was. A game can therefore stop once it is decided.
"""

import argparse
import io
import math
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from go_rl.arena.openings import random_opening
from go_rl.common.files import write_atomically
from go_rl.games import Go
from go_rl.games.base import NO_ACTION
from go_rl.nets.backends.evaluators import Backend, make_evaluator
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.checkpoint import load_checkpoint, read_checkpoint, save_checkpoint
from go_rl.nets.losses import log_errors
from go_rl.nets.network import Network, as_float_planes
from go_rl.nets.resnet import ResNet
from go_rl.nets.symmetric_weights import ties_of
from go_rl.search.cache import CachedEvaluator
from go_rl.search.config import TUNED
from go_rl.search.mcts import BatchedSearch
from go_rl.training.data.game_store import Samples
from go_rl.training.learner import Learner, LearnerConfig

GAMES_IN_FILE, DECIDED, DECAY, PRIOR_SHARE = 8, 0.9, 0.9, 0.15
POINTS_IN_BATCH, POSITIONS_FOR_DOUBTS, RIDGE = 11_000, 24_000, 300
LEARNER = LearnerConfig(
    muon_rate=0.0004,  # At 0.002, the steps' noise undoes the gain.
    adam_rate=0.00015,
    warmup_share=1e-9,  # Above 0, batch normalisation keeps its statistics.
    decay_share=0.8,
    average_steps=100,
    value_weight=3,
    margin_weight=2,
)

# Arrays of N rows, for the player to move: planes, legal, and the search's policies, values and leads. Then
# later_values and later_leads, which are the lambda-returns of those.
Positions = dict[str, np.ndarray]


def play(network: Network, visits: int, rng: np.random.Generator) -> Positions:
    game, encoder = network.game, network.encoder
    states = game.batch([random_opening(game.initial_state(), 4, rng) for _ in range(GAMES_IN_FILE)])
    search = BatchedSearch(game, GAMES_IN_FILE, TUNED.search_config(visits), rng, encoder)
    evaluator = CachedEvaluator(make_evaluator(network), ignored=encoder.history)
    turns, decided_for = [], np.zeros(GAMES_IN_FILE)
    while (rows := np.flatnonzero(~states.done & (decided_for < 4))).size:
        playing, actions = states.take(rows), np.full(GAMES_IN_FILE, NO_ACTION)
        actions[rows], policies, values, leads = search.search(playing, evaluator)
        legal = playing.legal_mask()
        turns.append((rows, encoder.encode(playing, legal), legal, policies.astype(np.float16), values, leads))
        decided_for[rows] = np.where(np.abs(values) > DECIDED, decided_for[rows] + 1, 0)
        states.advance(actions)
    returns, positions = np.full((2, GAMES_IN_FILE), np.nan), []
    for rows, *columns in reversed(turns):
        found = np.array(columns[-2:])
        returns[:, rows] = np.where(np.isnan(returns[:, rows]), found, (1 - DECAY) * found - DECAY * returns[:, rows])
        positions.append((*columns, *returns[:, rows].astype(np.float32)))
    names = ("planes", "legal", "policies", "values", "leads", "later_values", "later_leads")
    return dict(zip(names, map(np.concatenate, zip(*positions, strict=True)), strict=True))


def positions_of(network: Network, games: int, visits: int, folder: Path) -> Positions:
    """The files of the same network and visits are used again."""
    files, name = [], f"{network.checksum():08x}-{network.game.size}-{visits}"
    for number in trange(math.ceil(games / GAMES_IN_FILE), desc=str(network.game), disable=None):
        if not (path := folder / f"{name}-{number}.npz").exists():
            positions = play(network, visits, np.random.default_rng(number))
            np.savez_compressed(content := io.BytesIO(), **positions)  # type: ignore[arg-type]
            write_atomically(path, content.getvalue())
        files.append(dict(np.load(path)))
    return {name: np.concatenate([each[name] for each in files]) for name in files[0]}


def samples(positions: Positions, rows: np.ndarray, teacher: Backend) -> Samples:
    """A share of the old policy stays in the target, for the moves that the search never tried."""
    planes, legal = positions["planes"][rows], positions["legal"][rows]
    assert isinstance(teacher, TiedEvaluator)
    logits, *_, ownership = teacher.all_heads(planes)
    priors = torch.tensor(np.where(legal, logits, -np.inf)).softmax(dim=1).numpy()
    policies = (1 - PRIOR_SHARE) * positions["policies"][rows] + PRIOR_SHARE * priors
    values, leads = positions["later_values"][rows], positions["later_leads"][rows]
    return Samples(planes, legal, policies, np.zeros_like(legal), values, leads, ownership)


@torch.no_grad()
def fit_doubts(network: Network, boards: list[Positions], rng: np.random.Generator) -> None:
    """By ridge regression, to the distance from the searched value. Adam's small steps would not get there."""
    module, means, errors, ties = network.module, [], [], ties_of(network)
    assert isinstance(module, ResNet) and module.doubt_head and ties
    total = sum(len(each["values"]) for each in boards)
    with module.doubt_head.register_forward_pre_hook(lambda _, inputs: means.append(inputs[0])):
        for positions in boards:
            count = len(positions["values"])
            for rows in rng.integers(count, size=(POSITIONS_FOR_DOUBTS * count // total // 16, 16)):
                values = module(as_float_planes(torch.from_numpy(positions["planes"][rows])))["value"]
                errors.append(log_errors(values, torch.from_numpy(positions["values"][rows]).float()) + values**2)
    inputs, targets = torch.cat(means), torch.cat(errors)
    centred = inputs - inputs.mean(dim=0)
    penalty = torch.diag(RIDGE * centred.var(dim=0) + 1e-6)
    module.doubt_head.weight[0] = torch.linalg.solve(centred.T @ centred + penalty, centred.T @ targets)
    ties.average([each.data for each in module.parameters()])
    module.doubt_head.bias[0] = (targets - inputs @ module.doubt_head.weight[0]).mean()


def learn(old: Network, boards: list[Positions], steps: int) -> Network:
    """The boards take turns, in proportion to their points."""
    rng, new = np.random.default_rng(0), old.adapted(old.game, old.config.newest())
    new.mixed_sizes = old.mixed_sizes
    sizes, points = [each["planes"].shape[-1] for each in boards], np.array([each["planes"].size for each in boards])
    teachers = [make_evaluator(old.on_board(Go(size))) for size in sizes]
    learner = Learner(new, LEARNER, "cpu")
    for step in trange(steps, disable=None):
        board = rng.choice(len(boards), p=points / points.sum())
        rows = rng.integers(len(boards[board]["values"]), size=POINTS_IN_BATCH // sizes[board] ** 2)
        learner.step(samples(boards[board], rows, teachers[board]), step / steps)
    new = learner.checked_network()
    fit_doubts(new, boards, rng)
    new.experience = old.experience._replace(samples=old.experience.samples + learner.samples_seen)
    return new


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("folder", type=Path, help="where the games' positions are kept")
    parser.add_argument(
        "--board", type=int, nargs=3, action="append", required=True, metavar=("SIZE", "GAMES", "VISITS")
    )
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    start = load_checkpoint(options.checkpoint)
    if not ties_of(start):
        parser.error("the network's weights must be tied, as the shipped ones are")
    played = [
        positions_of(start.on_board(Go(size)), games, visits, options.folder) for size, games, visits in options.board
    ]
    save_checkpoint(
        learn(start, played, options.steps), options.result, **read_checkpoint(options.checkpoint)["progress"]
    )
