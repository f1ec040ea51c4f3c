"""The benchmark."""

from argparse import Namespace

from go_rl.cli import arguments


def add_commands(commands: arguments.Commands) -> None:
    parser = arguments.add_command(commands, "bench", bench)
    parser.add_argument("--game", default="go", help="(default: 9x9 Go)")
    arguments.add_settings(parser)
    parser.add_argument(
        "--actors", type=arguments.count, metavar="N", help="processes that play (default: by the hardware)"
    )


def bench(options: Namespace) -> None:
    """Measure self-play beside the bare forward pass of its network."""
    from go_rl.common.settings import override
    from go_rl.games import load_game
    from go_rl.nets.hardware import describe, find_device
    from go_rl.nets.model import Network
    from go_rl.training.benchmark import forward_rate, selfplay_rate
    from go_rl.training.config import Config, default_actors, default_config
    from go_rl.training.run import DEFAULT_MINUTES

    game, settings = load_game(options.game), arguments.settings(options)
    device = find_device(override(Config(), settings).device)
    config = override(default_config("self-play", game, DEFAULT_MINUTES, device, from_nothing=False), settings)
    network, actors = Network(game, config.network).eval(), options.actors or default_actors(device)
    print(describe(device))
    print(f"{game}, a {config.network} network, {config.search.simulations} simulations, ", end="")
    print(f"{actors} x {config.selfplay.threads} threads of {config.selfplay.games} games")
    bare = forward_rate(network, config, actors * config.selfplay.threads, seconds=3)
    print(f"bare forward pass {bare:12,.0f} evaluations a second", flush=True)
    playing = selfplay_rate(network, config, actors, seconds=8)
    print(f"self-play         {playing:12,.0f} evaluations a second: {playing / bare:.0%}")
