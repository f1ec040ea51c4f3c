"""A minimax or alpha-beta search as JSON, for the page to step through.

The search is in negamax form. The page has the textbook's form, in which all values are for the player at the root.
A value's `bound` is "upper" or "lower" if pruning has left the true value unknown, and otherwise None.
"""

import math
from dataclasses import dataclass, field

from go_rl.agents.base import Tracer
from go_rl.classic.lookahead import Line, Outline, Step
from go_rl.frontends.web.views import Json
from go_rl.games import State
from go_rl.games.go.game import state_for_search

MOST_STEPS = 2000  # After these, only the first moves are shown.


def search_steps(agent: Tracer, state: State, seconds: float) -> Json:
    """`omitted` counts the positions that were searched but have no step."""
    outline, is_full_depth = agent.outline(state, seconds, MOST_STEPS)
    views = _StepViews(state_for_search(state) if state.game.removes_dead_stones else state, outline)
    steps = [views.of(step, index >= outline.detailed) for index, step in enumerate(outline.steps)]
    return {
        "steps": steps,
        "omitted": outline.nodes - sum(step.event in ("enter", "leaf") for step in outline.steps),
        "move": outline.steps[-1].line[0],
        "firstMoves": views.first_moves(),
        "depth": outline.depth,
        "isFullDepth": is_full_depth,
    }


@dataclass
class _Position:
    state: State
    window: tuple[float, float] = (-math.inf, math.inf)  # alpha and beta on entering
    tried: dict[int, tuple[float, str | None]] = field(default_factory=dict)  # each move's value and bound


class _StepViews:
    def __init__(self, root: State, outline: Outline) -> None:
        self._positions: dict[Line, _Position] = {(): _Position(root)}
        self._mirrors, self._top = outline.mirrors, root.game.max_value

    def of(self, step: Step, is_abridged: bool) -> Json:
        """Steps must be given in order."""
        event, line, value, alpha, beta = step
        if len(line) % 2 and event != "finished":
            value, alpha, beta = (None if number is None else 0.0 - number for number in (value, beta, alpha))
        position, bound = self._position(line), None
        move = next(reversed(position.tried), None)
        if event == "enter" and alpha is not None and beta is not None:
            position.window = alpha, beta
        elif event in ("better", "cutoff") and move is not None:
            _, bound = position.tried[move]
        elif event in ("leaf", "table", "value") and value is not None:
            bound = self._bound(line, value)
            if line:
                self._positions[line[:-1]].tried[line[-1]] = value, bound
        return {
            **{"event": event, "line": line, "value": value, "bound": bound, "alpha": alpha, "beta": beta},
            "stones": position.state.board.ravel().tolist(),
            "isOver": position.state.is_terminal,
            "isAbridged": is_abridged and bool(line) and event in ("enter", "value"),
            "choices": len(position.state.legal_actions()),
            "move": move,
            "skipped": self._untried(line) if event == "cutoff" else [],
            "mirrored": sorted(self._mirrors.get(line, ())) if event == "enter" else [],
        }

    def first_moves(self) -> list[Json]:
        """In the order tried, and then those that were not tried, which have no value."""
        moves = self._positions[()].tried | dict.fromkeys(self._untried(()), (None, None))
        mirrors = sorted(self._mirrors.get((), {}).items())
        return [
            {"move": move, "value": value, "bound": bound, "mirrors": [each for each, same in mirrors if same == move]}
            for move, (value, bound) in moves.items()
        ]

    def _bound(self, line: Line, value: float) -> str | None:
        """Outside the window a value is only a bound, unless every move was tried and one has exactly this value."""
        position = self._positions[line]
        alpha, beta = position.window
        if (value, None) in position.tried.values() and not self._untried(line):
            return None
        return "upper" if -self._top < value <= alpha else "lower" if beta <= value < self._top else None

    def _untried(self, line: Line) -> list[int]:
        position = self._positions[line]
        return sorted(set(position.state.legal_actions()) - {*position.tried, *self._mirrors.get(line, ())})

    def _position(self, line: Line) -> _Position:
        if line not in self._positions:
            self._positions[line] = _Position(self._position(line[:-1]).state.play(line[-1]))
        return self._positions[line]
