#!/usr/bin/env python3
"""Is a better heuristic worth a shallower search, and what does self-play add to records?"""

# The chart in docs/benchmarks.md took about 15 minutes on 2 AVX2 cores:
#
#     python scripts/compare_heuristics.py --run runs/comparison --data cgos9-valid.tar.bz2 --jobs 2 NAME=CHECKPOINT...
#
# In its upper panel each agent played 60 games at 0.05 seconds a move; longer times were not tested. In the lower, each
# policy (and RAVE at 300 playouts) played 100 games after two random stones, and 100 that first open on A1 and J9.
#
# Accuracy is over 20,000 unseen positions. Depth is the mean that `deepening` completes at move 30 of 12 games.
#
#     Heuristic        Training                               Moves  Winners  Evaluations/s  Depth in 0.05 s  In 1 s
#     stones           None                                                                              3.0     5.0
#     small, 2x16      Records, 4,000 steps                   43.9%    69.1%         30,300              1.2     3.0
#     middling, 4x48   Records, 15 minutes                    50.1%    73.6%          5,400              1.0     2.8
#     self-play, 3x32  Self-play, 10 minutes, seed 3          38.4%    70.1%         12,900              1.0     3.0
#     both, 4x48       middling, then 5 minutes of self-play  42.5%    69.7%          5,300              1.0     2.6
#     large, 6x64      The shipped network before refinement  48.0%    75.1%          2,200              1.0     2.0
#
# Adding self-play lowered both accuracies, yet gained alpha-beta 130 Elo, about the size of the error. Corner openings
# moved every rating but the large network's by under 80 Elo, which is within the error.

import argparse
import itertools
import time
from pathlib import Path
from typing import cast

import numpy as np

import go_rl
from go_rl.agents.classic import SearchAgent
from go_rl.agents.networks import SHIPPED, load_network
from go_rl.arena.plots import TOURNAMENT_AXIS, Plot, draw_ratings
from go_rl.arena.results import Results
from go_rl.common.errors import InputError
from go_rl.common.settings import parse_assignments
from go_rl.games import State
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.records.collection import Collection
from go_rl.training.data.dataset import Dataset
from go_rl.training.report.accuracy import measure
from go_rl.training.supervised import PACKAGED_GAMES

GAME = go_rl.load_game("go")
CORNERS = "A1,J9,random:2"  # No strong player's record opens like this.


def entrants(networks: dict[str, str], seconds: float) -> dict[str, str]:
    """Greedy and PUCT use the last network."""
    last, timed = list(networks)[-1], f"seconds={seconds:g}"
    learned = {name: f"heuristic=learned,checkpoint={path}" for name, path in networks.items()}
    return {
        "greedy, stones": "greedy",
        f"greedy, {last}": f"greedy:{learned[last]}",
        "alpha-beta, stones": f"deepening:{timed}",
        **{f"alpha-beta, {name}": f"deepening:{timed},{heuristic}" for name, heuristic in learned.items()},
        "UCT": f"uct:{timed}",
        "RAVE": f"rave:{timed}",
        f"PUCT, {last}": f"puct:{timed},checkpoint={networks[last]}",
    }


def mean_depths(agent_name: str, states: list[State]) -> str:
    """In the agent's own time, and in a second."""
    agents = (cast(SearchAgent, go_rl.load_agent(name, GAME, 0)) for name in (agent_name, f"{agent_name},seconds=1"))
    return " | ".join(f"{np.mean([agent.search(state).depth for state in states]):.1f}" for agent in agents)


def describe_heuristics(networks: dict[str, str], agents: dict[str, str], data: list[Path]) -> None:
    collection = Collection(data)
    rows = collection.choose(GAME.size)
    dataset = Dataset(GAME, GAME.default_encoder, collection.table.records(rows))
    indices = np.linspace(0, len(dataset) - 1, 20_000).astype(np.int64)
    long_games = (record for record in collection.table.records(rows) if len(record.moves) > 40)
    middles = [list(record.states(GAME))[30] for record in itertools.islice(long_games, 12)]
    planes = dataset.samples(indices[::500]).planes

    print("| Heuristic | Moves | Winners | Evaluations a second | Depth at move 30 | In 1 s |\n|" + " --- |" * 6)
    print(f"| stones | | | | {mean_depths(agents['alpha-beta, stones'], middles)} |")
    for name, path in networks.items():
        evaluator = load_network(path, GAME).evaluator
        accuracy, started = measure(load_checkpoint(Path(path)), dataset, indices), time.perf_counter()
        rate = sum(len(evaluator(planes).values) for _ in range(50)) / (time.perf_counter() - started)
        depth = mean_depths(agents[f"alpha-beta, {name}"], middles)
        print(f"| {name} | {accuracy.move_accuracy:.1%} | {accuracy.winner_accuracy:.1%} | {rate:,.0f} | {depth} |")


def plot(panels: dict[str, list[Results]], path: Path) -> None:
    """A panel for each title, and in it a colour for each tournament: usual openings, then corners."""
    heights = [len(events[0].names) + 1 for events in panels.values()]
    figure = Plot(figsize=(8, 0.4 * sum(heights)), layout="tight")
    axes = figure.subplots(len(panels), height_ratios=heights)
    for panel, (title, events) in zip(axes, panels.items(), strict=True):
        for number, (results, label) in enumerate(zip(events, ("usual openings", "corner openings"), strict=False)):
            draw_ratings(panel, {name: results.elo[name] for name in events[0].elo}, label, 0.25 * number)
        panel.set_title(title)
    axes[-1].set_xlabel(TOURNAMENT_AXIS)
    axes[-1].legend()
    figure.save(path)


def compare(options: argparse.Namespace) -> None:
    networks = parse_assignments(options.networks) or {"shipped": str(SHIPPED)}
    agents = entrants(networks, options.seconds)
    describe_heuristics(networks, agents, options.data)

    def play(folder: str, players: dict[str, str], games: int, opening: str | None = None) -> Results:
        run = options.run / folder
        results = go_rl.play_tournament(players, games=games, opening=opening, jobs=options.jobs, run=run)
        print(f"\n{folder}\n{results}", flush=True)
        return results

    # Bare policies show what a network knows, whatever its speed, and play many games quickly.
    policies = {name: f"policy:checkpoint={path}" for name, path in networks.items()} | {"RAVE": "rave:playouts=300"}
    panels = {
        f"At most {options.seconds:g} s a move": [play("equal-time", agents, options.games)],
        "Policies, without search": [
            play("usual-openings", policies, options.policy_games),
            play("corner-openings", policies, options.policy_games, CORNERS),
        ],
    }
    plot(panels, options.run / "comparison.png")
    print(f"\nThe plot is {options.run / 'comparison.png'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NAME=CHECKPOINT", help="(default: the shipped network)")
    parser.add_argument("--run", type=Path, required=True, help="keeps the games; the same command resumes")
    parser.add_argument("--data", type=Path, nargs="+", default=[PACKAGED_GAMES], help="records to measure accuracy on")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each move")
    parser.add_argument("--games", type=int, default=6, help="for each pair at equal time")
    parser.add_argument("--policy-games", type=int, default=20, help="for each pair of policies and kind of opening")
    parser.add_argument("--jobs", type=int, default=1)
    try:
        compare(parser.parse_args())
    except InputError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
