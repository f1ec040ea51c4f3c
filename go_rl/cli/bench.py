"""The benchmarks."""

import contextlib
from argparse import Namespace
from typing import TYPE_CHECKING

from go_rl.cli import arguments
from go_rl.cli.training import add_actors
from go_rl.common.errors import unknown

if TYPE_CHECKING:
    from go_rl.benchmarks.timing import Row
    from go_rl.nets.network import Network
    from go_rl.training.actors.pool import Hosts
    from go_rl.training.config import Config

_PARTS = ("rules", "env", "search", "inference", "training", "loader", "records", "selfplay", "ray", "capacity")


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "bench", bench)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(_PARTS)} (default: all; ray only with --ray)"
    )
    parser.add_argument("--game", help="for selfplay, ray and capacity (default: 9x9 Go)")
    arguments.add_settings(parser)
    arguments.add_trust(parser)
    add_actors(parser, least=1)


def bench(options: Namespace) -> None:
    """Measure the speed of each part of the pipeline, beside its peers."""
    parts = options.parts or [part for part in _PARTS if part != "ray" or options.ray]
    ray = options.ray or ("local" if "ray" in parts else None)
    if strange := [part for part in parts if part not in _PARTS]:
        raise unknown("part", strange[0], _PARTS)
    import torch

    from go_rl.common.settings import override
    from go_rl.games import load_game
    from go_rl.nets.backends.hardware import describe
    from go_rl.nets.network import Network
    from go_rl.training.actors.cluster import ray_hosts
    from go_rl.training.actors.pool import local_hosts
    from go_rl.training.config import default_actors, default_config, device_of
    from go_rl.training.setup.plan import DEFAULT_MINUTES

    settings = arguments.settings(options)
    game, device = load_game(options.game or "go"), device_of(settings)
    config = override(default_config("self-play", game, DEFAULT_MINUTES, device, from_scratch=False), settings)
    torch.manual_seed(0)
    network = Network(game, config.network)
    with contextlib.ExitStack() as stack:
        local = local_hosts(1, device)
        one_actor = stack.enter_context(ray_hosts(ray, 1, device, config.selfplay.threads)) if ray else local
        print(describe(device))
        _on_one_core(parts)
        if "selfplay" in parts:
            _selfplay(network, config, local_hosts(options.actors or default_actors(device), device))
        if "ray" in parts:
            _compare_with_ray(network, config, local, one_actor)
        if "capacity" in parts:
            _capacity(network, config, one_actor, "Ray" if ray else "local")


def _row(label: str, number: float, remark: str = "") -> None:
    print(f"  {label:48}{number:12,.{0 if number >= 100 else 1}f}  {remark}".rstrip(), flush=True)


def _compared(row: "Row") -> None:
    ratio = f"{row.rate / row.peer_rate:.1f} times {row.peer}" if row.peer_rate else f"(not installed: {row.peer})"
    _row(row.label, row.rate, ratio if row.peer else "")


def _on_one_core(parts: list[str]) -> None:
    from go_rl.benchmarks import learning, rules, search

    measures = {
        "rules": rules.rules_rates,
        "env": rules.environment_rates,
        "search": search.search_rates,
        "inference": learning.inference_rates,
        "training": learning.training_rates,
        "loader": learning.loading_rates,
        "records": learning.reading_rates,
    }
    for part in filter(parts.__contains__, measures):
        print(f"\n{part}: 9x9 Go on one core", flush=True)
        for row in measures[part]():
            _compared(row)


def _selfplay(network: "Network", config: "Config", hosts: "Hosts") -> None:
    from go_rl.benchmarks.selfplay import bare_and_playing, beside_mctx

    print(f"\nselfplay: {network.game}, a {config.network} network, {config.search.simulations} simulations, ", end="")
    print(f"{hosts.actors} x {config.selfplay.threads} threads of {config.selfplay.games} games", flush=True)
    bare, playing = bare_and_playing(network.game, config, hosts, turns=30)
    _row("bare forward pass, evaluations a second", bare)
    _row("self-play, evaluations a second", playing, f"{playing / bare:.0%}")
    if row := beside_mctx(network.game, config, playing / (hosts.actors * config.selfplay.threads)):
        _compared(row)


def _compare_with_ray(network: "Network", config: "Config", local: "Hosts", on_ray: "Hosts") -> None:
    from go_rl.benchmarks.capacity import play_side_by_side

    print("\nray: one actor of each kind, side by side", flush=True)
    here, there = play_side_by_side(network, config, [local, on_ray], seconds=30)
    _row("local, games a minute", 60 * here.games)
    shares = (
        f"{there.games / here.games:.0%} of the games, {there.evaluations / here.evaluations:.0%} of the evaluations"
    )
    _row("on Ray, games a minute", 60 * there.games, shares)


def _capacity(network: "Network", config: "Config", one_actor: "Hosts", kind: str) -> None:
    from go_rl.benchmarks.capacity import measure_costs

    print(f"\ncapacity: one {kind} actor, and a learner on one thread", flush=True)
    costs = measure_costs(network, config, one_actor, seconds=30)
    _row("games a second from the actor", costs.games)
    _row("positions in a game", costs.positions)
    _row("bytes in a game", costs.game_bytes)
    _row("bytes in a set of weights", costs.weight_bytes)
    _row("learner's milliseconds for each round", 1000 * costs.round_cost)
    _row("games a second that the learner can take in", costs.intake)
    _row("samples a second that it can learn", costs.samples)
    _row(f"actors for each learner at reuse {config.selfplay.reuse:g}", costs.actors(config.selfplay.reuse), "computed")
