"""Recipes: TOML files of settings, with the stages through which a run grows. A run uses exactly one."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED, read_text
from go_rl.common.settings import as_table, override
from go_rl.games import Game
from go_rl.training.config import Config

Trainer = Literal["supervised", "self-play"]
Stages = dict[int, dict[str, Any]]  # the settings that change, by the number of samples after which they do

FOLDERS = PACKAGED / "configs", PACKAGED / "checkpoints" / "recipes"
# A recipe may also give the flags of these names. `records` stands for --data.
_FLAGS = {"game": str, "minutes": int | float, "seed": int, "init": str, "records": list, "actors": int}
_STAGED = r"network\.(blocks|channels)|(learner|search|selfplay)\.(?!tie_weights|compile|games|threads|one_process).*"


def default_recipe(trainer: Trainer, game: Game, device: torch.device, minutes: float, has_init: bool) -> str:
    """The recipe of a run without `--config`."""
    on_gpu = device.type != "cpu" and game.size > 5  # A small game is learned before a GPU's first batches would fill.
    if has_init:
        return "gpu-fine-tune" if on_gpu else "fine-tune"
    if on_gpu:
        return "gpu" if game.size <= 11 else "gpu-19x19"
    if trainer == "self-play":
        return "5x5" if game.size <= 5 else "selfplay" if game.size <= 9 else "13x13" if game.size <= 15 else "19x19"
    minutes_on_9x9 = minutes * 81 / game.size**2  # A larger board costs more for each sample.
    if game.size <= 5 or minutes_on_9x9 < 1:
        return "supervised-3x32"
    return "supervised-5x32" if minutes_on_9x9 < 6 else "supervised-6x48" if minutes_on_9x9 < 60 else "supervised-8x64"


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: dict[str, Any]  # by dotted key
    stages: Stages = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)

    def as_toml(self) -> str:
        """What `read_recipe` reads."""
        sections: dict[str, dict[str, Any]] = {"": dict(self.flags)}
        for key, value in self.settings.items():
            section, _, name = key.rpartition(".")
            sections.setdefault(section, {})[name] = value
        tables = [
            (f"\n[{section}]" if section else f"# Recipe: {self.name!r}", each) for section, each in sections.items()
        ]
        tables += [("\n[[stages]]", {"samples": samples} | changes) for samples, changes in self.stages.items()]
        lines = []
        for heading, table in tables:  # JSON spells these kinds of value as TOML does.
            lines += [heading, *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())]
        return "\n".join(lines) + "\n"


def read_recipe(name: str) -> Recipe:
    """A TOML file, or the packaged recipe of that name. Raises InputError for a bad key or value."""
    packaged = {path.stem: path for folder in FOLDERS for path in folder.glob("*.toml")}
    path = Path(name) if os.path.isfile(name) else packaged.get(name)
    if path is None:
        raise InputError(f"no config file or recipe {name!r}: the recipes are {', '.join(sorted(packaged))}")
    text = _keep_backslashes(read_text(path, "config"))
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    try:
        flags = {key: table.pop(key) for key in _FLAGS if key in table}
        for key, value in flags.items():
            if not isinstance(value, _FLAGS[key]):
                raise InputError(f"{key} cannot be {value!r}")
        stages = _read_stages(table.pop("stages", []))
        return Recipe(name, checked(dict(_flatten(table))), stages, flags)
    except InputError as error:
        raise InputError(f"{error} (in {path})") from None


def checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, each with its proper type. Raises InputError for a bad key or value."""
    config = override(Config(), settings)
    config.listed_sizes()
    return {key: value for key, value in as_table(config).items() if key in settings}


def _read_stages(tables: Any) -> Stages:
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise InputError("each stage must begin with the line [[stages]]")
    stages: Stages = {}
    for table in tables:
        samples = table.pop("samples", None)
        if not isinstance(samples, int) or samples <= max(stages, default=0):
            raise InputError("each stage needs `samples`, a whole number above that of the stage before")
        stages[samples] = checked(dict(_flatten(table)))
        if fixed := [key for key in stages[samples] if not re.fullmatch(_STAGED, key)]:
            raise InputError(f"{fixed[0]} cannot change during a run, so no stage may set it")
    return stages


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{"a": {"b": 1}}` yields `("a.b", 1)`."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _keep_backslashes(toml: str) -> str:
    r"""Escape a Windows path such as "C:\new\net.py", in which TOML would see line breaks. No setting has those."""

    def as_written(string: re.Match[str]) -> str:
        is_path = string[0].startswith('"') and "\\" in re.sub(r'\\(\\|"|u[\da-fA-F]{4}|U[\da-fA-F]{8})', "", string[0])
        return string[0].replace("\\", "\\\\") if is_path else string[0]

    return re.sub(r"""'[^'\n]*'|"(\\.|[^"\\\n])*\"""", as_written, toml)
