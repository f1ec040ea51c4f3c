"""The command that serves the browser board."""

from go_rl.cli import arguments


def add_commands(commands: arguments.Commands) -> None:
    pass
