"""What a run is to do. Its settings are the defaults, then one recipe, then `--set`; `_start` puts them together."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from go_rl.common.errors import InputError
from go_rl.common.plugins import name_of
from go_rl.common.settings import as_table, override
from go_rl.games import GAMES, Game, require_go, stored_game
from go_rl.nets.backends.devices import find_device
from go_rl.nets.backends.evaluators import check_precision
from go_rl.nets.checkpoint import fit_to_game, read_checkpoint, restore_network, trusted_config
from go_rl.nets.losses import check_training
from go_rl.nets.network import Network
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.training.actors.curriculum import small_boards
from go_rl.training.config import Config
from go_rl.training.data.records import PACKAGED_GAMES
from go_rl.training.parallel import distributed
from go_rl.training.setup.migrate import drop_removed_settings
from go_rl.training.setup.recipes import Recipe, Stages, default_recipe, read_recipe
from go_rl.training.setup.request import Request

_log = logging.getLogger(__name__)

DEFAULT_MINUTES = 10.0
_SHAPE = {"network.blocks", "network.channels"}


@dataclass(frozen=True)
class Plan:
    game: Game
    recipe: str  # its name
    config: Config  # at the start
    stages: Stages
    minutes: float
    seed: int
    session: int  # 1 for a new run. It is part of every seed, so that a resumed run plays new games.
    origin: dict[str, Any]  # the trainer, the data and the first network, which cannot change on resuming
    data_digest: str
    flags: dict[str, Any]  # what else a recipe needs to repeat the run: init, records and actors

    def stage_at(self, samples: int) -> int:
        """The first sample of the stage that these samples reach."""
        return max((first for first in self.stages if first <= samples), default=0)

    def config_at(self, stage: int) -> Config:
        """A stage keeps the changes of those before it, and never shrinks the network."""
        settings = as_table(self.config)
        for changes in (changes for first, changes in self.stages.items() if first <= stage):
            settings |= {key: max(new, settings[key]) if key in _SHAPE else new for key, new in changes.items()}
        return override(self.config, settings)

    def as_toml(self) -> str:
        """The recipe that repeats this run."""
        game = str(self.game) if type(self.game) in GAMES.values() else name_of(type(self.game))
        flags = {"game": game, "minutes": self.minutes, "seed": self.seed} | self.flags
        return Recipe(self.recipe, as_table(self.config), self.stages, flags).as_toml()

    def table(self, stage: int = 0) -> dict[str, Any]:
        """Everything that may change on resuming, by the name of its flag or setting."""
        return {"--minutes": self.minutes, "--seed": self.seed} | as_table(self.config_at(stage))

    def uses_main_module(self) -> bool:
        """Is the game or a part of the network defined in the running script or notebook?"""
        names = self.config.network.user_code.values()
        return type(self.game).__module__ == "__main__" or any(each.startswith("python:__main__.") for each in names)

    def state_dict(self) -> dict[str, Any]:
        return vars(self) | {"game": str(self.game), "config": as_table(self.config)}


def plan_run(request: Request, saved: Mapping[str, Any]) -> tuple[Plan, Network]:
    """The plan, and the network to start from. `saved` is the folder's state, which is empty for a new run.

    Raises InputError if the run could not start.
    """
    plan, network = _resume(request, saved) if saved else _start(request)
    check_precision(network, find_device(plan.config.device), plan.config.precision)
    _check_mixed_sizes(plan, network)
    request.records.check_game(plan.game)
    network.mixed_sizes = plan.config.listed_sizes()
    if plan.config.network.user_code:
        check_training(network)
        if request.trainer == "self-play":
            plan = _without_impossible_boards(plan, network)
    return plan, network


def _start(request: Request) -> tuple[Plan, Network]:
    initial, minutes, seed = request.initial, request.minutes or DEFAULT_MINUTES, request.seed or 0
    if (path := request.init) and initial is None:
        content = distributed.once(read_checkpoint, path)
        initial = restore_network(content, path, request.game, request.trust, request.named_code.values())
    game = request.game or request.records.game_for(initial.game if initial else None)
    if game.removes_dead_stones:
        raise InputError(f"training counts by Tromp-Taylor rules: train on {game.for_search()}, and play by any rules")

    defaults = Config(network=initial.config.newest()) if initial else Config()
    # Small boards teach only the basics, and each needs some seconds.
    if initial or request.records or minutes < 1:
        defaults = override(defaults, {"selfplay.small_share": 0})
    device = find_device(request.given.get("device", defaults.device))
    recipe = request.recipe or read_recipe(default_recipe(request.trainer, game, device, minutes, bool(initial)))
    config = override(defaults, recipe.settings | request.settings | request.named_code)
    stages = _without_given(recipe.stages, request.settings, config)
    plan = Plan(
        game, recipe.name, config, stages, minutes, seed, 1, _origin(request), request.records.digest, _flags(request)
    )

    torch.manual_seed(seed)
    if initial and path:
        network = fit_to_game(initial, game, path)
        try:
            network = network.adapted(game, config.network)
        except InputError as error:
            raise InputError(f"{error}, in {path}") from None
        if game.size not in (initial.game.size, *initial.mixed_sizes):  # Here it has more to learn, and less to lose.
            network.experience = network.experience._replace(samples=network.experience.samples // 100)
    else:
        network = Network(game, config.network)
    if config.learner.tie_weights and network.is_built_in:
        if initial is None:
            WeightTies(network).tie()
        elif ties := ties_of(initial):
            WeightTies(network, ties.spacing).tie()
    return plan, network


def _resume(request: Request, saved: Mapping[str, Any]) -> tuple[Plan, Network]:
    """The saved settings take the place of the defaults. Raises InputError if the request is for another run."""
    folder, asked = request.folder, _origin(request) | {"game": request.game and str(request.game)}
    for key, was in (saved["origin"] | {"game": saved["game"]}).items():
        if asked[key] is not None and asked[key] != was:
            raise InputError(f"{folder} holds a run whose {key} is {was}, not {asked[key]}: choose another --run")
    if saved["data_digest"] not in (None, request.records.digest):
        advice = f"put them back, or start another --run with --init {folder / 'latest.pt'}"
        raise InputError(f"the files of --data have changed since {folder} began: {advice}")
    drop_removed_settings(saved)
    game, config = stored_game(saved["game"], request.game, folder), override(Config(), saved["config"])
    config = replace(config, network=trusted_config(config.network, folder, request.trust, request.named_code.values()))
    as_saved = {key: saved[key] for key in ("recipe", "stages", "minutes", "seed", "session", "origin", "flags")}
    before, stage = Plan(game=game, config=config, data_digest=request.records.digest, **as_saved), saved["stage"]

    if request.recipe and request.recipe.stages:
        stages, given = request.recipe.stages, request.settings
    else:
        stages, given = before.stages, request.given
    if _SHAPE & given.keys():  # The network stays as it has grown so far.
        config = replace(config, network=before.config_at(stage).network)
    config = override(config, request.given | request.named_code)
    plan = replace(
        before,
        recipe=request.recipe.name if request.recipe else before.recipe,
        config=config,
        stages=_without_given(stages, given, config),
        minutes=request.minutes or before.minutes,
        seed=before.seed if request.seed is None else request.seed,
        session=before.session + 1,
        flags=before.flags | _flags(request),
    )
    _report_changes(before.table(stage), plan.table(stage), folder)
    torch.manual_seed(plan.seed)
    return plan, Network(game, plan.config_at(stage).network)


def _without_given(stages: Stages, given: Mapping[str, Any], config: Config) -> Stages:
    """No stage changes what the user has given. Either of `blocks` and `channels` fixes the network."""
    fixes_network = _SHAPE & given.keys() or "architecture" in config.network.user_code
    fixed = given.keys() | (_SHAPE if fixes_network else set())
    left = {first: {key: new for key, new in each.items() if key not in fixed} for first, each in stages.items()}
    return {first: changes for first, changes in left.items() if changes}


def _report_changes(before: Mapping[str, Any], after: Mapping[str, Any], folder: Path) -> None:
    changed = [key for key in after if after[key] != before[key]]
    for key in changed:
        if key.startswith("network."):
            raise InputError(f"{key} cannot become {after[key]}: the network of {folder} has {before[key]}")
    for key in changed:
        _log.info(f"{key} changes from {before[key]} to {after[key]}.")


def _origin(request: Request) -> dict[str, Any]:
    """Files may move, so they count by their names. Most are called latest.pt or games, hence their folders too."""
    init = "/".join(request.init.resolve().parts[-2:]) if request.init else None
    data = sorted("/".join(path.resolve().parts[-2 if path.is_dir() else -1 :]) for path in request.records.paths)
    data += [f"{len(request.records.given)} given records"] if request.records.given else []
    return {"training": request.trainer, "data": data, "init": init}


def _flags(request: Request) -> dict[str, Any]:
    is_default = request.trainer == "supervised" and request.records.paths == [PACKAGED_GAMES]
    records = [] if is_default else [str(path.absolute()) for path in request.records.paths]
    flags = {"init": request.init and str(request.init.absolute()), "records": records, "actors": request.actors}
    return {key: value for key, value in flags.items() if value not in (None, [])}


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
    return replace(plan, config=override(plan.config, {"selfplay.small_share": 0}))
