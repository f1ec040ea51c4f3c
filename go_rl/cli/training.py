"""The two trainers, the status of their runs, and the export of what they train."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from go_rl.cli import arguments
from go_rl.common.errors import InputError
from go_rl.common.settings import parse_assignments

if TYPE_CHECKING:
    from go_rl.training.setup.recipes import Trainer
    from go_rl.training.setup.request import Request


def add_commands(commands: arguments.Commands) -> None:
    supervised = arguments.add_command(commands, "train-supervised", train_supervised)
    add_training(supervised)
    supervised.set_defaults(actors=None, ray=None)
    _add_data(supervised, " (default: the packaged games)")

    selfplay = arguments.add_command(commands, "train-selfplay", train_selfplay)
    add_training(selfplay)
    _add_data(selfplay, ", to learn from beside self-play")
    add_actors(selfplay)
    for parser in (supervised, selfplay):
        parser.add_argument("--dry-run", action="store_true", help="only print the settings that would run, as TOML")

    parser = arguments.add_command(commands, "status", status)
    parser.add_argument("run", type=Path, metavar="DIR")
    arguments.add_json(parser)

    parser = arguments.add_command(commands, "export", export)
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    parser.add_argument("file", type=Path, metavar="FILE.onnx")
    parser.add_argument("--game", help="another board size, or a game of your own (default: the checkpoint's)")
    arguments.add_trust(parser)


def _add_data(parser: ArgumentParser, remark: str) -> None:
    words = arguments.RECORDS_HELP + remark
    parser.add_argument("--data", type=Path, nargs="+", action="extend", metavar="PATH", help=words)


def add_actors(parser: ArgumentParser) -> None:
    add, remark = parser.add_argument, "0 plays in this one, where a run of `steps` repeats exactly"
    add("--actors", type=arguments.whole, metavar="N", help=f"processes that play; {remark} (default: by the hardware)")
    add("--ray", metavar="local|ADDRESS", help="run them on Ray: started here, or at a cluster's HOST:PORT")


def add_training(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--run", type=Path, required=True, metavar="DIR", help="the run's folder; the same command resumes it")
    add("--game", help=f"{arguments.GAME_HELP} (default: that of --init or the data, or 9x9 Go)")
    add(
        "--init",
        type=Path,
        metavar="CHECKPOINT",
        help="start from this network, on any board; it grows if you set more blocks or channels",
    )
    arguments.add_settings(parser)
    arguments.add_trust(parser)
    add("--minutes", type=arguments.positive, metavar="M", help="over all sessions together (default: 10)")
    add("--seed", type=arguments.seed, metavar="S", help="(default: 0)")


def read_request(trainer: "Trainer", options: Namespace) -> "Request":
    from go_rl.training.setup.request import make_request

    names = "config", "game", "init", "data", "minutes", "seed", "actors", "ray", "trust"
    flags = {name: vars(options)[name] for name in names}
    return make_request(trainer, options.run, settings=parse_assignments(options.set), **flags)


def train_supervised(options: Namespace) -> None:
    """Learn from game records."""
    from go_rl.training.supervised import train_supervised

    (_print_plan if options.dry_run else train_supervised)(read_request("supervised", options))


def train_selfplay(options: Namespace) -> None:
    """Learn by self-play, from scratch or from a checkpoint."""
    from go_rl.training.selfplay import train_selfplay

    (_print_plan if options.dry_run else train_selfplay)(read_request("self-play", options))


def _print_plan(request: "Request") -> None:
    from go_rl.training.setup.folder import RunFolder
    from go_rl.training.setup.plan import plan_run

    plan, _ = plan_run(request, RunFolder(request.folder).load_state())
    print(plan.as_toml(), end="")


def status(options: Namespace) -> None:
    """Show whether a run is running, how far it has come, and how strong it is."""
    from go_rl.training.report.status import describe, read_status

    found = read_status(options.run)
    print(json.dumps(found) if options.json else "\n  ".join([f"{options.run} is {found['state']}", *describe(found)]))


def export(options: Namespace) -> None:
    """Write a network as an ONNX model, for use without go-rl."""
    from go_rl.common.files import write_atomically
    from go_rl.games import load_game
    from go_rl.nets.backends.onnx_export import standalone_model
    from go_rl.nets.checkpoint import load_checkpoint

    if options.file.suffix != ".onnx":  # This also protects a checkpoint from swapped arguments.
        raise InputError(f"the model's name must end in .onnx, and {options.file} does not")
    network = load_checkpoint(options.checkpoint, load_game(options.game) if options.game else None, options.trust)
    write_atomically(options.file, standalone_model(network))
    shape = f"[batch, {network.encoder.planes}, {network.game.size}, {network.game.size}]"
    print(f"{options.file} takes planes of shape {shape}, and gives {', '.join(network.heads)}.")
