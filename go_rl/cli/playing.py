"""Commands with which a person or a Go program plays an agent."""

import sys
from argparse import Namespace

from go_rl.cli import arguments
from go_rl.common.errors import InputError


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "gtp", gtp)
    parser.add_argument("agent", nargs="?", default="puct", metavar="AGENT", help="(default: puct)")
    parser.add_argument("--game", help="the rules to start with (default: those of the agent's network, or 9x9 Go)")


def gtp(options: Namespace) -> None:
    """Be a GTP engine, for Go programs and servers."""
    from go_rl.agents import native_game
    from go_rl.frontends.gtp import GtpServer
    from go_rl.games import Go, load_game

    game = load_game(options.game) if options.game else native_game(options.agent)
    if not isinstance(game, Go):
        raise InputError(f"GTP is for Go, not {game.kind}")
    GtpServer(options.agent, game).serve((line.decode(errors="replace") for line in sys.stdin.buffer), sys.stdout)
