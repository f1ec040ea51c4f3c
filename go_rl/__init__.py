"""Train a Go player on a laptop. The names in `__all__` are public; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from go_rl.agents import load_agent as load_agent
    from go_rl.agents.small.teaching import learn as learn
    from go_rl.arena.tournament import play_match as play_match
    from go_rl.arena.tournament import play_tournament as play_tournament
    from go_rl.games import PlainGame as PlainGame
    from go_rl.games import load_game as load_game
    from go_rl.study import load_checkpoint as load_checkpoint
    from go_rl.study import load_run as load_run
    from go_rl.study import read_records as read_records
    from go_rl.study import train_supervised as train_supervised

_HOMES = {
    "PlainGame": "games",
    "learn": "agents.small.teaching",
    "load_agent": "agents",
    "load_checkpoint": "study",
    "load_game": "games",
    "load_run": "study",
    "play_match": "arena.tournament",
    "play_tournament": "arena.tournament",
    "read_records": "study",
    "train_supervised": "study",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `go-rl --help` quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'go_rl' has no attribute {name!r}")
    return getattr(import_module(f"go_rl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__  # for a notebook's completion
