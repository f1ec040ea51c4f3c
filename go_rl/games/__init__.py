"""Private: the game protocol, Go, tic-tac-toe, and users' own games."""

import copyreg
from pathlib import Path

from go_rl.common.errors import InputError
from go_rl.common.plugins import load_object, reporting_errors
from go_rl.common.settings import parse_name
from go_rl.games.base import Batch, Game, Move, State
from go_rl.games.go import Go, require_go
from go_rl.games.go.counting.rules import CHINESE
from go_rl.games.go.game import HANDICAP_KOMI
from go_rl.games.graph import Graph
from go_rl.games.plain import PlainGame
from go_rl.games.tictactoe import TicTacToe

__all__ = ["Batch", "Game", "Go", "Move", "PlainGame", "State", "TicTacToe", "load_game", "require_go", "stored_game"]

GAMES: dict[str, type[Game]] = {"go": Go, "graph": Graph, "tictactoe": TicTacToe}


def load_game(name: str = "go") -> Game:
    """The game named like `go`, `go:size=5,komi=0.5`, `tictactoe:size=5,line=4` or `python:file.py:Name`."""
    if not name.startswith("python:"):
        return parse_name(name, "game", GAMES)
    kind = load_object(name)
    with reporting_errors(name):
        game = kind()
    if not isinstance(game, Game):
        raise InputError(f"{name} is no game: derive it from go_rl.PlainGame")
    copyreg.pickle(type(game), lambda _: (load_game, (name,)))  # A worker process must load the file for itself.
    return game


def name_for_people(name: str, handicap: int = 0) -> str:
    """A game's name with the defaults that people expect in Go: Chinese rules, and little komi with a handicap."""
    kind, _, options = name.partition(":")
    defaults = [f"rules={CHINESE}", *[f"komi={HANDICAP_KOMI}"] * bool(handicap)]
    return "go:" + ",".join(filter(None, [*defaults, options])) if kind == "go" else name  # The last value counts.


def stored_game(name: str, asked: Game | None, owner: Path) -> Game:
    """The game that a stored file names. Files never run code, so a user's own game must be given as `asked`."""
    if asked is not None and str(asked) == name:
        return asked
    try:
        return parse_name(name, "game", GAMES)
    except InputError:
        raise InputError(f"{owner} was made for the game {name!r}: name that game with --game") from None
