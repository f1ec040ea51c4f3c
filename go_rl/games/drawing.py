"""Pictures of a state: SVG for notebooks, and text for terminals."""

from collections.abc import Iterator
from html import escape

import numpy as np

from go_rl.games.base import COLUMNS, State
from go_rl.games.go import Go

_SIDE, _CAPTION = 320, 26  # pixels
_CELL = 20  # from one point to the next, in the units of the board, which is then scaled to fit
_INK = ("#1b1b1b", "#fafafa")
_STONES = "".join(
    f'<radialGradient id="stone{player}" cx=".35" cy=".3" r=".75"><stop stop-color="{light}"/>'
    f'<stop offset="1" stop-color="{dark}"/></radialGradient>'
    for player, (light, dark) in enumerate([("#666", "#080808"), ("#fff", "#c6c6c0")])
)


def player_name(state: State, player: int) -> str:
    return (("Black", "White") if isinstance(state.game, Go) else "XO")[player]


def status(state: State) -> str:
    """Whose turn it is, or who won."""
    if not state.is_terminal:
        return f"{player_name(state, state.to_play)} to play"
    if state.winner is None:
        return "A draw"
    margin = f" by {abs(state.score):g}" if isinstance(state.game, Go) else ""
    return f"{player_name(state, state.winner)} wins{margin}"


def text_board(state: State) -> str:
    """X is the first player and O the second. Brackets hold the last move."""
    size, stars = state.game.size, _star_points(state)
    last = state.moves[-1].action if state.moves else None
    letters = "    " + " ".join(COLUMNS[:size])
    lines = []
    for row, stones in enumerate(state.board):
        marks = [("+XO" if row * size + column in stars else ".XO")[stone] for column, stone in enumerate(stones)]
        line = " " + " ".join(marks) + " "
        if last is not None and last // size == row:
            at = 2 * (last % size)
            line = f"{line[:at]}({line[at + 1]}){line[at + 3 :]}"
        lines.append(f"{row + 1:2} {line} {row + 1}")
    return "\n".join([letters, *reversed(lines), letters])


def draw_board(
    state: State,
    numbered: bool = False,
    caption: str | None = None,
    policy: np.ndarray | None = None,
    ownership: np.ndarray | None = None,
) -> str:
    """An SVG. `policy` holds float [A] probabilities, and `ownership` is float [S, S], 1 for the first player."""
    size = state.game.size
    low, span = -1.25 * _CELL, (size + 1.5) * _CELL
    paper = "#e3b96b" if isinstance(state.game, Go) else "#f6f1e4"
    marks = [
        f'<rect x="{low}" y="{low}" width="{span}" height="{span}" rx="{span / 60:.1f}" fill="{paper}"/>',
        *_grid(state),
        *(_heat(size, policy) if policy is not None else ()),
        *_pieces(state, numbered),
        *(_owners(state, ownership) if ownership is not None else ()),
    ]
    caption = status(state) if caption is None else caption
    squeeze = f' textLength="{_SIDE - 8}" lengthAdjust="spacingAndGlyphs"' if len(caption) > 48 else ""
    return _document(
        _SIDE,
        f'<defs>{_STONES}</defs><svg width="{_SIDE}" height="{_SIDE}" viewBox="{low} {low} {span} {span}">'
        f'{"".join(marks)}</svg><text x="{_SIDE // 2}" y="{_SIDE + 18}" font-size="13" fill="#777"{squeeze}>'
        f"{escape(caption)}</text>",
    )


def side_by_side(*drawings: str) -> str:
    """One SVG from several of `draw_board`."""
    step = _SIDE + 12
    placed = (f'<g transform="translate({index * step})">{each}</g>' for index, each in enumerate(drawings))
    return _document(len(drawings) * step - 12, "".join(placed))


def _document(width: int, content: str) -> str:
    height = _SIDE + _CAPTION
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" text-anchor="middle">{content}</svg>'
    )


def _star_points(state: State) -> set[int]:
    size = state.game.size
    if not isinstance(state.game, Go) or size < 7:
        return set()
    handicap = 4 if size % 2 == 0 or size == 7 else 5 if size < 15 else 9
    return {stone.action for stone in state.game.initial_state(handicap).setup}


