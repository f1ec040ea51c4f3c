"""The results of `go-rl compare`: a summary, and its table, CSV file and plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from go_rl.arena.plots import plot_ratings
from go_rl.arena.report import csv_table, text_table
from go_rl.arena.statistics import Tally, difference_error, fit_elo
from go_rl.common.files import write_atomically


class Run(NamedTuple):
    variant: str
    seed: int


Matches: TypeAlias = dict[tuple[Run, Run], Tally]  # the first run's results
Summary: TypeAlias = dict[str, Any]


def summarise(folders: Mapping[Run, Path], matches: Matches) -> Summary:
    """What `--json` prints. The first run's variant is the baseline, whose runs have a mean rating of 0."""
    runs = list(folders)
    counts = np.zeros((len(runs), len(runs), 3), int)  # run, opponent, won/drawn/lost
    for (one, other), tally in matches.items():
        counts[runs.index(one), runs.index(other)], counts[runs.index(other), runs.index(one)] = tally, tally[::-1]
    ratings, errors = fit_elo(counts @ [1, 0.5, 0])
    baseline = np.array([run.variant == runs[0].variant for run in runs])
    ratings -= ratings[baseline].mean()
    variants = []
    for name in dict.fromkeys(run.variant for run in runs):
        own = np.array([run.variant == name for run in runs])
        elo, tally = float(ratings[own].mean()), Tally(*counts[own][:, baseline & ~own].sum(axis=(0, 1)).tolist())
        error = (
            difference_error((ratings[own], errors[own]), (ratings[baseline], errors[baseline]))
            if tally.games
            else None
        )
        by_seed = [
            {"seed": run.seed, "elo": _rounded(rating), "folder": str(folders[run])}
            for run, rating in zip(runs, ratings, strict=True)
            if run.variant == name
        ]
        interval = None if error is None else [_rounded(elo - error), _rounded(elo + error)]
        variants.append({"name": name, "elo": _rounded(elo), "interval": interval, **tally._asdict(), "runs": by_seed})
    return {"variants": variants}


def as_text(summary: Summary) -> str:
    baseline, *others = summary["variants"]
    rows = [["", "Elo", "95% interval", "won", "drawn", "lost", "Elo by seed"]]
    for each in summary["variants"]:
        interval = "{:+.0f} to {:+.0f}".format(*each["interval"]) if each["interval"] else "-"
        counts = ("-" if each is baseline else str(each[key]) for key in Tally._fields)
        by_seed = " ".join(f"{round(run['elo']):+4}" for run in each["runs"])
        rows.append([each["name"], f"{round(each['elo']):+}", interval, *counts, by_seed])
    notes = [f"Ratings and games are against {baseline['name']}."]
    if len(baseline["runs"]) == 1:
        notes.append("One seed cannot show how much runs differ by chance, so there are no intervals: try --seeds 3.")
    elif others:
        notes.append("Where an interval includes 0, the difference may be chance. More --seeds narrow it.")
    if any(each["draws"] == 0 and 0 in (each["wins"], each["losses"]) for each in others):
        notes.append("Where one side won every game, the difference may be far larger than shown.")
    return text_table(rows) + "\n\n" + "\n".join(notes)


def save_report(summary: Summary, folder: Path) -> None:
    variants = summary["variants"]
    write_atomically(folder / "comparison.csv", csv_table([_csv_row(each) for each in variants]))
    ratings = {each["name"]: (each["elo"], each["interval"] and each["interval"][1] - each["elo"]) for each in variants}
    intervals = "with 95% intervals" if any(each["interval"] for each in variants) else "without intervals"
    plot = plot_ratings(ratings, f"Elo above the first variant, {intervals}. Each cross is one seed.")
    for row, each in enumerate(variants):
        plot.axes[0].plot([run["elo"] for run in each["runs"]], [row + 0.25] * len(each["runs"]), "x", color="0.4")
    plot.axes[0].axvline(0, color="0.4", linewidth=0.8)
    plot.save(folder / "comparison.png")


def _csv_row(variant: Summary) -> dict[str, Any]:
    low, high = variant["interval"] or ("", "")
    row = {"name": variant["name"], "elo": variant["elo"], "elo_low": low, "elo_high": high}
    row |= {key: variant[key] for key in Tally._fields}
    return row | {f"elo_seed_{run['seed']}": run["elo"] for run in variant["runs"]}


def _rounded(elo: float) -> float:
    return round(float(elo), 1) + 0.0  # + 0.0 removes -0.0.
