"""The command that teaches the table and pattern learners."""

from go_rl.cli import arguments


def add_commands(commands: arguments.Commands) -> None:
    pass