def _place(size: int, point: int) -> tuple[int, int]:
    row, column = divmod(point, size)
    return column * _CELL, (size - 1 - row) * _CELL


def _label(x: float, y: float, text: object, height: float, colour: str) -> str:
    return f'<text x="{x:g}" y="{y + 0.36 * height:g}" font-size="{height:g}" fill="{colour}">{text}</text>'


def _grid(state: State) -> Iterator[str]:
    """Go is played on the lines, and other games between them."""
    size = state.game.size
    end = (size - 1) * _CELL
    if isinstance(state.game, Go):
        lines, start, length = range(0, end + 1, _CELL), 0, end
    else:
        lines, start, length = range(_CELL // 2, end, _CELL), -_CELL // 2, end + _CELL
    path = "".join(f"M{start} {at}h{length}M{at} {start}v{length}" for at in lines)
    yield f'<path d="{path}" stroke="#5a4320" stroke-width=".6" stroke-linecap="square"/>'
    for point in sorted(_star_points(state)):
        yield '<circle cx="{}" cy="{}" r="1.8" fill="#5a4320"/>'.format(*_place(size, point))
    height = min(10, 2 + 0.6 * size)
    for index in range(size):
        yield _label(index * _CELL, end + 0.85 * _CELL, COLUMNS[index], height, "#6b5127")
        yield _label(-0.85 * _CELL, end - index * _CELL, index + 1, height, "#6b5127")


def _pieces(state: State, numbered: bool) -> Iterator[str]:
    size, stones = state.game.size, state.board.ravel()
    numbers = {move.action: number for number, move in enumerate(state.moves, 1)}
    for point in np.flatnonzero(stones).tolist():
        (x, y), player = _place(size, point), int(stones[point] < 0)
        is_last = numbers.get(point) == len(state.moves)
        if isinstance(state.game, Go):
            yield f'<circle cx="{x}" cy="{y}" r="9.6" fill="url(#stone{player})" stroke="#0004" stroke-width=".4"/>'
            if numbered and point in numbers:
                yield _label(x, y, numbers[point], 9, "#f0503c" if is_last else _INK[1 - player])
            elif is_last:
                yield f'<circle cx="{x}" cy="{y}" r="4.5" fill="none" stroke="{_INK[1 - player]}" stroke-width="1.2"/>'
        else:
            shape = f'circle cx="{x}" cy="{y}" r="5.5"' if player else f'path d="M{x - 5} {y - 5}l10 10m0-10l-10 10"'
            colour, width = ("#2a5d9f", "#c8452f")[player], 2.4 if is_last else 1.6
            yield f'<{shape} fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round"/>'
            if numbered and point in numbers:
                yield _label(x + 7.5, y + 7.5, numbers[point], 3.5, "#777")


def _heat(size: int, policy: np.ndarray) -> Iterator[str]:
    """The likelier a move, the deeper its disc. The figures are percentages."""
    for point in np.flatnonzero(policy[: size * size] >= 0.005).tolist():
        (x, y), depth = _place(size, point), 0.2 + 0.75 * np.sqrt(policy[point] / policy.max())
        yield f'<circle cx="{x}" cy="{y}" r="9" fill="#0b6e8a" opacity="{depth:.2f}"/>'
        if policy[point] >= 0.02:
            yield _label(x, y, f"{100 * policy[point]:.0f}", 8.5, "#fff")


def _owners(state: State, ownership: np.ndarray) -> Iterator[str]:
    """The surer a point's owner, the larger the square in that player's colour. Living stones need none."""
    stones = state.board.ravel()
    for point, share in enumerate(ownership.ravel().tolist()):
        if (half := round(5 * abs(share), 1)) and share * stones[point] <= 0:
            (x, y), colour = _place(state.game.size, point), _INK[share < 0]
            yield f'<path d="M{x - half:g} {y - half:g}h{2 * half:g}v{2 * half:g}h{-2 * half:g}z" fill="{colour}"/>'
