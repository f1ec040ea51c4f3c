"""A person at the terminal, as an agent."""

from go_rl.agents.base import Options

NAMES: dict[str, type[Options]] = {}
