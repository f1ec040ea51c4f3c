"""The loop with which `learn_from_search.py` and `rehearse.py` change a strong network a little."""

import argparse
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

import go_rl
from go_rl.common.files import write_atomically
from go_rl.games import Go
from go_rl.nets.backends.tied.convert import convert
from go_rl.nets.backends.tied.kernels import Weights
from go_rl.nets.checkpoint import load_checkpoint, read_checkpoint, save_checkpoint
from go_rl.nets.network import Experience, Network
from go_rl.training.data.dataset import Dataset
from go_rl.training.data.game_store import Samples
from go_rl.training.data.records import TrainingRecords
from go_rl.training.learner import Learner, LearnerConfig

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

Batches = Callable[[Learner, Network, Sequence[Dataset]], Iterator[Samples]]  # The network is the first one.


def parser_for(description: str | None) -> argparse.ArgumentParser:
    epilog = "The same command resumes. A network from earlier in the run lies in the result's place until it ends."
    parser = argparse.ArgumentParser(description=description, epilog=epilog)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("result", type=Path)
    parser.add_argument("--data", type=Path, nargs="+", default=[], help="records, for the games to start from")
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--share", type=float, default=1.0, help="of the change in the weights that is kept")
    return parser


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


def learn(options: argparse.Namespace, config: LearnerConfig, batches: Batches, teachers: Sequence[Path] = ()) -> None:
    sources, samples = [options.checkpoint, *teachers], options.samples
    if options.result.resolve() in [each.resolve() for each in sources]:
        raise SystemExit(f"the result must be another file, since the run keeps learning from {options.result}")
    start, records = load_checkpoint(options.checkpoint), TrainingRecords(options.data)
    progress, state = read_checkpoint(options.checkpoint)["progress"], options.result.with_suffix(".state")
    old, new = (start.adapted(start.game, start.config.newest()) for _ in range(2))
    old.mixed_sizes = new.mixed_sizes = start.mixed_sizes
    earlier, games = start.experience
    if games is not None and (marks := records.marks()) is not None:
        games = np.union1d(games, marks)

    learner = Learner(new, config, "cpu")
    origin = [records.digest, start.checksum(), *(load_checkpoint(each).checksum() for each in teachers)]
    if state.exists():
        if (saved := torch.load(state)).get("origin") != origin:
            raise SystemExit(f"{state} is from a run with other checkpoints or data: choose another result")
        learner.load_state_dict(saved)
    own = Go(old.game.size)
    datasets = [Dataset(own, old.encoder, go_rl.read_records(path, size=own.size)) for path in options.data]
    with tqdm(total=samples, initial=learner.samples_seen, unit=" samples", disable=None) as bar:
        for batch in batches(learner, old, datasets):
            learner.step(batch, learner.samples_seen / samples)
            bar.update(len(batch.values))
            if learner.steps % STEPS_BETWEEN_SAVES == 0 or learner.samples_seen >= samples:
                learner.recent_measures()  # They would pile up.
                network = between(old, learner.checked_network(), options.share)
                network.experience = Experience(earlier + learner.samples_seen, games)
                save_checkpoint(network, options.result, **progress)
                torch.save(learner.state_dict() | {"origin": origin}, content := io.BytesIO())
                write_atomically(state, content.getvalue())
            if learner.samples_seen >= samples:
                break
    state.unlink()
