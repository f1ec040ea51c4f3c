"""Every setting of a run, and the defaults that follow the game, the hardware and the time."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from go_rl.common.errors import InputError
from go_rl.common.processes import core_count
from go_rl.common.settings import override, setting
from go_rl.games import Game
from go_rl.nets.backends.hardware import find_device
from go_rl.nets.network import NetworkConfig
from go_rl.records.collection import Filters
from go_rl.search.config import SearchConfig
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.learner import LearnerConfig
from go_rl.training.parallel import distributed

Kind = Literal["supervised", "self-play"]

# The blocks and channels of a network that does not grow, for runs of up to so much effort.
_NETWORKS = {15: (3, 32), 80: (5, 32), 600: (6, 48), math.inf: (8, 64)}

# The stages of self-play from scratch: what changes after so many samples. docs/benchmarks.md has the measurements.
_STAGES: dict[int, dict[str, Any]] = {
    0: {
        "network": {"blocks": 3, "channels": 32},
        "learner": {"batch_size": 128, "muon_rate": 0.02, "adam_rate": 0.005, "average_steps": 30, "value_weight": 1.0},
        "search": {"simulations": 11, "candidates": 6, "value_scale": 0.7},
        "selfplay": {"search_value_share": 0.25, "search_value_decay": 0.8},
    },
    # From here on, the value is limited by the number of games. So they get cheaper, and its targets less noisy.
    600_000: {
        "network": {"blocks": 5},
        "learner": {"batch_size": 256, "adam_rate": 0.004, "average_steps": 60, "value_weight": 3.0},
        "search": {"simulations": 8, "candidates": 4, "value_scale": 0.5},
        "selfplay": {"search_value_share": 0.9, "search_value_decay": 0.85},
    },
    2_500_000: {
        "network": {"blocks": 6, "channels": 48},
        "learner": {"muon_rate": 0.015, "adam_rate": 0.003, "average_steps": 120},
        "search": {"simulations": 12},
    },
    8_000_000: {
        "network": {"blocks": 8, "channels": 64},
        "learner": {"muon_rate": 0.01, "adam_rate": 0.002, "average_steps": 250},
        "search": {"simulations": 16},
    },
}
_SMALL_BOARD_EFFORT = 4  # the most that a run of up to 9x9 spends on smaller boards
_FROM_SCRATCH = {"search.prior_temperature": 1.05, "selfplay.surprise_share": 0.6, "selfplay.reuse": 2.0}


@dataclass(frozen=True)
class Config:
    """The run as a whole."""

    device: str = setting("auto", "`cpu`, `cuda`, `cuda:1` or `mps`. `auto` takes a CUDA GPU if a usable one is there")
    steps: int = setting(0, "If above 0, the run lasts this many learner steps instead of `--minutes`", 0)
    validation_share: float = setting(0.02, "The share of the games in `--data` that is held out", 0, 0.5)
    shifted_komi_share: float = setting(
        0.0, "The share of the positions in `--data` that are learned with another komi, and the result with that", 0, 1
    )
    low_komi_results: bool = setting(
        True, "Whether to learn who won the games in `--data` whose komi is below 4 or unknown, besides their moves"
    )
    mixed_sizes: str = setting("", "Go: smaller boards that the network learns beside the game's own, such as `9,13`")
    mixed_share: float = setting(0.3, "The share of the samples that those boards divide equally", 0.01, 0.9)
    data: Filters = field(default_factory=Filters)
    network: NetworkConfig = field(default_factory=NetworkConfig)
    learner: LearnerConfig = field(default_factory=LearnerConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    selfplay: SelfPlayConfig = field(default_factory=SelfPlayConfig)

    def listed_sizes(self) -> list[int]:
        """Those of `mixed_sizes`, which may also be a TOML array. Raises InputError if it is no list of sizes."""
        words = re.findall(r"[^\s,]+", self.mixed_sizes.strip("[]()"))
        if not all(re.fullmatch(r"[2-9]|1[0-8]", word) for word in words):
            raise InputError(f"mixed_sizes must list board sizes from 2 to 18, such as 9,13, not {self.mixed_sizes!r}")
        return sorted(set(map(int, words)))

    def mixed_shares(self, board: Game) -> dict[int, float]:
        """Each mixed size's share of the samples while the run is on this board, which gets the rest."""
        sizes = self.listed_sizes()
        return {size: self.mixed_share / len(sizes) for size in sizes if size < board.size}

    def size_shares(self, board: Game) -> dict[int, float]:
        """`mixed_shares`, after the board's own."""
        mixed = self.mixed_shares(board)
        return {board.size: 1 - sum(mixed.values()), **mixed}


