"""The `go-rl` command: its arguments, and how it fails."""

import argparse
import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from go_rl.cli import commands
from go_rl.common.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _checked(convert: Callable[[str], float], least: float, wanted: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= convert(text) < math.inf:
                return convert(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}")

    return parse


_count = _checked(int, 1, "a whole number from 1")
_seed = _checked(int, 0, "a whole number from 0")
_minutes = _checked(float, 1e-9, "a number above 0")


def _clock(text: str) -> tuple[float, float]:
    parts = re.fullmatch(r"(\d*\.?\d+)(?:\+(\d*\.?\d+))?", text)
    if not parts or float(parts[1]) == 0:
        raise argparse.ArgumentTypeError(f"expected seconds and an increment, such as 15+1, not {text!r}")
    return float(parts[1]), float(parts[2] or 0)


def _opening(text: str) -> int:
    if not (parts := re.fullmatch(r"none|random:(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected none or random:N, not {text!r}")
    return int(parts[1] or 0)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="F", help="a TOML file, or the name of a preset")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting; may be repeated")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--run", type=Path, required=True, metavar="DIR", help="the run's folder; the same command resumes it")
    add("--game", help="such as go:size=7,komi=9 or tictactoe (default: that of --init or the data, or 9x9 Go)")
    add("--init", type=Path, metavar="CHECKPOINT", help="start from this network")
    _add_settings(parser)
    add("--minutes", type=_minutes, metavar="M", help="over all sittings together (default: 10)")
    add("--seed", type=_seed, metavar="S", help="(default: 0)")


def _add_playing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--game", default="go", help="such as go:size=7,komi=9 or tictactoe (default: 9x9 Go)")
    add("--games", type=_count, default=20, metavar="N", help="(default: 20)")
    add("--clock", type=_clock, metavar="15+1", help="seconds for each player, and more for each move")
    add("--opening", type=_opening, metavar="none|random:N", help="(default: random:2 from 9x9 up, else none)")
    add("--jobs", type=_count, default=1, metavar="N", help="games at once (default: 1)")
    add("--sgf", type=Path, metavar="DIR", help="save every game here")
    add("--seed", type=_seed, default=0, metavar="S", help="(default: 0)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="go-rl", description="Train a Go player, and play it.")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], None], under: argparse._SubParsersAction = choices
    ) -> argparse.ArgumentParser:
        added = under.add_parser(name, help=action.__doc__, description=action.__doc__)
        added.set_defaults(action=action)
        return added

    records = "SGF files, folders, or tar or zip archives"
    supervised = command("train-supervised", commands.train_supervised)
    _add_training(supervised)
    supervised.add_argument(
        "--data", type=Path, nargs="+", action="extend", metavar="PATH", help=f"{records} (default: the packaged games)"
    )

    selfplay = command("train-selfplay", commands.train_selfplay)
    _add_training(selfplay)

    evaluate = command("evaluate", commands.evaluate)
    evaluate.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    evaluate.add_argument("--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help=records)

    match = command("match", commands.match)
    match.add_argument("agents", nargs=2, metavar="AGENT", help="such as random, puct:visits=400 or gnugo")
    _add_playing(match)

    gtp = command("gtp", commands.gtp)
    gtp.add_argument("agent", nargs="?", default="puct", metavar="AGENT", help="(default: puct)")
    gtp.add_argument("--game", help="the rules to start with (default: those of the agent's network, or 9x9 Go)")

    data = choices.add_parser("data", help="Work with game records.").add_subparsers(required=True, metavar="COMMAND")
    inspect = command("inspect", commands.inspect_data, data)
    inspect.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=records)

    bench = command("bench", commands.bench)
    bench.add_argument("--game", default="go", help="(default: 9x9 Go)")
    _add_settings(bench)

    for each in (selfplay, bench):
        each.add_argument("--actors", type=_count, metavar="N", help="self-play processes (default: by the hardware)")
    for each in (evaluate, match, inspect):
        each.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"go-rl: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
