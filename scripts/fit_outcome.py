#!/usr/bin/env python3
"""Fit only the small head that gives a strong network's lead, on the replay buffers of some self-play runs.

Training the whole network on the few games that a CPU plays makes its win rates worse. Here the trunk stays as it is,
and the win rate at the usual komi is held to what it was, so the network keeps its strength.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss, smooth_l1_loss

import go_rl
from go_rl.nets.checkpoint import load_checkpoint, read_checkpoint, save_checkpoint
from go_rl.nets.network import Network, as_float_planes
from go_rl.nets.resnet import ResNet
from go_rl.nets.symmetric_weights import ties_of
from go_rl.training.data.dataset import Dataset

STEPS, BATCH, RATE = 3000, 512, 1e-3
LEAD_WEIGHT, HOLD_WEIGHT = 2.0, 30.0


@torch.no_grad()
def head_inputs(network: Network, run: Path, positions: int) -> list[Tensor]:
    """For N positions: the trunk's [N, channels] means, and the [N] counts, extra komis, values and leads."""
    dataset = Dataset(network.game, network.encoder, go_rl.read_records(run, size=network.game.size))
    module, indices, means, batches = network.module, dataset.with_moves(positions), [], []
    assert isinstance(module, ResNet)
    with module.board_head.register_forward_pre_hook(lambda _, inputs: means.append(inputs[0])):
        for some in np.array_split(indices, len(indices) // 64):
            samples = dataset.samples(some)
            planes, values, leads = map(torch.from_numpy, (samples.planes, samples.values, samples.leads))
            planes = as_float_planes(planes)
            counts = module(planes)["ownership"].sum(dim=1)
            batches.append((means.pop(), counts, module.with_usual_komi(planes)[1], values, leads))
    return [torch.cat(column) for column in zip(*batches, strict=True)]


def fit(network: Network, means: Tensor, counts: Tensor, komis: Tensor, values: Tensor, leads: Tensor) -> None:
    module, size = network.module, network.game.size
    assert isinstance(module, ResNet)
    before, ties = module.board_head(means).detach(), ties_of(network)
    assert ties, "the shipped networks owe their speed to tied weights"
    win_rates_before = module.outcome(counts, before[:, 2:], 0.0, size)[1].sigmoid()
    for parameter in module.parameters():  # The ties span them all, though only the head's learn.
        parameter.grad = torch.zeros_like(parameter)
    optimiser = torch.optim.Adam(module.board_head.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for rows in torch.randint(len(means), (STEPS, BATCH)):
        terms = module.board_head(means[rows])
        lead, logits = module.outcome(counts[rows], terms[:, 2:], komis[rows], size)
        _, usual_logits = module.outcome(counts[rows], terms[:, 2:], 0.0, size)
        loss = cross_entropy(logits, (values[rows] + 1) / 2)
        loss += LEAD_WEIGHT * smooth_l1_loss(lead / size, leads[rows] / size, beta=0.25)
        loss += HOLD_WEIGHT * cross_entropy(usual_logits, win_rates_before[rows])
        loss += mse_loss(terms[:, :2], before[rows, :2])  # The same head gives the logits of passing.
        optimiser.zero_grad(set_to_none=False)
        loss.backward()
        ties.share_gradients()
        optimiser.step()
        schedule.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--positions", type=int, default=50_000, help="the most from each run")
    options = parser.parse_args()
    torch.manual_seed(0)
    old = load_checkpoint(options.checkpoint)
    new = old.adapted(old.game, old.config.newest())
    new.mixed_sizes = old.mixed_sizes
    fit(new, *map(torch.cat, zip(*(head_inputs(new, run, options.positions) for run in options.runs), strict=True)))
    save_checkpoint(new, options.result, **read_checkpoint(options.checkpoint)["progress"])
