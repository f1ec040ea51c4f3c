#!/usr/bin/env python3
"""Train from scratch for each length of time, play each network against one opponent, and draw the curve.

The same command resumes.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import go_rl
from go_rl.arena.statistics import Tally


def draw(tallies: dict[float, Tally], opponent: str, picture: Path) -> None:
    figure = Figure(figsize=(5.5, 3), layout="constrained")
    chart, minutes = figure.subplots(), list(tallies)
    shares = np.array([tally.share for tally in tallies.values()])
    intervals = np.array([tally.interval for tally in tallies.values()]).T
    chart.errorbar(minutes, shares, np.abs(intervals - shares), marker="o", capsize=3, clip_on=False)
    chart.set(xscale="log", xlabel="minutes of self-play from scratch", ylim=(0, 1))
    chart.set_title(f"Games won against {opponent}, with 95% intervals", fontsize=10, pad=12)
    chart.set_xticks(minutes, [f"{each:g}" for each in minutes])
    chart.minorticks_off()
    chart.yaxis.set_major_formatter(PercentFormatter(1))
    chart.spines[["top", "right"]].set_visible(False)
    chart.grid(axis="y", alpha=0.3)
    figure.savefig(picture)


def train(run: Path, minutes: float, seed: int, shorter: Path | None) -> None:
    """With a `shorter` run, a new run starts as its copy, so that only the missing minutes are trained."""
    if shorter and not run.exists():
        copy = shutil.copytree(shorter, f"{run}.partial", dirs_exist_ok=True)  # Half a copy must not count as a run.
        Path(copy).rename(run)
    training = ["train-selfplay", f"--run={run}", f"--minutes={minutes}", f"--seed={seed}"]
    if code := subprocess.call([sys.executable, "-m", "go_rl", *training]):
        sys.exit(code)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the runs, the games and strength.png")
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 3, 10, 20])
    parser.add_argument("--extend", action="store_true", help="make each run by extending the one before")
    parser.add_argument("--visits", type=int, default=400, help="of the trained networks")
    parser.add_argument("--opponent", default="gnugo:level=10", help="NAME=AGENT gives it a name in the picture")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options, tallies, shorter = parser.parse_args(), {}, None
    for length in sorted(set(options.minutes)):
        run = options.folder / f"{length:g}-minutes"
        train(run, length, options.seed, shorter)
        shorter = run if options.extend else None
        agents = [f"puct:checkpoint={run / 'latest.pt'},visits={options.visits}", options.opponent]
        results = go_rl.play_tournament(agents, games=options.games, jobs=2, seed=options.seed, run=f"{run}-match")
        tallies[length] = results.tally()
        print(f"After {length:g} minutes: {tallies[length]}", flush=True)
    draw(tallies, results.names[1], options.folder / "strength.png")
