"""Train a Go player on a laptop. The names in `__all__` are public; every submodule is private."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from go_rl.common.logs import show_messages

if TYPE_CHECKING:
    from go_rl.agents.learn import learn as learn
    from go_rl.agents.spec import load_agent as load_agent
    from go_rl.api.checkpoint import load_checkpoint as load_checkpoint
    from go_rl.api.checkpoint import load_run as load_run
    from go_rl.api.records import read_records as read_records
    from go_rl.api.records import write_records as write_records
    from go_rl.api.search import mcts as mcts
    from go_rl.api.search import self_play as self_play
    from go_rl.api.training import train_selfplay as train_selfplay
    from go_rl.api.training import train_supervised as train_supervised
    from go_rl.arena.tournament import play_match as play_match
    from go_rl.arena.tournament import play_tournament as play_tournament
    from go_rl.frontends.environment import env as env
    from go_rl.games import PlainGame as PlainGame
    from go_rl.games import load_game as load_game
    from go_rl.training.data.position_dataset import PositionDataset as PositionDataset
    from go_rl.training.report.status import read_curves as read_curves
    from go_rl.training.report.status import read_status as read_status

_MODULES = {
    "PlainGame": "games",
    "PositionDataset": "training.data.position_dataset",
    "env": "frontends.environment",
    "learn": "agents.learn",
    "load_agent": "agents.spec",
    "load_checkpoint": "api.checkpoint",
    "load_game": "games",
    "load_run": "api.checkpoint",
    "mcts": "api.search",
    "play_match": "arena.tournament",
    "play_tournament": "arena.tournament",
    "read_curves": "training.report.status",
    "read_records": "api.records",
    "read_status": "training.report.status",
    "self_play": "api.search",
    "train_selfplay": "api.training",
    "train_supervised": "api.training",
    "write_records": "api.records",
}

__all__ = list(_MODULES)

show_messages()

# ONNX Runtime sends usage reports to its maker. It reads this as it is imported, and later only the call stops them.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if _onnxruntime := sys.modules.get("onnxruntime"):
    _onnxruntime.disable_telemetry_events()


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `go-rl --help` quick.
    if name not in _MODULES:
        raise AttributeError(f"module 'go_rl' has no attribute {name!r}")
    return getattr(import_module(f"go_rl.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__  # for a notebook's completion
