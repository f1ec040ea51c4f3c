"""Commands that play agents against each other."""

import contextlib
import json
import sys
from argparse import ArgumentParser, Namespace

from go_rl.cli import arguments

_AGENT_HELP = "such as random, puct:visits=400, gnugo, 'runs/a/snapshots/*.pt' or NAME=AGENT"


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "match", match)
    parser.add_argument("agents", nargs=2, metavar="AGENT", help=_AGENT_HELP)
    _add_playing(parser)

    parser = arguments.add_command(commands, "tournament", tournament)
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"{_AGENT_HELP}; 'python:class/*/agent.py:Name' enters each folder")
    add("--run", metavar="DIR", help="keep the games here; the same command resumes, also with more agents")
    add("--gauntlet", action="store_true", help="only the first agent plays each other one")
    add("--ladder", action="store_true", help="each agent plays only the next, so name them by strength")
    _add_playing(parser)


def _add_playing(parser: ArgumentParser) -> None:
    add, count, positive = parser.add_argument, arguments.count, arguments.positive
    add("--game", help=f"{arguments.GAME_HELP} (default: that of a bare checkpoint, or 9x9 Go)")
    add("--games", type=count, metavar="N", help="for each two agents (default: 20, or up to 10000 with --sprt)")
    add(
        "--sprt",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="stop once it is clear that the first of two agents leads by over LOW Elo, or by under HIGH",
    )
    add("--clock", type=arguments.clock, metavar="15+1", help="seconds for each player, and more for each move")
    add(
        "--opening",
        metavar="none|random:N",
        help="or steps: A1,random:2 or handicap:3,random:2 (default: random:2 from 9x9 up, else none)",
    )
    add("--jobs", type=count, metavar="N", help="games at once; 1 is faster for very short games (default: 1)")
    add("--sgf", metavar="DIR", help="save every game here")
    add("--csv", metavar="F", help="save the standings and the cross table")
    add("--plot", metavar="F.png", help="save a plot of the ratings")
    add("--seed", type=arguments.seed, metavar="S", help="(default: 0)")
    add(
        "--patience",
        type=positive,
        metavar="SECONDS",
        help="for outside code to load or, off the clock, move (default: 60)",
    )
    add("--memory", type=positive, metavar="GB", help="the most that outside code may take (default: 2)")
    arguments.add_trust(parser)
    arguments.add_json(parser)


def match(options: Namespace) -> None:
    """Play two agents against each other."""
    tournament(options)


def tournament(options: Namespace) -> None:
    """Play a round robin, a gauntlet or a ladder, and rate the agents."""
    from go_rl.arena.tournament import Interrupted, Unsaved, play_tournament

    given = {key: value for key, value in vars(options).items() if value is not None and key not in ("action", "json")}
    interruption = None
    try:
        with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):  # A user's game may print.
            results = play_tournament(**given)
    except (Interrupted, Unsaved) as stop:
        results, interruption = stop.results, stop
    if results.records:
        print(json.dumps(results.summary()) if options.json else results, flush=True)
    if interruption:
        raise interruption
