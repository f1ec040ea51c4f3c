"""The analysis of a position, the graph of win rates and the list of mistakes, as JSON for the page."""

import time
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from go_rl.agents.base import Analyser
from go_rl.agents.review import Mistake, review_moves
from go_rl.frontends.web.sessions import GameSession
from go_rl.frontends.web.views import Json
from go_rl.games import State
from go_rl.records.record import Record

Item = TypeVar("Item")

_LONGEST_LINE = 12
_GRAPH_VISITS = 24
_SECONDS = 0.3  # The items of a list that are found in this time are sent, so that other requests can use the thread.


def network_analysis(agent: Analyser, state: State, seconds: float) -> Json:
    """Win rates and the lead are for the player to move, and ownership is for the first player."""
    *_, found = agent.analyse(state, seconds)
    candidates = []
    for action, prior, visits, win_rate, _, whole_line in found.candidates:
        line, end = whole_line[:_LONGEST_LINE], state
        for reply in line:
            end = end.play(reply)
        figures = {"action": action, "prior": prior, "visits": visits, "winRate": win_rate}
        candidates.append({**figures, "line": line, "stones": end.board.ravel().tolist()})
    owners, sign = found.ownership, 1 - 2 * state.to_play
    ownership = None if owners is None else np.round(owners.astype(float) * sign, 2).ravel().tolist()
    figures = {"winRate": found.win_rate, "lead": found.lead, "visits": found.visits}
    return {**figures, "move": found.candidates[0].action, "candidates": candidates, "ownership": ownership}


def win_rates(agent: Analyser, session: GameSession, first: int) -> list[float | None] | None:
    """The first player's win rate after `first` moves and after each later move, for as many as time allows."""
    rates = _some(_win_rate(agent, session, count) for count in range(first, len(session.moves) + 1))
    return None if None in rates else rates  # A network may have no value head.


def mistakes(record: Record, first: int) -> list[Json | None]:
    """An item for each of some moves after the `first`: None for a good move."""
    return _some(mistake and _mistake_view(mistake) for mistake in review_moves(record, first))


def _some(items: Iterable[Item]) -> list[Item]:
    found, deadline = [], time.monotonic() + _SECONDS
    for item in items:
        found.append(item)
        if time.monotonic() > deadline:
            break
    return found


def _win_rate(agent: Analyser, session: GameSession, count: int) -> float | None:
    if (state := session.position(count)).is_terminal:
        # The recorded result takes precedence, since a record may have been counted with its dead stones removed.
        winner = session.result.winner if session.result else state.winner
        return 0.5 if winner is None else 1.0 - winner
    *_, found = agent.analyse(state, _SECONDS, _GRAPH_VISITS)
    return 1 - found.win_rate if state.to_play and found.win_rate is not None else found.win_rate


def _mistake_view(mistake: Mistake) -> Json:
    number, (player, played), better, points_lost, _ = mistake  # The shipped networks all estimate a lead.
    line = [move.action for move in better]
    return {"move": number, "player": player, "played": played, "better": line, "pointsLost": points_lost}
