"""Games and positions as the JSON that the page draws. Boards are flat lists by action, signed as `State.board`."""

import dataclasses
from typing import Any

import numpy as np

from go_rl.frontends.web.table import Table
from go_rl.games import Go, State, TicTacToe

Json = dict[str, Any]


def table_view(key: str, table: Table) -> Json:
    game = table.start.game
    players = [{**seat._asdict(), "used": table.time_used(player)} for player, seat in enumerate(table.seats)]
    return {
        "key": key,
        "version": table.version,
        "game": {"kind": game.kind, **dataclasses.asdict(game)},  # type: ignore[call-overload]
        "players": players,
        "clock": table.clock and table.clock._asdict(),
        "isRunning": table.running is not None,
        "isRecord": bool(table.file),
        "result": table.result and table.result._asdict(),
        "canUndo": table.undo_target() is not None,
        "canResign": table.resigner() is not None,
        "position": position_view(table, len(table.moves)),
    }


def position_view(table: Table, at: int) -> Json:
    state = table.position(at)
    is_last = at == len(table.moves)
    # A record that was scored by other rules, or with dead stones removed, has a count that we cannot draw.
    counted = is_last and isinstance(state.game, Go) and table.result and table.result.lead == state.score
    return {
        "at": at,
        "stones": state.board.ravel().tolist(),
        "toPlay": state.to_play,
        "legal": state.legal_actions(),
        "last": state.moves[-1]._asdict() if at else None,
        "captures": [_stones_lost(state, 1 - player) for player in (0, 1)],
        "comment": table.comments.get(at, ""),
        "area": state.as_batch().ownership()[0].tolist() if counted else None,
        "winning": _winning_points(state),
    }


def _stones_lost(state: State, player: int) -> int:
    placed = sum(move.player == player and move.action < state.board.size for move in state.setup + state.moves)
    return placed - int(np.count_nonzero(state.board == 1 - 2 * player))


def _winning_points(state: State) -> list[int]:
    if not isinstance(state.game, TicTacToe) or state.winner is None:
        return []
    lines = state.game.placements
    return np.unique(lines[(state.board.ravel()[lines] == 1 - 2 * state.winner).all(axis=1)]).tolist()
