"""What a run is to do: the user's request, completed from the saved run or from the defaults."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from go_rl.common.errors import InputError
from go_rl.common.plugins import absolute_name
from go_rl.common.processes import core_count
from go_rl.common.settings import LARGEST, as_table, override
from go_rl.games import Game, require_go, stored_game
from go_rl.nets.checkpoint import fit_to_game, read_checkpoint, restore_network, trusted_config
from go_rl.nets.losses import check_training
from go_rl.nets.network import Network
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.training.actors.games import small_boards
from go_rl.training.config import Config, Kind, default_config, device_of, grows, stage_settings
from go_rl.training.parallel import distributed
from go_rl.training.speed import core_speed

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 10.0
_LARGEST_SEED = 2**64 - 1  # that torch takes


@dataclass(frozen=True)
class Request:
    """What the user asked for. None means that it was left out."""

    folder: Path
    game: Game | None = None
    init: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    minutes: float | None = None
    seed: int | None = None
    trust: bool = False  # to run the code that the saved run or `init` names

    def __post_init__(self) -> None:
        override(Config(), self.settings).listed_sizes()  # A bad key or value is reported before any slow work.
        if self.minutes is not None and not 0 < self.minutes <= LARGEST:
            raise InputError(f"minutes must be above 0 and at most {LARGEST:g}, not {self.minutes}")
        if self.seed is not None and not 0 <= self.seed <= _LARGEST_SEED:
            raise InputError(f"the seed must be from 0 to {_LARGEST_SEED}, not {self.seed}")

    @property
    def named_code(self) -> dict[str, str]:
        """The settings that name a user's code, with full paths, so that checkpoints find it from any folder."""
        names = override(Config(), self.settings).network.user_code
        return {f"network.{key}": absolute_name(name) for key, name in names.items()}

    def apply_to(self, config: Config) -> Config:
        return override(config, {**self.settings, **self.named_code})


@dataclass(frozen=True)
class Plan:
    game: Game
    config: Config
    minutes: float
    seed: int
    session: int  # 1 for a new run. It is part of every seed, so that a resumed run plays new games.
    origin: dict[str, Any]  # the trainer, the data and the first network, which cannot change on resuming
    free: tuple[str, ...] = ()  # the settings that the run changes as it grows

    def table(self) -> dict[str, Any]:
        """Everything that may change on resuming, by the name of its flag or setting."""
        return {"--minutes": self.minutes, "--seed": self.seed} | as_table(self.config)

    def uses_main_module(self) -> bool:
        """Is the game or a part of the network defined in the running script or notebook?"""
        names = self.config.network.user_code.values()
        return type(self.game).__module__ == "__main__" or any(each.startswith("python:__main__.") for each in names)

    def state_dict(self) -> dict[str, Any]:
        return {
            "origin": self.origin,
            "game": str(self.game),
            "config": as_table(self.config),
            "minutes": self.minutes,
            "seed": self.seed,
            "sittings": self.session,
            "free": list(self.free),
        }


def plan_run(
    request: Request,
    kind: Kind,
    saved: Mapping[str, Any],
    data: Sequence[Path],
    default_game: Callable[[Game | None], Game],
) -> tuple[Plan, Network]:
    """The plan, and the network to start from. Raises InputError if a user's code cannot train.

    `saved` is the folder's state, which is empty for a new run. `default_game` is given the game of `--init`, if any.
    """
    init = "/".join(request.init.resolve().parts[-2:]) if request.init else None  # Most are called latest.pt.
    origin = {"training": kind, "data": sorted(map(_short_name, data)), "init": init}
    if saved:
        plan = _resume(request, origin, saved)
        torch.manual_seed(plan.seed)
        network = Network(plan.game, plan.config.network)
    else:
        plan, network = _start(request, kind, origin, default_game)
    _check_mixed_sizes(plan, network)
    network.mixed_sizes = plan.config.listed_sizes()
    if plan.config.network.user_code:
        check_training(network)
        if kind == "self-play":
            plan = _without_impossible_boards(plan, network)
    return plan, network


