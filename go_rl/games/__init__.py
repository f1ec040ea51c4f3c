"""Private: the game protocol, Go and tic-tac-toe."""

from go_rl.common.settings import parse_name
from go_rl.games.base import Batch, Game, Move, State
from go_rl.games.go import Go
from go_rl.games.tictactoe import TicTacToe

__all__ = ["Batch", "Game", "Go", "Move", "State", "TicTacToe", "load_game"]


def load_game(name: str = "go") -> Game:
    """The game named like `go`, `go:size=5,komi=0.5,suicide=true` or `tictactoe:size=5,line=4`."""
    games: dict[str, type[Game]] = {"go": Go, "tictactoe": TicTacToe}
    return parse_name(name, "game", games)
