"""The command that compares variants of a training run."""

import contextlib
import json
import logging
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from go_rl.cli import arguments
from go_rl.cli.training import add_actors, add_training, read_request
from go_rl.common.errors import InputError
from go_rl.common.settings import split_assignments

if TYPE_CHECKING:
    from go_rl.training.setup.plan import Request

_log = logging.getLogger(__name__)


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "compare", compare)
    add, count, visits = parser.add_argument, arguments.between(1, 10_000), arguments.between(0, 100_000)
    add(
        "variants",
        nargs="+",
        metavar="VARIANT",
        help="default, a config or KEY=VALUE[,KEY=VALUE]; the first is the baseline",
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
        shared = read_request(options)
        variants = {name: _read_variant(name, shared, options.game) for name in options.variants}
        from go_rl.compare import comparison
        from go_rl.compare import report as comparison_report

        trainer = comparison.Trainer(options.supervised, options.data or (), options.actors, options.ray)
        summary = comparison.compare(shared, variants, trainer, options.seeds, options.games, options.visits)
    print(json.dumps(summary) if options.json else comparison_report.as_text(summary), flush=True)
    _log.info(f"Saved comparison.csv and comparison.png in {options.run}.")


def _read_variant(name: str, shared: "Request", game: str | None) -> "Request":
    """Its settings replace the shared ones. As in training, --game and --minutes overrule a config's."""
    if name == "default":
        return shared
    flags = Namespace(run=shared.folder, init=shared.init, seed=shared.seed, trust=shared.trust)
    if "=" in name and not Path(name).is_file():
        vars(flags).update(config=None, set=split_assignments(name), game=None, minutes=None)
    else:
        vars(flags).update(config=name, set=[], game=game, minutes=shared.minutes)
    try:
        own = read_request(flags)
    except InputError as error:
        raise InputError(f"variant {name}: {error}") from None
    settings = {**shared.settings, **own.settings}
    return replace(own, game=own.game or shared.game, minutes=own.minutes or shared.minutes, settings=settings)
