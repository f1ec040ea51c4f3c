"""The command that serves the browser board."""

import contextlib
from argparse import Namespace
from typing import Any

from go_rl.cli import arguments
from go_rl.common.errors import InputError


def add_commands(commands: arguments.Commands) -> None:
    add = arguments.add_command(commands, "serve", serve).add_argument
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    add("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 listens to other computers too (default: 127.0.0.1)")
    add("--port", type=arguments.whole, default=8000, metavar="P", help="0 is any free one (default: 8000)")
    add("--allow-host", metavar="NAME", help="names or addresses that other computers type to get here", **several)
    add("--agent", metavar="AGENT", help="agents or .pt checkpoints to offer instead of the usual ones", **several)
    add("--seconds", type=arguments.positive, default=3, metavar="S", help="the most for one move (default: 3)")


def serve(options: Namespace) -> None:
    """Play and study games in a browser."""
    from go_rl.agents import native_game
    from go_rl.frontends.web.app import create_app
    from go_rl.frontends.web.offer import DEFAULT_AGENTS, PERSON
    from go_rl.frontends.web.server import listen
    from go_rl.frontends.web.thinkers import Thinkers

    names = [f"puct:checkpoint={name}" if name.endswith(".pt") and "=" not in name else name for name in options.agent]
    if PERSON in names:
        raise InputError(f"{PERSON} needs no --agent: the page always lets people play")
    games = [native_game(name) for name in names or DEFAULT_AGENTS]  # This finds a bad name or checkpoint now.
    with contextlib.closing(Thinkers(names or DEFAULT_AGENTS, options.seconds)) as thinkers:
        everywhere = options.host in ("0.0.0.0", "::", "")
        hosts = options.allow_host if everywhere else [options.host, *options.allow_host]
        server = listen(create_app(thinkers, games[0], hosts), options.host, options.port)
        shown = [*hosts, "127.0.0.1"][0]
        address = f"[{shown}]" if ":" in shown else shown
        print(f"Open http://{address}:{server.effective_port}/ in a browser. Ctrl-C stops the server.", flush=True)
        if not hosts:
            print("Other computers are refused until --allow-host names the address that they type.", flush=True)
        thinkers.warm_up(games[0])
        server.run()
