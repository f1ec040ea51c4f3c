"""The names of the agents for small games."""

from go_rl.agents.base import Options

NAMES: dict[str, type[Options]] = {}
