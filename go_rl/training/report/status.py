"""How a run is doing. Its log, `go-rl status` and `read_status` all show the newest points of its curves."""

import os
from collections.abc import Mapping
from typing import Any

from go_rl.common.errors import InputError
from go_rl.common.files import is_locked, user_path
from go_rl.training.report.curves import Curves, curves_in
from go_rl.training.schedule import Schedule
from go_rl.training.setup.folder import RunFolder

Status = dict[str, Any]

_TAGS = {
    "progress": "progress/share",
    "minutes": "progress/minutes",
    "minutes_left": "progress/minutes_left",
    "samples_per_second": "throughput/samples_per_second",
    "games_per_second": "throughput/games_per_second",
    "evaluations_per_second": "throughput/evaluations_per_second",
    "elo": "strength/elo",
}


def read_curves(run: str | os.PathLike[str]) -> Curves:
    """A run's curves in TensorBoard, as `{tag: (steps, values)}`."""
    folder = user_path(run)
    if not ((folder / "tensorboard").is_dir() or (folder / "state.pt").is_file()):
        raise InputError(f"{folder} holds no run: it has no state.pt")
    return curves_in(folder / "tensorboard")


def read_status(run: str | os.PathLike[str]) -> Status:
    """What `go-rl status --json` prints. A figure is None until it is known."""
    folder = RunFolder(user_path(run))
    is_running, saved = is_locked(folder.path), folder.load_state()
    if not saved:
        if not is_running:
            raise InputError(f"{folder.path} holds no run: it has no state.pt")
        return {"state": "running"} | status_of({"progress/share": 0.0, "progress/samples": 0}, steps=0)
    schedule = Schedule(saved["minutes"], saved["config"].get("steps", 0), started=0)
    schedule.load_state_dict(saved["schedule"])
    curves, steps = read_curves(run), schedule.steps
    as_saved = schedule.figures(saved["learner"]["samples_seen"])
    if is_running:  # Its curves are newer than its last save.
        figures = as_saved | {tag: values[-1] for tag, (_, values) in curves.items()}
        steps = max([steps, *(int(at[-1]) for at, _ in curves.values())])
    else:  # What it did after its last save is lost.
        figures = {tag: values[at <= steps][-1] for tag, (at, values) in curves.items() if at[0] <= steps} | as_saved
    state = "running" if is_running else "stopped" if schedule.progress < 1 else "finished"
    return {"state": state} | status_of(figures, steps)


def status_of(figures: Mapping[str, float], steps: int) -> Status:
    """From the newest value of each tag."""

    def group(prefix: str) -> dict[str, float]:
        return {tag.removeprefix(prefix): float(value) for tag, value in figures.items() if tag.startswith(prefix)}

    status: Status = {key: float(figures[tag]) if tag in figures else None for key, tag in _TAGS.items()}
    elo, error = status["elo"], group("strength/").get("elo_error")
    return status | {
        "elo_interval": None if error is None else [elo - error, elo + error],
        "samples": int(figures["progress/samples"]),
        "steps": steps,
        "losses": group("loss/"),
        "held_out": group("validation/") or None,
    }


def describe(status: Status) -> list[str]:
    """A phrase for each group of figures that is known."""
    left = f", {status['minutes_left']:.1f} minutes left" if status["minutes_left"] else ""
    rates = {name: status[f"{name}_per_second"] for name in ("samples", "games", "evaluations")}
    held_out = status["held_out"] or {}
    phrases = [
        f"{status['progress']:.0%} done{left}",
        f"{status['samples']:,} samples",
        ", ".join(f"{rate:,.{0 if rate >= 100 else 1}f} {name}/s" for name, rate in rates.items() if rate),
        ", ".join(f"{name} loss {loss:.3f}" for name, loss in status["losses"].items() if name in ("policy", "value")),
        describe_elo(status),
        ", ".join(
            f"{held_out[key]:.1%} of held-out {name}s"
            for name in ("move", "winner")
            if (key := f"{name}_accuracy") in held_out
        ),
    ]
    return list(filter(None, phrases))


def describe_elo(status: Status) -> str:
    if status["elo"] is None:
        return ""
    interval = status["elo_interval"]
    return f"Elo {status['elo']:.0f}" + (f" (95% interval {interval[0]:.0f} to {interval[1]:.0f})" if interval else "")
