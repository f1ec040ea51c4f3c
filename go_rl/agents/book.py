"""An opening book: a move for each of some positions, each stored in one canonical orientation."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED, read_text, write_atomically
from go_rl.common.settings import parse_name
from go_rl.games import GAMES, Game, State
from go_rl.games.symmetry import transform

SHIPPED_BOOK = PACKAGED / "checkpoints" / "go9-book.json"
FORMAT, VERSION = "go-rl book", 1


def canonical_form(state: State) -> tuple[str, list[np.ndarray]]:
    """The position's name, such as `X E5 C4 O C3, O to play`, in its canonical orientation, and permutations.

    Each int [A] permutation maps the canonical position's actions to the state's. A symmetric position has several.
    The canonical orientation sorts first when its points are read from A1, with O before empty before X.
    """
    game, stones = state.game, state.board.ravel()
    permutations = [transform(np.arange(game.num_actions), game.size, symmetry) for symmetry in game.symmetries]
    boards = [stones[permutation[: game.size**2]].tolist() for permutation in permutations]
    first = min(boards)
    black, white = ([game.vertex(point) for point, stone in enumerate(first) if stone == side] for side in (1, -1))
    name = f"{' '.join(['X', *black, 'O', *white])}, {'XO'[state.to_play]} to play"
    return name, [permutation for permutation, board in zip(permutations, boards, strict=True) if board == first]


@dataclass(frozen=True)
class Book:
    game: Game
    moves: dict[str, int]  # by the name of the position

    def move(self, state: State, rng: np.random.Generator) -> int | None:
        """The book's move, or None for a position that is not in the book or has other rules or komi."""
        name, permutations = canonical_form(state)
        if state.game != self.game or name not in self.moves:
            return None
        action = int(rng.choice(permutations)[self.moves[name]])
        return action if action in state.legal_actions() else None

    def save(self, path: Path) -> None:
        moves = {name: self.game.vertex(action) for name, action in self.moves.items()}
        content = {"format": FORMAT, "version": VERSION, "game": str(self.game), "moves": moves}
        write_atomically(path, json.dumps(content, indent=1).encode() + b"\n")


def load_book(path: Path) -> Book:
    """Raises InputError for a file that is missing, damaged, of another kind, or newer."""
    text = read_text(path, "book")
    damaged = f"{path} is damaged, or is not a go-rl book"
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{damaged}: {error}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'{damaged}: its "format" must be "{FORMAT}"')
    for key, kind, expected in (("version", int, "a number"), ("game", str, "text"), ("moves", dict, "an object")):
        if not isinstance(content.get(key), kind):
            raise InputError(f'{damaged}: its "{key}" must be {expected}')
        if content["version"] > VERSION:
            raise InputError(f"{path} has book format {content['version']}, newer than {VERSION}: upgrade go-rl")
    key, moves = "game", {}
    try:
        game = parse_name(content["game"], "game", GAMES)
        for key, vertex in content["moves"].items():
            moves[key] = game.action(str(vertex))
    except InputError as error:
        raise InputError(f"{damaged}: at {key!r}, {error}") from None
    return Book(game, moves)
