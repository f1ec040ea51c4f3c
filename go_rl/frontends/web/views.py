"""Games and positions as the JSON that the page draws. Boards are flat lists by action, signed as `State.board`."""

import base64
import dataclasses
from typing import Any

import numpy as np

from go_rl.frontends.web.sessions import GameSession
from go_rl.frontends.web.snapshots import choices_text, snapshot_of
from go_rl.games import State, TicTacToe
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.regions import border, components
from go_rl.games.go.game import captures_of, count, handicap_of
from go_rl.records.record import Result
from go_rl.records.tree import Line

Json = dict[str, Any]

_LONGEST_HINT = 80  # characters of a variation's first comment
_MOST_BESIDE_DAME = 2  # points of a neutral region that do not touch both colours


def new_session_view(key: str, session: GameSession) -> Json:
    """With the file, which stays the same throughout a session."""
    file = session.file and {
        "content": base64.b64encode(session.file.content).decode(),
        "titles": session.file.titles,
        "result": _result_view(session.file.record.result),  # of the main line
        "resultText": session.file.line.nodes[0].text("RE"),
        "assumed": {"komi": session.file.record.komi is None, "rules": session.file.record.rules is None},
    }
    return {**session_view(key, session), "file": file}


def session_view(key: str, session: GameSession) -> Json:
    game, line = session.start.game, session.whole_file and session.whole_file.line
    players = [
        {**participant._asdict(), "used": session.time_used(player)}
        for player, participant in enumerate(session.players)
    ]
    return {
        "key": key,
        "version": session.version,
        "game": {"kind": game.kind, **dataclasses.asdict(game)},  # type: ignore[call-overload]
        "players": players,
        "clock": session.clock and session.clock._asdict(),
        "isTimed": bool(session.spent),  # No clock runs before the first move.
        "isCounting": session.is_counting,
        "isRecord": session.is_record,
        "handicap": handicap_of(session.start),
        "actions": [move.action for move in session.moves],
        "forks": [at for at in range(len(session.moves) + 1) if line.forks(at)] if line else [],
        "choices": choices_text(line.choices) if line else "",
        "leavesMainLine": _departure(session, line) if line else None,
        "snapshot": dataclasses.asdict(snapshot_of(session)),
        "undoTarget": session.undo_target(),
        "result": _result_view(session.result),
        "canUndo": session.undo_target() is not None,
        "canResign": session.resigner() is not None,
        "position": position_view(session, len(session.moves)),
    }


def position_view(session: GameSession, at: int) -> Json:
    state = session.position(at)
    marked = _shown_count(session) if at == len(session.moves) else None
    line = session.whole_file and session.whole_file.line
    return {
        "at": at,
        "stones": state.board.ravel().tolist(),
        "toPlay": state.to_play,
        "legal": state.legal_actions(),
        "last": session.moves[at - 1]._asdict() if at else None,
        "captures": captures_of(state),
        "comment": _comment(session, at),
        "marks": [[action, *mark] for action, mark in line.marks(at).items()] if line else [],
        "variations": _variations(line, at) if line else [],
        "area": (marked.living + marked.territory).tolist() if marked else None,
        "count": marked and _count_view(marked),
        "winning": _winning_points(state),
    }


def _result_view(result: Result | None) -> Json | None:
    return {"winner": result.winner, "ending": result.ending, "lead": result.lead} if result else None


def _comment(session: GameSession, at: int) -> str:
    if not (session.file and session.whole_file):
        return ""
    record, is_being_played = session.file.record, session.shared < at == len(session.moves)
    texts = [record.comment * (at == 0), "" if is_being_played else session.whole_file.line.comment(at)]
    if record.fault and session.is_record and at in (0, len(session.moves)):
        texts.append(f"The rest of the record cannot be shown: {record.fault}.")
    return "\n\n".join(filter(None, texts))


def _variations(line: Line, at: int) -> list[Json]:
    """The ways on from a position, if there are several. One that begins without a move has no action."""
    return [
        {
            "choices": choices_text(
                {old: taken for old, taken in line.choices.items() if old < depth} | {depth: index}
            ),
            "action": (move := child.move(line.size)) and move.action,
            "hint": child.text("C")[:_LONGEST_HINT],
            "isMainLine": index == 0 and min(line.choices, default=depth) >= depth,
            "isShown": child is line.nodes[depth + 1],
        }
        for depth in line.forks(at)
        for index, child in enumerate(line.nodes[depth].children)
    ]


def _departure(session: GameSession, line: Line) -> int | None:
    """After how many moves the session leaves the file's main line, or stops short of it. None if it does neither."""
    fork, end = min(line.choices, default=len(line.nodes) - 1), len(session.moves)
    if not line.choices and (session.is_record or fork in line.depths(end)):
        return None
    return next((at for at in range(end) if fork in line.depths(at)), end)


def _shown_count(session: GameSession) -> Count | None:
    """The count, if it explains the result. A record's players may have counted otherwise."""
    result, state = session.result, session.state
    if session.marked or not (
        state.game.scores_points and result and result.lead is not None and result.lead == state.score
    ):
        return session.marked
    return count(state)


def _count_view(marked: Count) -> Json:
    return {"dead": np.flatnonzero(marked.dead).tolist(), "sums": marked.sums(), "open": _open_points(marked)}


def _open_points(marked: Count) -> list[int]:
    """The points of the neutral regions that are more than dame. The first of a region is at its gap."""
    stones, points = marked.living, []
    for region in components(marked.area == 0):
        beside = {point: set(stones[border([point], stones)].tolist()) - {0} for point in region}
        if stones.any() and sum(len(colours) < 2 for colours in beside.values()) > _MOST_BESIDE_DAME:
            intruder = -1 if stones[border(region, stones)].sum() > 0 else 1
            points += sorted(region, key=lambda point: (intruder not in beside[point], -len(beside[point])))
    return points


def _winning_points(state: State) -> list[int]:
    if not isinstance(state.game, TicTacToe) or state.winner is None:
        return []
    lines = state.game.placements
    return np.unique(lines[(state.board.ravel()[lines] == 1 - 2 * state.winner).all(axis=1)]).tolist()
