"""Commands on game records."""

import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from go_rl.cli import arguments
from go_rl.common.errors import InputError


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "evaluate", evaluate)
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    parser.add_argument(
        "--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help=arguments.RECORDS_HELP
    )
    arguments.add_json(parser)

    data = commands.add_parser("data", help="Work with game records.").add_subparsers(required=True, metavar="COMMAND")
    parser = arguments.add_command(data, "inspect", inspect_data)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=arguments.RECORDS_HELP)
    arguments.add_json(parser)

    add = arguments.add_command(data, "download", download_data).add_argument
    add("source", metavar="SOURCE", help="pro9, cgos (2015-11 to 2018-03), cgos:2018-04 or cgos:2018-01..2018-04")
    add("--to", type=Path, default=Path("downloads"), metavar="DIR", help="(default: downloads)")
    add("--mirror", metavar="URL", help="a folder on another server that holds the same files")
    add("--timeout", type=arguments.positive, default=30, metavar="S", help="seconds of silence to bear (default: 30)")


def download_data(options: Namespace) -> None:
    """Fetch public collections of 9x9 games."""
    from go_rl.records.download import download

    download(options.source, options.to, options.mirror, options.timeout)


def evaluate(options: Namespace) -> None:
    """Measure how well a network predicts the moves and winners of records."""
    from go_rl.training import accuracy

    result = accuracy.evaluate(options.checkpoint, options.data)
    print(json.dumps(result._asdict()) if options.json else result)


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
