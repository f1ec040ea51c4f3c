#!/usr/bin/env python3
"""Teach a strong network the score on a CPU, where ordinary self-play would weaken it. See `searched_games.py`.

The same command resumes. A network from earlier in the run lies in the result's place until it ends.
"""

import argparse
import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from searched_games import SearchedGames
from tqdm import tqdm

import go_rl
from go_rl.common.files import write_atomically
from go_rl.games import Go
from go_rl.nets.backends.tied.convert import convert
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.backends.tied.kernels import Weights
from go_rl.nets.checkpoint import load_checkpoint, read_checkpoint, save_checkpoint
from go_rl.nets.network import Experience, Network
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples
from go_rl.training.data.records import TrainingRecords
from go_rl.training.learner import Learner, LearnerConfig

OWN_BATCHES, MIXED_BATCHES = 11, 3  # in a round, from each stream of the network's own board, and of another
STEPS_BETWEEN_SAVES = 200
LEARNER = LearnerConfig(
    muon_rate=0.0004,  # At 0.002, the steps' noise undoes the gain.
    adam_rate=0.00015,
    warmup_share=1e-9,  # Above 0, batch normalisation keeps its statistics.
    decay_share=0.7,
    average_steps=50,
    value_weight=3,
    margin_weight=5,
    ownership_weight=6,
)


def weights_of(network: Network) -> Weights:
    if (weights := convert(network)) is None:
        raise SystemExit("the network's weights must be tied, as the shipped ones are")
    return weights


def between(old: Network, new: Network, share: float) -> Network:
    """A part of the change keeps most of the gain, and little of the steps' noise (Wortsman et al., 2022, WiSE-FT)."""
    network = old.copy()
    for weights, learned in zip(network.module.parameters(), new.module.parameters(), strict=True):
        weights.data.lerp_(learned.data, share)
    return network


def batches(learner: Learner, old: Network, data: Sequence[Path]) -> Iterator[Samples]:
    """Threads play each round with the latest network, while the round before is learned."""
    rng, own = np.random.default_rng(learner.steps), Go(old.game.size)
    records = [Dataset(own, old.encoder, go_rl.read_records(path, size=own.size)) for path in data]
    boards = [(own, records, OWN_BATCHES)] * 2 + [(Go(size), [], MIXED_BATCHES) for size in old.mixed_sizes]
    first = weights_of(old)
    streams = [
        (SearchedGames(game, TiedEvaluator(first, game), starts, rng.spawn(1)[0]), count)
        for game, starts, count in boards
    ]
    played: list[Samples] = []
    with ThreadPoolExecutor() as threads:
        while True:
            latest = weights_of(learner.averaged)
            playing = [threads.submit(each.batches, TiedEvaluator(latest, each.game), count) for each, count in streams]
            yield from (played[index] for index in rng.permutation(len(played)))
            played = [batch for each in playing for batch in each.result()]


def learn(checkpoint: Path, result: Path, data: Sequence[Path], samples: int, share: float = 1.0) -> None:
    start, records = load_checkpoint(checkpoint), TrainingRecords(data)
    progress, state = read_checkpoint(checkpoint)["progress"], result.with_suffix(".state")
    old, new = (start.adapted(start.game, start.config.newest()) for _ in range(2))
    old.mixed_sizes = new.mixed_sizes = start.mixed_sizes
    earlier, games = start.experience
    if games is not None and (marks := records.marks()) is not None:
        games = np.union1d(games, marks)
    learner = Learner(new, LEARNER, "cpu")
    learner.use_threads(1, fixed=True)
    origin = f"{start.checksum()} {records.digest}"
    if state.exists():
        if (saved := torch.load(state))["origin"] != origin:
            raise SystemExit(f"{state} is from a run with another checkpoint or other data: choose another result")
        learner.load_state_dict(saved)
    with tqdm(total=samples, initial=learner.samples_seen, unit=" samples", disable=None) as bar:
        for batch in batches(learner, old, data):
            learner.step(batch, learner.samples_seen / samples)
            bar.update(len(batch.values))
            if learner.steps % STEPS_BETWEEN_SAVES == 0 or learner.samples_seen >= samples:
                learner.recent_measures()  # They would pile up.
                network = between(old, learner.checked_network(), share)
                network.experience = Experience(earlier + learner.samples_seen, games)
                save_checkpoint(network, result, **progress)
                torch.save(learner.state_dict() | {"origin": origin}, content := io.BytesIO())
                write_atomically(state, content.getvalue())
            if learner.samples_seen >= samples:
                break
    state.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("--data", type=Path, nargs="+", default=[], help="records, for the games to start from")
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--share", type=float, default=1.0, help="of the change in the weights that is kept")
    options = parser.parse_args()
    if options.result.resolve() == options.checkpoint.resolve():
        parser.error("the result must be another file, since the run keeps learning from the checkpoint")
    learn(options.checkpoint, options.result, options.data, options.samples, options.share)
