"""What is left to play for at the end of a game. Masks are bool [S * S] by action, unless said."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from go_rl.games.base import State
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.life_playouts import LARGEST_NAKADE
from go_rl.games.go.counting.regions import border, components
from go_rl.games.go.game import Go, avoiding, count, go_batch

# Bounds on a point's ownership, for the player who counts it, when the other player moves first.
_UNSURE_BELOW = 0.3  # It is still to be played for.
_THREATENED_BELOW = 0.7  # An agent that cannot analyse may defend it.
_OPEN_TO_DOUBT_BELOW = 0.9  # An agent may attack it, if its analysis expects to win.
_LOST_ABOVE = 0.7  # Beyond this, it does not count in favour of playing on.


def moves_left(state: State, has_more: Callable[[State], bool] | None = None) -> np.ndarray | None:
    """bool [A]: the moves still worth playing near the end, and only a pass in a settled game. Before that, None.

    The end is near once the opponent has passed, or only dame are left: neutral points that touch both colours.
    Playouts miss some tactics, so `has_more` may say that a game which looks settled is not.
    """
    if not state.game.removes_dead_stones or (not has_passed(state) and _filled_share(state) < 0.25):
        return None
    now, sign = count(state), 1 - 2 * state.to_play
    judgement = judge(now.stones)
    neutral = (now.area == 0) & ~judgement.unfilled
    security = np.where(now.area == 0, 1, (judgement.ownership * now.area).min(axis=0))
    unsure, is_closed = security < _UNSURE_BELOW, all(_is_dame(region, now) for region in components(neutral))

    if not has_passed(state):
        if not is_closed or unsure.any() or (has_more and has_more(state)):
            return None
        threatened = (now.area == sign) & (security < _THREATENED_BELOW)
        threatened[[action for _, action in state.moves[-1:] if action < len(neutral) and now.dead[action]]] = True
        return np.append(_safe(state, neutral) | _regions_touching(threatened & (has_more is None), now), True)

    # A pass now ends the game.
    wins, dame = sign * now.lead > 0, _safe(state, neutral) & (not is_closed or now.rules.scoring == "area")
    if wins and is_closed:  # It goes on only against stones that it calls dead, and the opponent may not.
        disputed = unsure & now.dead & (now.stones == -sign)
        return np.append(_regions_touching(disputed, now) if unsure.any() else dame, True)
    moves = dame if is_closed else _regions_touching(neutral, now)
    attacks = _regions_touching((now.area == -sign) & (security < _OPEN_TO_DOUBT_BELOW), now)
    if not wins and has_more and _safe(state, attacks).any() and has_more(state):
        return np.append(moves | attacks, False)
    unsure &= now.area != sign * is_closed  # Behind closed borders, defending its own area cannot gain a point.
    return np.append(moves | _regions_touching(unsure, now), wins or not dame.any())


def cleanup_moves(state: State) -> np.ndarray:
    """The moves in the regions where the opponent has dead stones, except those that would give a group away."""
    now = count(state)
    dead = judge(now.stones).dead & (now.stones == 2 * state.to_play - 1)
    return _safe(state, _regions_touching(dead, now, dead), LARGEST_NAKADE)


def without_losing_pass(state: State, only_captures: bool) -> State | None:
    """Under Tromp-Taylor rules: the state with passing avoided, if capturing dead stones would better the result.

    The opponent could answer a first pass by ending the game, so that is avoided too. None if passing costs nothing.
    """
    sign = 1 - 2 * state.to_play
    if not isinstance(state.game, Go) or state.as_batch().avoided is not None or sign * state.score > 0:
        return None
    now = count(state)
    captured = replace(now, dead=judge(now.stones).dead & (now.stones == -sign))
    if np.sign(sign * captured.lead) <= np.sign(sign * now.lead):
        return None
    depths = np.zeros((2, state.game.num_actions), np.int64)
    depths[state.to_play, -1] = 1
    if only_captures and (captures := cleanup_moves(state)).any():
        depths[state.to_play, :-1] = ~captures
    return avoiding(state, depths)


def has_passed(state: State) -> bool:
    """Was the last move a pass by the opponent?"""
    return state.moves[-1:] == ((1 - state.to_play, state.game.pass_action),)


def may_resign(state: State) -> bool:
    """False early in a handicap game, where White is meant to be far behind."""
    return not isinstance(state.game, Go) or not go_batch(state).handicap or _filled_share(state) >= 0.5


def is_hopeless(state: State) -> bool:
    """Would the player to move lose even with every point that is not surely the opponent's?"""
    if _filled_share(state) < 0.4 or not may_resign(state):
        return False
    now, sign = count(state), 1 - 2 * state.to_play
    lost = (sign * judge(now.stones).ownership[state.to_play] < -_LOST_ABOVE).sum()
    best_area_lead = len(now.stones) - 2 * lost
    return sign * now.lead + best_area_lead - sign * int(now.area.sum()) < -state.game.size


def _filled_share(state: State) -> float:
    return np.count_nonzero(state.board) / state.board.size


def _is_dame(region: list[int], now: Count) -> bool:
    """Does each point touch a stone, with little room between the two colours?"""
    colours = [now.colours_beside(point) for point in region]
    return all(colours) and colours.count(1) <= 2 and not now.stones[region].any()


def _safe(state: State, points: np.ndarray, sacrifice: int = 0) -> np.ndarray:
    """Those of these points that are legal moves, and put at most `sacrifice` of the player's stones in atari."""
    safe = points & state.as_batch().legal_mask()[0, :-1]
    for point in np.flatnonzero(safe).tolist():
        stones = state.play(point).board.ravel()
        chain = next(each for each in components(stones == stones[point]) if point in each)
        safe[point] = stones[point] and (len(chain) <= sacrifice or (stones[border(chain, stones)] == 0).sum() > 1)
    return safe


def _regions_touching(points: np.ndarray, now: Count, dead: np.ndarray | None = None) -> np.ndarray:
    """The empty points of each region between living stones that holds or touches one of these points."""
    found = np.zeros_like(points)
    for region in components((now.stones == 0) | (now.dead if dead is None else dead)):
        found[region] = points[region].any() or points[border(region, now.stones)].any()
    return found & (now.stones == 0)