def device_of(settings: Mapping[str, Any]) -> torch.device:
    return find_device(override(Config(), settings).device)


def default_actors(device: torch.device) -> int:
    """On a CPU, half of the cores play and the others learn."""
    return max(1, distributed.own_cores() // (2 if device.type == "cpu" else 4))


def stage_settings(samples: float) -> dict[str, Any]:
    """By key. Every stage has the same keys."""
    reached = (stage for first, stage in _STAGES.items() if first <= samples)
    return {f"{part}.{name}": value for stage in reached for part in stage for name, value in stage[part].items()}


def _on_gpu(game: Game, device: torch.device) -> bool:
    return device.type != "cpu" and game.size > 5  # A small game is learned before a GPU's first batches would fill.


def grows(kind: Kind, game: Game, device: torch.device, from_scratch: bool) -> bool:
    """Does a run go through the stages? They were measured on CPUs."""
    return kind == "self-play" and from_scratch and game.size > 5 and device.type == "cpu"


def default_config(
    kind: Kind,
    game: Game,
    minutes: float,
    device: torch.device,
    from_scratch: bool,
    power: float | None = None,
    records: bool = False,
) -> Config:
    """`power` is the number of cores times their `core_speed`. Without it, each core counts as 1."""
    on_gpu, cores = _on_gpu(game, device), core_count()
    power = 200 if on_gpu and device.type == "cuda" else power or cores
    effort = minutes * power * 81 / game.size**2  # in minutes of a core of speed 1, scaled to 9x9
    effort *= 4 if kind == "supervised" else 1  # Records cost nothing to make, and hold more to learn.
    blocks, channels = next(shape for limit, shape in _NETWORKS.items() if effort < limit)
    changes: dict[str, float] = {"network.blocks": blocks, "network.channels": channels}
    if game.size <= 5:
        changes |= {"network.blocks": 2, "network.channels": 32, "selfplay.window_minimum": 4000}
    if kind == "supervised":
        changes |= {"learner.decay_share": 0.8, "learner.muon_rate": 0.025, "learner.adam_rate": 0.004}
        changes |= {"learner.batch_size": 128 if effort < 50 else 256}
    elif grows(kind, game, device, from_scratch):
        changes |= stage_settings(0) | _FROM_SCRATCH
        if effort >= 3 and game.size <= 9:  # Fuller batches are faster, but each game then takes longer.
            changes |= {"selfplay.games": 72 if effort < 15 else 96}
    elif effort >= 15:  # A better policy needs more search to improve on it, and finer steps.
        changes |= {"search.simulations": 16, "learner.muon_rate": 0.008, "learner.adam_rate": 0.002}
        changes |= {"learner.average_steps": 250}  # In a shorter run, so long an average would lag behind.
    if kind == "self-play" and from_scratch and not records and minutes >= 1:  # Small boards teach only the basics.
        share = round(min(0.45, _SMALL_BOARD_EFFORT / effort), 4)
        changes |= {"selfplay.small_share": 0.5 if game.size > 9 else share}
    if on_gpu:
        changes |= {
            "learner.batch_size": 2048,
            "learner.average_steps": 50,
            "search.simulations": 31,
            "search.candidates": 8,
            "selfplay.games": 384,
            "selfplay.threads": min(5, cores + 1) if device.type == "cuda" else 1,
            "selfplay.window_minimum": 200_000,
            "selfplay.window_maximum": 3_000_000,
        }
    return override(Config(), changes)