def _start(
    request: Request, kind: Kind, origin: dict[str, Any], default_game: Callable[[Game | None], Game]
) -> tuple[Plan, Network]:
    initial, minutes, seed = None, request.minutes or DEFAULT_MINUTES, request.seed or 0
    if path := request.init:
        content = distributed.once(read_checkpoint, path)
        initial = restore_network(content, path, request.game, request.trust, request.named_code.values())
    game = request.game or default_game(initial.game if initial else None)
    if game.removes_dead_stones:
        raise InputError(f"training counts by Tromp-Taylor rules: train on {game.for_search()}, and play by any rules")
    device = device_of(request.settings)
    config = distributed.once(_defaults, request, kind, game, minutes, device, bool(origin["data"]))
    config = request.apply_to(dataclasses.replace(config, network=initial.config) if initial else config)
    free = _free_keys(stage_settings(0) if grows(kind, game, device, initial is None) else (), request, config)
    torch.manual_seed(seed)
    if initial and path:
        network = fit_to_game(initial, game, path)
        try:
            network = network.adapted(game, config.network)
        except InputError as error:
            raise InputError(f"{error}, in {path}") from None
    else:
        network = Network(game, config.network)
    if config.learner.tie_weights and network.is_built_in and (initial is None or ties_of(initial)):
        WeightTies(network).tie()
    return Plan(game, config, minutes, seed, 1, origin, free), network


def _defaults(request: Request, kind: Kind, game: Game, minutes: float, device: torch.device, records: bool) -> Config:
    """A run that is given its steps must repeat, so no measurement enters its defaults."""
    power = None if request.apply_to(Config()).steps else core_count() * core_speed()
    return default_config(kind, game, minutes, device, request.init is None, power, records)


def _free_keys(keys: Iterable[str], request: Request, config: Config) -> tuple[str, ...]:
    """Those that the user leaves to the run. Either of `blocks` and `channels` fixes the network."""
    shape = {"network.blocks", "network.channels"}
    fixed = shape if shape & request.settings.keys() or "architecture" in config.network.user_code else set()
    return tuple(key for key in keys if key not in fixed and key not in request.settings)


def _resume(request: Request, origin: dict[str, Any], saved: Mapping[str, Any]) -> Plan:
    """Raises InputError if the request is for another run, and reports every setting that it changes."""
    folder, asked = request.folder, {**origin, "game": request.game and str(request.game)}
    for key, was in {**saved["origin"], "game": saved["game"]}.items():
        if asked[key] is not None and asked[key] != was:
            raise InputError(f"{folder} holds a run whose {key} is {was}, not {asked[key]}: choose another --run")
    game, config = stored_game(saved["game"], request.game, folder), override(Config(), saved["config"])
    network = trusted_config(config.network, folder, request.trust, request.named_code.values())
    config = dataclasses.replace(config, network=network)
    before = Plan(game, config, saved["minutes"], saved["seed"], saved["sittings"], saved["origin"])
    plan = dataclasses.replace(
        before,
        config=request.apply_to(config),
        minutes=request.minutes or before.minutes,
        seed=before.seed if request.seed is None else request.seed,
        session=before.session + 1,
        free=_free_keys(saved["free"], request, config),
    )
    changes = [(key, before.table()[key], new) for key, new in plan.table().items() if new != before.table()[key]]
    for key, old, new in changes:
        if key.startswith("network."):
            raise InputError(f"{key} cannot become {new}: the network of {folder} has {old}")
    for key, old, new in changes:
        _log.info(f"{key} changes from {old} to {new}.")
    return plan


def _check_mixed_sizes(plan: Plan, network: Network) -> None:
    for size in plan.config.listed_sizes():
        game = require_go(plan.game, "mixed_sizes is for Go")
        if size >= game.size:
            raise InputError(f"mixed_sizes must be below the game's size of {game.size}: name the largest with --game")
        if not network.trains_on(game.resized(size)):
            raise InputError(f"mixed_sizes has {size}, but {plan.config.network} does not work on {size}x{size}")


def _without_impossible_boards(plan: Plan, network: Network) -> Plan:
    """Self-play starts on small boards only if a user's network can learn from them."""
    sizes = small_boards(plan.game, plan.config.selfplay)
    if all(network.trains_on(plan.game.resized(size)) for size in sizes):
        return plan
    _log.info(f"This network works only on {plan.game.size}x{plan.game.size}, so self-play skips the small boards.")
    return dataclasses.replace(plan, config=override(plan.config, {"selfplay.small_share": 0}))


def _short_name(path: Path) -> str:
    """What a run remembers of a path of its data, which may move. Every self-play run has a folder called games."""
    return "/".join(path.resolve().parts[-2 if path.is_dir() else -1 :])
