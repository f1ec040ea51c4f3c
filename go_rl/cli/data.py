"""Commands that read or make data files: game records, opening books, and the classic learners' files."""

import json
import logging
from argparse import Namespace
from collections import Counter
from pathlib import Path

from go_rl.cli import arguments
from go_rl.common.errors import InputError
from go_rl.nets.backends import PRECISIONS

_log = logging.getLogger(__name__)


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "evaluate", evaluate)
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    parser.add_argument(
        "--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help=arguments.RECORDS_HELP
    )
    parser.add_argument(
        "--size", type=int, choices=range(2, 20), metavar="N", help="the games' board size (default: the network's)"
    )
    arguments.add_device(parser, "auto")
    parser.add_argument("--player", default="", metavar="NAME", help="only at this player's moves")
    parser.add_argument("--precision", default="auto", choices=PRECISIONS, help="(default: auto, as agents play)")
    parser.add_argument("--positions", type=arguments.count, metavar="N", help="only so many, drawn at random")
    parser.add_argument("--seed", type=arguments.seed, default=0, metavar="S", help="for --positions (default: 0)")
    arguments.add_trust(parser)
    arguments.add_json(parser)

    parser = arguments.add_command(commands, "book", book)
    add = parser.add_argument
    add("--data", type=Path, nargs="+", action="extend", required=True, metavar="PATH", help=arguments.RECORDS_HELP)
    add("--file", type=Path, required=True, metavar="F", help="the new book")
    add("--checkpoint", default="", metavar="F", help="the network that checks it (default: the shipped one)")
    add("--game", help="the size and komi that it is for (default: those of the network)")
    add("--moves", type=arguments.count, default=12, metavar="N", help="how far into a game it reaches (default: 12)")
    add("--min-games", type=arguments.count, default=20, metavar="N", help="that reach a position (default: 20)")
    add("--visits", type=arguments.count, default=3000, metavar="N", help="to check each position (default: 3000)")
    arguments.add_trust(parser)

    add = arguments.add_command(commands, "learn", learn).add_argument
    add("learner", choices=("table", "patterns"))
    add("--file", type=Path, required=True, metavar="F", help="an SQLite file, to make or to go on from")
    add("--game", help=f"{arguments.GAME_HELP} (default: the file's, or tictactoe)")
    add("--games", type=arguments.whole, default=1000, metavar="N", help="more games; 0 only shows (default: 1000)")
    add("--against", metavar="AGENT", help="such as random or flatmc (default: itself)")
    add("--seed", type=arguments.seed, default=0, metavar="S", help="(default: 0)")

    data = commands.add_parser("data", help="Work with game records.").add_subparsers(required=True, metavar="COMMAND")
    parser = arguments.add_command(data, "inspect", inspect_data)
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=arguments.RECORDS_HELP)
    arguments.add_json(parser)

    add = arguments.add_command(data, "download", download_data).add_argument
    add("source", metavar="SOURCE", help="pro9, pro19, cgos (up to 2018-03), cgos:2018-04 or cgos:2018-01..2018-04")
    add("--to", type=Path, default=Path("downloads"), metavar="DIR", help="(default: downloads)")
    add("--mirror", metavar="URL", help="a folder on another server that holds the same files")
    add("--timeout", type=arguments.positive, default=30, metavar="S", help="seconds to wait for data (default: 30)")


def book(options: Namespace) -> None:
    """Build an opening book from records, and check it by search."""
    from go_rl.agents.book_builder import build_book
    from go_rl.agents.networks import game_of
    from go_rl.agents.neural import PuctOptions
    from go_rl.common.settings import override
    from go_rl.games import load_game, require_go

    if options.file.exists() or not options.file.parent.is_dir():
        raise InputError(f"{options.file} must be a new file, in a folder that exists")
    game = load_game(options.game) if options.game else game_of(options.checkpoint)
    game = require_go(game, "records are games of Go").for_search()
    checker = override(
        PuctOptions(), {"checkpoint": options.checkpoint, "visits": options.visits, "trust": options.trust}
    )
    built = build_book(game, options.data, checker, options.moves, options.min_games)
    built.save(options.file)
    print(f"{options.file} has {len(built.moves):,} positions. Play it with best:book={options.file}")


def download_data(options: Namespace) -> None:
    """Fetch public collections of games."""
    from go_rl.records.download import download

    download(options.source, options.to, options.mirror, options.timeout)


def evaluate(options: Namespace) -> None:
    """Measure how well a network predicts the moves and winners of records."""
    from go_rl.training.report.accuracy import load_for_evaluation, predict

    network, dataset = load_for_evaluation(
        options.checkpoint, options.data, options.trust, options.size, options.player
    )
    if not len(indices := dataset.with_moves(options.positions, options.seed)):
        raise InputError(f"{options.player} makes no move in these games")
    result = predict(network, dataset, indices, options.device, options.precision).accuracy()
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
            name = source.encode(errors="replace").decode()  # A name in an archive may not be valid UTF-8.
            print(f"{name}: {f'skipped: {skipped}' if skipped else known}")
    if not counts:
        raise InputError(f"no SGF files in {', '.join(map(str, options.paths))}")
    _log.info(f"{counts[True]:,} usable, {counts[False]:,} skipped.")


def learn(options: Namespace) -> None:
    """Teach the table or the pattern learner a small game."""
    from go_rl.agents.learn import learn

    choices = {"file": options.file, "against": options.against, "seed": options.seed}
    print(learn(options.learner, options.game, options.games, **choices))
