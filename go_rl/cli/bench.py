"""The benchmarks."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from go_rl.cli import arguments
from go_rl.common.errors import InputError, unknown

if TYPE_CHECKING:
    from go_rl.benchmarks.timing import Row

_SPEEDS = ("rules", "search", "inference", "training", "selfplay")
_GAUGES = ("leads", "reviews", "counting")
_PARTS = (*_SPEEDS, *_GAUGES, "strength")
_GAUGE_GAMES, _REVIEWED_GAMES, _MATCH_GAMES = 500, 10, 40


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "bench", bench)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(_PARTS)} (default: the first five)")
    add("--game", help="for selfplay (default: 9x9 Go)")
    add("--actors", type=arguments.whole, metavar="N", help="for selfplay and strength (default: by the hardware)")
    arguments.add_settings(parser)
    add(
        "--data",
        type=Path,
        nargs="+",
        metavar="PATH",
        help=f"for leads, reviews and counting: {arguments.RECORDS_HELP}",
    )
    add(
        "--games",
        type=arguments.count,
        metavar="N",
        help=f"of each kind (default: {_GAUGE_GAMES}), to review ({_REVIEWED_GAMES}), or in a match ({_MATCH_GAMES})",
    )
    add("--checkpoint", nargs="+", default=[""], metavar="F", help="for leads and reviews (default: the shipped one)")
    add("--katago", nargs="+", metavar="COMMAND", help="KataGo's GTP engines: a judge and peers, or opponents")
    add("--run", type=Path, metavar="DIR", help="for strength: its runs, matches and plot; the same command resumes")
    add("--minutes", type=arguments.positive, nargs="+", default=[1, 3, 10], metavar="M", help="(default: 1 3 10)")
    add("--seeds", type=arguments.count, default=1, metavar="N", help="runs of each length (default: 1)")
    arguments.add_trust(parser)


def bench(options: Namespace) -> None:
    """Measure speed, the accuracy of leads, reviews and counts, and strength by minutes, beside other programs."""
    parts = options.parts or _SPEEDS
    for part in parts:
        if part not in _PARTS:
            raise unknown("part", part, _PARTS)
        if part in _GAUGES and not options.data:
            raise InputError(f"{part} needs recorded games: give --data")
        if part in ("leads", "reviews") and not options.katago:
            raise InputError(f"{part} needs a judge: give --katago")
        if part == "strength" and not options.run:
            raise InputError("strength needs a folder for its runs: give --run")
    if speeds := [part for part in _SPEEDS if part in parts]:
        _speeds(speeds, options)
    if "leads" in parts:
        _leads(options)
    if "reviews" in parts:
        _reviews(options)
    if "counting" in parts:
        _counting(options)
    if "strength" in parts:
        _strength(options)


def _speeds(parts: list[str], options: Namespace) -> None:
    from go_rl.benchmarks import learning, rules, search, selfplay
    from go_rl.common.settings import parse_assignments
    from go_rl.nets.backends.devices import find_device
    from go_rl.nets.backends.hardware import describe
    from go_rl.training.actors.pool import default_actors, local_hosts
    from go_rl.training.setup.plan import plan_run
    from go_rl.training.setup.request import make_request

    flags = {"config": options.config, "game": options.game, "trust": options.trust}
    plan, _ = plan_run(make_request("self-play", "", settings=parse_assignments(options.set), **flags), saved={})
    game, config, device = plan.game, plan.config, find_device(plan.config.device)
    print(describe(device))
    on_one_core = {
        "rules": rules.rules_rates,
        "search": search.search_rates,
        "inference": learning.inference_rates,
        "training": learning.training_rates,
    }
    for part in filter(parts.__contains__, on_one_core):
        print(f"\n{part}: 9x9 Go on one core, unless said", flush=True)
        for row in on_one_core[part]():
            _compared(row)
    if "selfplay" in parts:
        hosts = local_hosts(options.actors or default_actors(device), device, config.selfplay.one_process)
        print(f"\nselfplay: {game}, a {config.network} network, {config.search.simulations} simulations, ", end="")
        print(f"{hosts.actors} x {config.selfplay.threads} threads of {config.selfplay.games} games", flush=True)
        bare, playing = selfplay.bare_and_playing(game, config, hosts, turns=30)
        _row("bare forward pass, evaluations a second", bare)
        _row("self-play, evaluations a second", playing, f"{playing / bare:.0%}")
        if beside := selfplay.beside_mctx(game, config, playing / (hosts.actors * config.selfplay.threads)):
            _compared(beside)


def _row(label: str, number: float, remark: str = "") -> None:
    print(f"  {label:48}{number:12,.{0 if number >= 100 else 1}f}  {remark}".rstrip(), flush=True)


def _compared(row: "Row") -> None:
    ratio = f"{row.rate / row.peer_rate:.1f} times {row.peer}" if row.peer_rate else f"(not installed: {row.peer})"
    _row(row.label, row.rate, ratio if row.peer else "")


def _leads(options: Namespace) -> None:
    from go_rl.api.records import read_records
    from go_rl.benchmarks.judgement import by_katago, by_network, draw_positions

    judge, *peers = options.katago
    print("leads: the mean distance from the judge in points, and in percentage points of win rate (95%)")
    for path in options.data:
        for kind, states in draw_positions(read_records(path), options.games or _GAUGE_GAMES).items():
            truth = by_katago(judge, states)
            print(f"{path.name}, {kind}: {len(states)} positions, where always 0 is {abs(truth.leads).mean():.1f} away")
            found = {name or "shipped": by_network(name, states, options.trust) for name in options.checkpoint}
            for name, each in (found | {peer: by_katago(peer, states) for peer in peers}).items():
                errors = abs(each.leads - truth.leads), 100 * abs(each.win_rates - truth.win_rates)
                columns = [
                    f"{error.mean():6.1f} +/- {1.96 * error.std() / len(states) ** 0.5:3.1f}" for error in errors
                ]
                print(*columns, "", name, flush=True)


def _reviews(options: Namespace) -> None:
    import numpy as np

    from go_rl.api.records import read_records
    from go_rl.benchmarks.judgement import points_lost

    records = [each for each in read_records(*options.data) if each.komi is not None]
    records = records[: options.games or _REVIEWED_GAMES]
    for name in options.checkpoint:
        ours, judged = points_lost(records, name, options.trust, options.katago[0])
        print(f"reviews by {name or 'shipped'}: {len(ours)} mistakes are listed in {len(records)} games")
        if len(ours):
            print(f"  The judge finds that {(judged >= 1).sum()} lose a point or more.", end=" ")
            print(f"The median difference is {np.median(abs(ours - judged)):.1f} points.")


def _counting(options: Namespace) -> None:
    import numpy as np

    from go_rl.api.records import read_records
    from go_rl.benchmarks.counting import gnugo_lead, our_lead

    records = [each for each in read_records(*options.data) if None not in (each.score, each.komi)]
    records = records[: options.games or _GAUGE_GAMES]
    recorded = np.array([record.score for record in records])
    print(f"counting: {len(records):,} games with a recorded count and komi", flush=True)
    for name, lead_of in (("go-rl", our_lead), ("GNU Go", gnugo_lead)):
        leads = np.array([lead_of(record) for record in records])
        winners, exact = np.sum(np.sign(leads) == np.sign(recorded)), np.sum(leads == recorded)
        print(f"  {name}: {winners} right winners, {exact} exact results", flush=True)


def _strength(options: Namespace) -> None:
    from go_rl.benchmarks.strength import installed_opponents, measure, plot_strength
    from go_rl.common.settings import parse_assignments
    from go_rl.games import Go
    from go_rl.nets.backends.devices import find_device
    from go_rl.nets.backends.hardware import describe
    from go_rl.training.setup.request import make_request

    if options.game:
        raise InputError("strength is measured on 9x9 Go, so it takes no --game")
    flags = {"config": options.config, "game": Go(), "actors": options.actors, "trust": options.trust}
    request = make_request("self-play", options.run, settings=parse_assignments(options.set), **flags)
    machine, points = describe(find_device(request.given.get("device", "auto"))), []
    opponents, games = installed_opponents(options.katago or []), options.games or _MATCH_GAMES
    print(f"strength: 9x9 Go on {machine}", flush=True)
    for point in measure(request, options.minutes, options.seeds, games, opponents):
        points.append(point)
        print(f"  {point.minutes:g}-minute runs. {point.opponent}: {point.tally}", flush=True)
    plot_strength(points, machine).save(request.folder / "strength.png")
    print(f"The plot is {request.folder / 'strength.png'}.")
