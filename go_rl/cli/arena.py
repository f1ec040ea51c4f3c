"""Commands that play agents against each other."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from go_rl.cli import arguments


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "match", match)
    parser.add_argument("agents", nargs=2, metavar="AGENT", help="such as random, puct:visits=400 or gnugo")
    _add_playing(parser)


def _add_playing(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--game", default="go", help=f"{arguments.GAME_HELP} (default: 9x9 Go)")
    add("--games", type=arguments.count, default=20, metavar="N", help="(default: 20)")
    add("--clock", type=arguments.clock, metavar="15+1", help="seconds for each player, and more for each move")
    add("--opening", type=_opening, metavar="none|random:N", help="(default: random:2 from 9x9 up, else none)")
    add("--jobs", type=arguments.count, default=1, metavar="N", help="games at once (default: 1)")
    add("--sgf", type=Path, metavar="DIR", help="save every game here")
    add("--seed", type=arguments.whole, default=0, metavar="S", help="(default: 0)")
    arguments.add_json(parser)


def _opening(text: str) -> int:
    if not (parts := re.fullmatch(r"none|random:(\d+)", text)):
        raise ArgumentTypeError(f"expected none or random:N, not {text!r}")
    return int(parts[1] or 0)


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
