"""Commands with which a person or a Go program plays an agent, or studies a game."""

import contextlib
import io
import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from go_rl.cli import arguments
from go_rl.common.errors import InputError

_SIDES = {"black": 0, "white": 1, "x": 0, "o": 1}


def add_commands(commands: arguments.Commands) -> None:
    parsers = [arguments.add_command(commands, action.__name__, action) for action in (play, review, gtp, serve)]
    play_parser, review_parser, gtp_parser, serve_parser = parsers

    add = play_parser.add_argument
    add("agent", nargs="?", metavar="AGENT", help="(default: a gentle level of best in Go, and uct in other games)")
    add("--level", type=int, choices=range(1, 11), metavar="N", help="from 1, for a first game, to 10, full strength")
    add("--sgf", type=Path, metavar="F", help="a new file, in which the game is saved after every move")
    add("--game", help=f"{arguments.GAME_HELP} (default: that of the agent's network, or 9x9 Go)")
    add("--colour", "--color", type=str.lower, choices=_SIDES, default="black", help="yours (default: black, or x)")
    add("--handicap", type=arguments.whole, default=0, metavar="N", help="2 to 9 stones for Black; komi is then 0.5")
    add("--clock", type=arguments.clock, metavar="300+5", help="seconds for each player, and more for each move")

    add = review_parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help=arguments.RECORDS_HELP)
    add("--to", type=Path, required=True, metavar="DIR", help="the folder for the annotated copies")
    add("--visits", type=arguments.count, metavar="N", help="for each first search (default: 100 on 9x9, 22 on 19x19)")
    add("--komi", type=arguments.komi, default=0.0, metavar="K", help="for records that name none (default: 0)")
    add("--checkpoint", default="", metavar="F", help="the network that judges (default: the shipped one)")
    arguments.add_device(review_parser, "cpu")
    arguments.add_json(review_parser)

    add = gtp_parser.add_argument
    add("agent", nargs="?", default="best", metavar="AGENT", help="(default: best)")
    add("--game", help="the rules to start with (default: those of the agent's network, or 9x9 Go)")

    add = serve_parser.add_argument
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    add("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 listens to other computers too (default: 127.0.0.1)")
    add("--port", type=arguments.whole, default=8000, metavar="P", help="0 is any free one (default: 8000)")
    add("--allow-host", metavar="NAME", help="names or addresses that other computers type to get here", **several)
    add("--agent", metavar="AGENT", help="agents or .pt checkpoints to offer instead of the usual ones", **several)
    add("--seconds", type=arguments.positive, default=3, metavar="S", help="the most for one move (default: 3)")
    for parser in parsers:
        arguments.add_trust(parser)
    arguments.add_command(commands, "compile", compile_now)


def play(options: Namespace) -> None:
    """Play a game in the terminal."""
    from go_rl.agents.levels import level_agent
    from go_rl.agents.spec import parse_agent
    from go_rl.agents.time_manager import Clock
    from go_rl.frontends import terminal
    from go_rl.games import Go, load_game, name_for_people

    if options.agent and options.level:
        raise InputError("give either an agent or --level, which stands for best:level=N")
    name = level_agent(options.level) if options.level else options.agent
    opponent = parse_agent(name, options.trust) if name else None
    game = load_game(options.game) if options.game else opponent.options.native_game() if opponent else Go()
    if game.scores_points:  # A network's own komi gives way to a handicap too.
        own = f"go:size={game.size}" if options.handicap else str(game)
        game = load_game(name_for_people(options.game or own, options.handicap))
    start = game.initial_state(options.handicap)
    clock = Clock(*options.clock) if options.clock else None
    terminal.play(start, opponent or terminal.default_opponent(game), _SIDES[options.colour], clock, options.sgf)


def review(options: Namespace) -> None:
    """Copy SGF files, with each game's costliest moves marked and better lines added."""
    from tqdm import tqdm

    from go_rl.frontends.review import review_files

    judge = {name: vars(options)[name] for name in ("visits", "checkpoint", "trust", "device")}
    for game in review_files(options.paths, options.to, options.komi, **judge):
        with tqdm.external_write_mode():
            print(json.dumps(game.summary()) if options.json else game.table(), flush=True)


def gtp(options: Namespace) -> None:
    """Be a GTP engine, for Go programs and servers."""
    from go_rl.agents.spec import parse_agent
    from go_rl.common.processes import pipes_to_parent
    from go_rl.frontends.gtp.commands import GtpServer
    from go_rl.games import load_game, name_for_people, require_go

    spec = parse_agent(options.agent, options.trust)
    if spec.kind == "human":
        raise InputError("GTP takes the terminal, so human cannot be its agent: try go-rl play")
    requests, replies = (io.TextIOWrapper(pipe, "utf-8", "replace", newline="\n") for pipe in pipes_to_parent())
    with replies:  # Closing the requests would wait for the thread that reads ahead.
        game = load_game(name_for_people(options.game or str(spec.options.native_game())))
        told_rules = "rules" in (options.game or "")
        GtpServer(spec, require_go(game, "GTP is for Go"), told_rules).serve(requests, replies)


def compile_now(options: Namespace) -> None:
    """Compile the kernels for playing now. A Go program may not wait for them at the first move."""
    from go_rl.agents.spec import parse_agent
    from go_rl.frontends.gtp.commands import GtpServer
    from go_rl.games import Go

    requests = "genmove b\nplay w pass\ngenmove b\nfinal_score\nfinal_status_list dead\n"
    GtpServer(parse_agent("best:seconds=0.05"), Go(), told_rules=False).serve(io.StringIO(requests), io.StringIO())


def serve(options: Namespace) -> None:
    """Play and study games in a browser."""
    from go_rl.agents.spec import parse_agent
    from go_rl.frontends.web.agent_pool import AgentPool
    from go_rl.frontends.web.app import create_app, listen
    from go_rl.frontends.web.options import DEFAULT_AGENTS, PERSON
    from go_rl.games import load_game, name_for_people

    specs = [parse_agent(name, options.trust) for name in options.agent or DEFAULT_AGENTS]
    if any(spec.kind == PERSON for spec in specs):
        raise InputError(f"{PERSON} needs no --agent: the page always lets people play")
    games = [spec.options.native_game() for spec in specs]  # This finds a bad checkpoint now.
    first = load_game(name_for_people(str(games[0]))) if games[0].scores_points else games[0]
    with contextlib.closing(AgentPool(specs, options.seconds)) as pool:
        all_interfaces = options.host in ("0.0.0.0", "::", "")
        hosts = options.allow_host if all_interfaces else [options.host, *options.allow_host]
        server = listen(create_app(pool, first, hosts), options.host, options.port)
        shown = [*hosts, "127.0.0.1"][0]
        address = f"[{shown}]" if ":" in shown else shown
        print(f"Open http://{address}:{server.effective_port}/ in a browser. Ctrl-C stops the server.", flush=True)
        if not hosts:
            print("Other computers are refused until --allow-host names the address that they type.", flush=True)
        pool.warm_up(first)
        server.run()
