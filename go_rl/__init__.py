"""Train a Go player on a laptop. The names in `__all__` are public; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from go_rl.agents import load_agent
    from go_rl.games import PlainGame, load_game

__all__ = ["PlainGame", "load_agent", "load_game"]

_HOMES = {"PlainGame": "go_rl.games", "load_agent": "go_rl.agents", "load_game": "go_rl.games"}


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `go-rl --help` quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'go_rl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
