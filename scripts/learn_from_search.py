#!/usr/bin/env python3
"""Improve a strong network on a CPU, where ordinary self-play would weaken it. See `searched_games.py`."""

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

STEPS_BETWEEN_SAVES = 200
OWN_BATCHES, MIXED_BATCHES = 46, 4  # in a round: of the network's own board, and of each other one
LEARNER = LearnerConfig(
    muon_rate=0.0006,  # At 0.002, the steps' noise undoes the gain.
    adam_rate=0.00018,
    warmup_share=1e-9,  # Above 0, batch normalisation keeps its statistics.
    decay_share=0.7,
    average_steps=100,
    value_weight=8,
    margin_weight=8,
    ownership_weight=10,
)


def weights_of(network: Network) -> Weights:
    if (weights := convert(network)) is None:
        raise SystemExit("the network's weights must be tied, as the shipped ones are")
    return weights


def batches(learner: Learner, old: Network, records: Sequence[Dataset]) -> Iterator[Samples]:
    """A thread plays each round with the latest network, while the round before is learned."""
    learner.use_threads(1, fixed=True)
    rng, first = np.random.default_rng(learner.steps), weights_of(old)
    boards = [(Go(old.game.size), records, OWN_BATCHES), *((Go(size), [], MIXED_BATCHES) for size in old.mixed_sizes)]
    streams = [
        (SearchedGames(game, TiedEvaluator(first, game), starts, rng.spawn(1)[0]), count)
        for game, starts, count in boards
    ]
    played: list[Samples] = []
    with ThreadPoolExecutor(1) as thread:
        while True:
            latest = weights_of(learner.averaged)
            playing = [thread.submit(each.batches, TiedEvaluator(latest, each.game), count) for each, count in streams]
            yield from (played[index] for index in rng.permutation(len(played)))
            played = [batch for each in playing for batch in each.result()]


def learn(checkpoint: Path, result: Path, data: Sequence[Path], samples: int) -> None:
    if result.resolve() == checkpoint.resolve():
        raise SystemExit(f"the result must be another file, since the run keeps learning from {result}")
    start, records = load_checkpoint(checkpoint), TrainingRecords(data)
    progress, state = read_checkpoint(checkpoint)["progress"], result.with_suffix(".state")
    old, new = (start.adapted(start.game, start.config.newest()) for _ in range(2))
    old.mixed_sizes = new.mixed_sizes = start.mixed_sizes
    earlier, games = start.experience
    if games is not None and (marks := records.marks()) is not None:
        games = np.union1d(games, marks)

    learner, origin = Learner(new, LEARNER, "cpu"), [records.digest, start.checksum()]
    if state.exists():
        if (saved := torch.load(state)).get("origin") != origin:
            raise SystemExit(f"{state} is from a run with another checkpoint or other data: choose another result")
        learner.load_state_dict(saved)
    own = Go(old.game.size)
    datasets = [Dataset(own, old.encoder, go_rl.read_records(path, size=own.size)) for path in data]
    with tqdm(total=samples, initial=learner.samples_seen, unit=" samples", disable=None) as bar:
        for batch in batches(learner, old, datasets):
            learner.step(batch, learner.samples_seen / samples)
            bar.update(len(batch.values))
            if learner.steps % STEPS_BETWEEN_SAVES == 0 or learner.samples_seen >= samples:
                learner.recent_measures()  # They would pile up.
                network = learner.checked_network()
                network.experience = Experience(earlier + learner.samples_seen, games)
                save_checkpoint(network, result, **progress)
                torch.save(learner.state_dict() | {"origin": origin}, content := io.BytesIO())
                write_atomically(state, content.getvalue())
            if learner.samples_seen >= samples:
                break
    state.unlink()


if __name__ == "__main__":
    epilog = "The same command resumes. A network from earlier in the run lies in the result's place until it ends."
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("--data", type=Path, nargs="+", default=[], help="records, for the games to start from")
    parser.add_argument("--samples", type=int, required=True)
    learn(**vars(parser.parse_args()))
