"""What each command does with its arguments. Imports wait until needed, so that `--help` is quick."""

import json
import sys
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING, Any

from go_rl.common.errors import InputError
from go_rl.common.settings import parse_assignments, read_config

if TYPE_CHECKING:
    from go_rl.training.run import Request


def _settings(options: Namespace) -> dict[str, Any]:
    return (read_config(options.config) if options.config else {}) | parse_assignments(options.set)


def _request(options: Namespace) -> "Request":
    from go_rl.games import load_game
    from go_rl.training.run import Request

    game = load_game(options.game) if options.game else None
    return Request(options.run, game, options.init, _settings(options), options.minutes, options.seed)


def train_supervised(options: Namespace) -> None:
    """Learn from game records."""
    request = _request(options)
    from go_rl.training import supervised

    supervised.train_supervised(request, options.data)


def train_selfplay(options: Namespace) -> None:
    """Learn by self-play, from nothing or from a checkpoint."""
    request = _request(options)
    from go_rl.training import reinforcement

    reinforcement.train_selfplay(request, options.actors)


def evaluate(options: Namespace) -> None:
    """Measure how well a network predicts the moves and winners of records."""
    from go_rl.training import accuracy

    result = accuracy.evaluate(options.checkpoint, options.data)
    print(json.dumps(result._asdict()) if options.json else result)


def match(options: Namespace) -> None:
    """Play two agents against each other."""
    from go_rl.agents.base import Clock
    from go_rl.arena.match import Match, run_match, summary, tally
    from go_rl.arena.openings import usual_length
    from go_rl.games import load_game

    game, (first, second) = load_game(options.game), options.agents
    opening = usual_length(game) if options.opening is None else options.opening
    clock = Clock(*options.clock) if options.clock else None
    records = run_match(
        Match(game, (first, second), opening, clock, options.seed), options.games, options.jobs, options.sgf
    )
    if records and options.json:
        print(json.dumps(summary(records)))
    elif records:
        print(f"{first} against {second}, {len(records)} games ({summary(records)['distinct_games']} distinct)")
        for label, colour in (("in all", None), ("as Black", 0), ("as White", 1)):
            if (results := tally(records, colour)).games:
                print(f"  {label:9}{results}")
    if len(records) < options.games:
        raise KeyboardInterrupt


def gtp(options: Namespace) -> None:
    """Be a GTP engine, for Go programs and servers."""
    from go_rl.agents import native_game
    from go_rl.frontends.gtp import GtpServer
    from go_rl.games import Go, load_game

    game = load_game(options.game) if options.game else native_game(options.agent)
    if not isinstance(game, Go):
        raise InputError(f"GTP is for Go, not {game.kind}")
    GtpServer(options.agent, game).serve((line.decode(errors="replace") for line in sys.stdin.buffer), sys.stdout)


def inspect_data(options: Namespace) -> None:
    """Show how each game is read, or why it is skipped."""
    from go_rl.records.sources import read_games

    counts: Counter[bool] = Counter()
    for source, record, skipped in read_games(options.paths):
        result = record.result if record else None
        facts = {
            "size": record.size if record else None,
            "komi": record.komi if record else None,
            "moves": len(record.moves) if record else None,
            "winner": {0: "black", 1: "white", None: "draw"}[result.winner] if result else None,
        }
        counts[skipped is None] += 1
        if options.json:
            print(json.dumps({**facts, "skipped": skipped, "source": source}))
        else:
            known = ", ".join(f"{name} {'unknown' if fact is None else fact}" for name, fact in facts.items())
            name = source.encode(errors="replace").decode()  # Archives hold names in any encoding.
            print(f"{name}: {f'skipped: {skipped}' if skipped else known}")
    if not counts:
        raise InputError(f"no SGF files in {', '.join(map(str, options.paths))}")
    print(f"{counts[True]:,} usable, {counts[False]:,} skipped.", file=sys.stderr)


def bench(options: Namespace) -> None:
    """Measure self-play beside the bare forward pass of its network."""
    from go_rl.common.settings import override
    from go_rl.games import load_game
    from go_rl.nets.hardware import describe, find_device
    from go_rl.nets.model import Network
    from go_rl.training.benchmark import forward_rate, selfplay_rate
    from go_rl.training.config import Config, default_actors, default_config
    from go_rl.training.run import DEFAULT_MINUTES

    game, settings = load_game(options.game), _settings(options)
    device = find_device(override(Config(), settings).device)
    config = override(default_config("self-play", game, DEFAULT_MINUTES, device, from_nothing=False), settings)
    network, actors = Network(game, config.network).eval(), options.actors or default_actors(device)
    print(describe(device))
    print(f"{game}, a {config.network} network, {config.search.simulations} simulations, ", end="")
    print(f"{actors} x {config.selfplay.threads} threads of {config.selfplay.games} games")
    bare = forward_rate(network, config, actors * config.selfplay.threads, seconds=3)
    print(f"bare forward pass {bare:12,.0f} evaluations a second", flush=True)
    playing = selfplay_rate(network, config, actors, seconds=8)
    print(f"self-play         {playing:12,.0f} evaluations a second: {playing / bare:.0%}")
