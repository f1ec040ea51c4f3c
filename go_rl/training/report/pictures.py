"""Boards as bitmaps, the only pictures that TensorBoard shows."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from go_rl.games import Game, State
from go_rl.games.drawing import COLUMNS

_WOOD, _INK, _HEAT = "#e6be78", "#4a3517", (200, 30, 40)
_STONES = [((16, 16, 20), (105, 105, 112)), ((205, 203, 196), (255, 255, 255))]  # each from its rim to its shine
_SUPERSAMPLING = 3  # Pillow's shapes have jagged edges, so they are drawn larger and shrunk.


def draw_policy(game: Game, policy: np.ndarray, caption: str) -> Image.Image:
    """Float [A] probabilities of the first move, in percent."""
    board = _Canvas(game, caption)
    for point, chance in enumerate(policy[: game.size**2]):
        strength = np.sqrt(chance / policy.max())
        board.disc(point, 0.46, (*_HEAT, int(235 * strength)))
        if chance >= 0.005:
            board.label(point, f"{100 * chance:.0f}", "white" if strength > 0.5 else _INK)
    return board.finish()


def draw_game(state: State, caption: str) -> Image.Image:
    """The stones that stand at the end, each with the number of its move."""
    board, stones = _Canvas(state.game, caption), state.board.flatten()
    numbers = {action: str(number) for number, (_, action) in enumerate(state.moves, 1)}
    for point in np.flatnonzero(stones).tolist():
        board.stone(point, int(stones[point] < 0))
        board.label(point, numbers.get(point, ""), "white" if stones[point] > 0 else "black")
    return board.finish()


class _Canvas:
    """A board to draw on. Lengths are in units of the distance between two points."""

    def __init__(self, game: Game, caption: str) -> None:
        size = self._size = game.size
        self._cell = _SUPERSAMPLING * max(30, 440 // (size + 2))
        self._image = Image.new("RGB", ((size + 1) * self._cell, (size + 2) * self._cell), _WOOD)
        self._draw, self._font = ImageDraw.Draw(self._image, "RGBA"), ImageFont.load_default(0.38 * self._cell)
        # Go's stones stand on the lines, and other games' between them.
        low, high = (0, size - 1) if game.appearance.stones_on_lines else (-0.5, size - 0.5)
        for line in np.arange(low, high + 1):
            self._draw.line([self._place(line, low), self._place(line, high)], _INK, _SUPERSAMPLING)
            self._draw.line([self._place(low, line), self._place(high, line)], _INK, _SUPERSAMPLING)
        small = ImageFont.load_default(14 * _SUPERSAMPLING)
        for line in range(size):
            self._draw.text(self._place(-0.75, line), COLUMNS[line], _INK, small, "mm")
            self._draw.text(self._place(line, -0.75), str(line + 1), _INK, small, "mm")
        self._draw.text((self._image.width / 2, 0.45 * self._cell), caption, _INK, small, "mm")

    def disc(self, point: int, radius: float, colour: tuple[int, ...], shift: float = 0) -> None:
        """`shift` moves it towards the light, at the top left."""
        row, column = divmod(point, self._size)
        self._draw.circle(self._place(row + shift, column - shift), radius * self._cell, colour)

    def stone(self, point: int, player: int) -> None:
        self.disc(point, 0.47, (60, 35, 0, 80), shift=-0.04)
        rim, shine = np.array(_STONES[player])
        for inward in np.linspace(0, 0.95, 12):
            self.disc(point, 0.47 * (1 - inward), tuple((rim + inward * (shine - rim)).astype(int)), 0.2 * inward)

    def label(self, point: int, text: str, colour: str) -> None:
        self._draw.text(self._place(*divmod(point, self._size)), text, colour, self._font, "mm")

    def finish(self) -> Image.Image:
        return self._image.reduce(_SUPERSAMPLING)

    def _place(self, row: float, column: float) -> tuple[float, float]:
        return (column + 1.15) * self._cell, (self._size + 0.5 - row) * self._cell
