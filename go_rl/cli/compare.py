"""The command that compares variants of a training run."""

import contextlib
import json
import logging
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Final

from go_rl.cli import arguments
from go_rl.cli.training import add_actors, add_training, read_request
from go_rl.common.errors import InputError
from go_rl.common.settings import parse_assignments, split_assignments

if TYPE_CHECKING:
    from go_rl.training.setup.request import Request

_log = logging.getLogger(__name__)


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "compare", compare)
    add, count, visits = parser.add_argument, arguments.between(1, 10_000), arguments.between(0, 100_000)
    add(
        "variants",
        nargs="+",
        metavar="VARIANT",
        help="default, a recipe or KEY=VALUE[,KEY=VALUE]; the first is the baseline",
    )
    add("--seeds", type=count, default=3, metavar="N", help="runs of each variant, from --seed on (default: 3)")
    add("--games", type=count, default=50, metavar="N", help="in a match between two runs (default: 50)")
    add("--visits", type=visits, default=12, metavar="N", help="for a move in those games (default: 12)")
    add_training(parser)
    add_actors(parser)
    add("--supervised", action="store_true", help="train on records instead of by self-play")
    add("--data", type=Path, action="append", metavar="PATH", help="records to learn from; may be repeated")
    arguments.add_json(parser)


def compare(options: Namespace) -> None:
    """Train variants of a run with several seeds each, and rate them against the first."""
    if options.supervised and (options.actors is not None or options.ray):
        raise InputError("--actors and --ray are for self-play, so they cannot go with --supervised")
    if repeated := [name for name in options.variants if options.variants.count(name) > 1]:
        raise InputError(f"the variant {repeated[0]} is named twice")
    if len(options.variants) == options.seeds == 1:
        raise InputError("one run has nothing to be compared with: name another variant, or give more --seeds")
    with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):  # A user's code may print.
        from go_rl.compare import comparison, report

        shared = _read_variant("default", options)
        variants = {name: _read_variant(name, options) for name in options.variants}
        summary = comparison.compare(shared, variants, options.seeds, options.games, options.visits)
    print(json.dumps(summary) if options.json else report.as_text(summary), flush=True)
    _log.info(f"Saved comparison.csv and comparison.png in {options.run}.")


def _read_variant(name: str, options: Namespace) -> "Request":
    """A variant changes the shared flags: it adds to --set, or takes the place of --config."""
    trainer: Final = "supervised" if options.supervised else "self-play"
    if name == "default":
        return read_request(trainer, options)
    own = Namespace(**vars(options))
    try:
        if "=" in name and not Path(name).is_file():
            own.set = [*options.set, *split_assignments(name)]
            for flag in parse_assignments(split_assignments(name)).keys() & {"game", "minutes"}:
                setattr(own, flag, None)
        else:
            own.config = name
        return read_request(trainer, own)
    except InputError as error:
        raise InputError(f"variant {name}: {error}") from None
