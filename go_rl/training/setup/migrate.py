"""Bringing the state.pt of an older run up to the present format."""

import logging
from collections.abc import Mapping
from typing import Any

import torch

from go_rl.common.settings import LARGEST
from go_rl.nets.checkpoint import FIRST_PARTS
from go_rl.training.setup.recipes import read_recipe

_log = logging.getLogger(__name__)

VERSION = 3
# Settings that older runs name, with the value that each now always has.
REMOVED = {
    "low_komi_results": False,
    "shifted_komi_share": 0.0,
    "learner.weight_decay": 0.03,
    "search.first_play_reduction": 0.2,
    "search.value_weighting": 0.0,
    "search.policy_temperature": 1.0,
    "search.noise_share": 0.25,
    "search.noise_concentration": 10.0,
    "selfplay.first_size": 5,
    "selfplay.sampled_moves": 12,
    "selfplay.random_moves": 2.0,
    "selfplay.komi_noise": 3.0,
}


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    if state["version"] == 1:
        state["config"] |= {f"network.{key}": name for key, name in FIRST_PARTS.items()}
    if state["version"] <= 2:
        state = _from_second(state)
    return state


def drop_removed_settings(state: Mapping[str, Any]) -> None:
    """For a run that is resumed, which is told what that changes."""
    for key, fixed in REMOVED.items():
        if (was := state["config"].pop(key, fixed)) != fixed and (state["origin"]["data"] or key != "low_komi_results"):
            _log.warning(f"{key} is no setting any more, so it changes from {was} to {fixed}.")


def _from_second(old: dict[str, Any]) -> dict[str, Any]:
    """It named no recipe, but listed the `free` settings, which grew as those of the recipe `selfplay` do."""
    stage, free, origin = old.get("growth", {}).get("samples", 0), old.get("free", []), old["origin"]
    stages = {
        first: {key: value for key, value in changes.items() if key in free}
        for first, changes in read_recipe("selfplay").stages.items()
        if first > stage
    }
    implied = {"selfplay.small_samples": int(LARGEST), "selfplay.surprise_share": 0.0}
    timers = {"elo" if task == "showcase" else task: time for task, time in old.get("last_times", {}).items()}
    new = {key: old[key] for key in ("origin", "game", "minutes", "seed")} | {
        "learner": old["learner"] | {"earlier_samples": 0},
        "recipe": "of an older release",
        "config": implied | old["config"],
        "stages": stages,
        "stage": stage,
        "data_digest": None,
        "result": {"games": None if origin["data"] or origin["init"] else torch.zeros(0, dtype=torch.int32)},
        "session": old["sittings"],
        "flags": {"init": origin["init"]} if origin["init"] else {},
        "schedule": {"seconds": old["seconds"], "steps": old["learner"]["steps"], "last_times": timers},
        "elo": {"elo": 0.0, "seconds": 0.0} | old.get("showcase", {}),
        "archive": old.get("journal", {"files": 0}),
    }
    if "replay" in old:
        samples_used = old.get("samples_used", old["learner"]["samples_seen"])
        for window in old["replay"].values():
            _add_leads(window["columns"])
        new["replay"] = {"windows": old["replay"], "samples_used": samples_used}
    return new


def _add_leads(columns: dict[str, tuple[int, torch.Tensor]]) -> None:
    """A replay window kept only each game's final lead, which becomes the target of its positions."""
    (first, games), (_, turns) = columns["game"], columns["turn"]
    (first_game, finals), (first_move, moves) = columns["lead"], columns["move"]
    rows = games.long() - first_game
    players = moves[columns["first_move"][1][rows] + turns - first_move, 0]
    columns["score"] = first_game, finals
    columns["lead"] = first, (finals[rows] * (1 - 2 * players)).half()
    columns["ownership"] = first_game, columns["ownership"][1].half()
