"""What the user asked of a trainer, on the command line or from Python."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import user_path
from go_rl.common.plugins import absolute_name, is_user_code, loadable_name
from go_rl.common.settings import LARGEST
from go_rl.games import Game, load_game
from go_rl.nets.network import Network
from go_rl.records.record import Record
from go_rl.training.data.records import PACKAGED_GAMES, TrainingRecords
from go_rl.training.setup.recipes import Recipe, Trainer, checked, read_recipe

_LARGEST_SEED = 2**64 - 1  # that torch takes

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    """None means that it was left out."""

    trainer: Trainer
    folder: Path
    recipe: Recipe | None
    settings: dict[str, Any]  # those of --set
    game: Game | None
    init: Path | None
    initial: Network | None  # the network of `init`, if the caller holds it already
    records: TrainingRecords  # those of --data, which are read when they are first needed
    minutes: float | None
    seed: int | None
    actors: int | None
    ray: str | None
    trust: bool  # to run the code that the recipe, the saved run or `init` names

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user gave, by --config and then --set."""
        return (self.recipe.settings if self.recipe else {}) | self.settings

    @property
    def named_code(self) -> dict[str, str]:
        """The settings that name a user's code, with full paths, so that checkpoints find it from any folder."""
        return {key: absolute_name(value) for key, value in self.given.items() if is_user_code(str(value))}


def make_request(
    trainer: Trainer,
    run: AnyPath,
    *,
    config: AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    game: Game | str | None = None,
    init: AnyPath | None = None,
    initial: Network | None = None,
    data: Sequence[AnyPath | Record] | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    actors: int | None = None,
    ray: str | None = None,
    trust: bool = False,
) -> Request:
    """From a trainer's flags. The recipe supplies those that are left out. Mistakes are reported before any slow work.

    A setting may be a class or a function, which stands for its name.
    """
    recipe = read_recipe(os.fspath(config)) if config else None
    settings = {key: loadable_name(value) if callable(value) else value for key, value in (settings or {}).items()}
    if recipe and not trust:
        _refuse_code(recipe, overruled={*settings, "game"} if game else set(settings))
    others = (recipe.flags if recipe else {}) | {
        key: settings.pop(key) for key in ("game", "minutes") if key in settings
    }
    game, init, data = game or others.get("game"), init or others.get("init"), data or others.get("records", [])
    minutes = others.get("minutes") if minutes is None else minutes
    seed = others.get("seed") if seed is None else seed
    actors = others.get("actors") if actors is None else actors
    if trainer == "supervised" and not data:
        data = [PACKAGED_GAMES]
    if actors == 0 and ray:
        raise InputError("--actors 0 plays in this process, so it cannot go with --ray")
    paths = [user_path(str(each)) for each in data if not isinstance(each, Record)]
    return Request(
        trainer=trainer,
        folder=user_path(run),
        recipe=recipe,
        settings=checked(settings),
        game=load_game(game) if isinstance(game, str) else game,
        init=user_path(init) if init else None,
        initial=initial,
        records=TrainingRecords(paths, [each for each in data if isinstance(each, Record)]),
        minutes=None if minutes is None else _checked_minutes(minutes),
        seed=None if seed is None else _checked_count("the seed", seed, _LARGEST_SEED),
        actors=None if actors is None else _checked_count("actors", actors, int(LARGEST)),
        ray=ray,
        trust=trust,
    )


def _refuse_code(recipe: Recipe, overruled: set[str]) -> None:
    for key, value in (recipe.flags | recipe.settings).items():
        if is_user_code(str(value)) and key not in overruled:
            flag = "--game" if key == "game" else f"--set {key}=..."
            raise InputError(
                f"{recipe.name} names {value}, but no file may run code: add --trust, or give it as {flag}"
            )


def _checked_minutes(given: Any) -> float:
    try:
        if 0 < float(given) <= LARGEST:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise InputError(f"minutes must be above 0 and at most {LARGEST:g}, not {given}")


def _checked_count(name: str, given: Any, most: int) -> int:
    if not (isinstance(given, int | np.integer) and 0 <= given <= most):
        raise InputError(f"{name} must be a whole number from 0 to {most}, not {given!r}")
    return int(given)
