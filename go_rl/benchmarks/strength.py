"""The headline: strength against the minutes of self-play from nothing, by matches with opponents that never change."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from go_rl.agents.engine import gnugo_command
from go_rl.arena.plots import Plot
from go_rl.arena.statistics import Tally
from go_rl.arena.tournament import play_match
from go_rl.common.errors import InputError
from go_rl.common.processes import thread_count
from go_rl.games import Go
from go_rl.training.report.elo import ANCHOR
from go_rl.training.selfplay import train_selfplay
from go_rl.training.setup.request import Request


class Opponent(NamedTuple):
    name: str
    agent: str
    our_visits: int

    def __str__(self) -> str:
        return f"{self.name}, against our {self.our_visits} visits"


class Point(NamedTuple):
    opponent: Opponent
    minutes: float
    tally: Tally  # of all seeds together


def installed_opponents(katagos: Sequence[str]) -> list[Opponent]:
    """KataGo's commands must limit its visits."""
    opponents = [Opponent("The Elo anchor without search", f"policy:checkpoint={ANCHOR}", 32)]
    with contextlib.suppress(InputError):
        gnugo_command(Go(), level=10, seed=1)
        opponents.append(Opponent("GNU Go", "gnugo", 400))
    for number, command in enumerate(katagos, 1):
        opponents.append(Opponent(f"KataGo {number}" if len(katagos) > 1 else "KataGo", f"gtp:{command}", 32))
    return opponents


def measure(
    request: Request, lengths: Sequence[float], seeds: int, games: int, opponents: Sequence[Opponent]
) -> Iterator[Point]:
    """Each length has runs of its own, since the rates fall towards a run's end. Runs and matches both resume."""
    for minutes in sorted(set(lengths)):
        runs = {seed: request.folder / f"{minutes:g}-minutes-seed-{seed}" for seed in range(1, seeds + 1)}
        for seed, folder in runs.items():
            train_selfplay(replace(request, folder=folder, minutes=minutes, seed=seed))
        for opponent in opponents:
            tallies = [_play(request, folder, opponent, games, seed) for seed, folder in runs.items()]
            pooled = Tally(*np.sum(tallies, axis=0).tolist())
            pooled.repeats = sum(each.repeats for each in tallies)
            yield Point(opponent, minutes, pooled)


def _play(request: Request, run: Path, opponent: Opponent, games: int, seed: int) -> Tally:
    ours = f"ours=puct:visits={opponent.our_visits},checkpoint={run / 'latest.pt'}"
    folder = request.folder / "matches" / run.name / opponent.name.lower().replace(" ", "-")
    theirs = f"theirs={opponent.agent}"
    return play_match(
        ours, theirs, games=games, seed=seed, jobs=thread_count(), run=folder, trust=request.trust
    ).tally()


def plot_strength(points: Sequence[Point], machine: str) -> Plot:
    plot = Plot(figsize=(6.5, 3.8))
    axes = plot.subplots()
    for opponent in dict.fromkeys(point.opponent for point in points):
        own = [point for point in points if point.opponent == opponent]
        shares = 100 * np.array([point.tally.share for point in own])
        errors = abs(100 * np.array([point.tally.interval for point in own]).T - shares)
        axes.errorbar([point.minutes for point in own], shares, errors, fmt="o-", capsize=3, label=str(opponent))
    lengths = sorted({point.minutes for point in points})
    axes.set(
        xscale="log", ylim=(0, 102), xlabel="Minutes of self-play from nothing", ylabel="% won, with 95% intervals"
    )
    axes.set_xticks(lengths, [f"{each:g}" for each in lengths])
    axes.minorticks_off()
    axes.set_title(f"9x9 Go on {machine}", fontsize="medium", parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return plot
