"""The kinds of argument that several commands take."""

import argparse
import math
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from go_rl.common.plugins import TRUST_HELP
from go_rl.common.settings import LARGEST
from go_rl.nets.backends import DEVICE_HELP

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

RECORDS_HELP = "SGF files, folders, or tar or zip archives"
GAME_HELP = "such as go:size=7,komi=9 or tictactoe"


def add_command(commands: Commands, name: str, action: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
    """The action's docstring is the command's help."""
    parser = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
    parser.set_defaults(action=action)
    return parser


def _checked(convert: Callable[[str], float], least: float, most: float, wanted: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= convert(text) <= most:
                return convert(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}")

    return parse


def between(least: int, most: float) -> Callable[[str], float]:
    return _checked(int, least, most, f"a whole number from {least} to {most:g}")


count, whole = between(1, LARGEST), between(0, LARGEST)
seed = _checked(int, 0, math.inf, "a whole number from 0")  # numpy takes any size.
komi = _checked(float, -1000, 1000, "a number from -1000 to 1000")
positive = _checked(float, 1e-9, LARGEST, f"a number above 0, up to {LARGEST:g}")


def clock(text: str) -> tuple[float, float]:
    parts = re.fullmatch(r"(\d*\.?\d+)(?:\+(\d*\.?\d+))?", text)
    if not parts or float(parts[1]) == 0 or float(parts[1]) + float(parts[2] or 0) > LARGEST:
        raise argparse.ArgumentTypeError(f"expected seconds and an increment, such as 15+1, not {text!r}")
    return float(parts[1]), float(parts[2] or 0)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="store_true", help=TRUST_HELP.replace("Run", "run"))


def add_device(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--device", default=default, help=f"{DEVICE_HELP.replace('`', '')} (default: {default})")


def add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="F", help="a recipe's name or TOML file (default: by the game, device and minutes)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting; may be repeated")
