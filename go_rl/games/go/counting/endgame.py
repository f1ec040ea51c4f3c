"""What is left to play for at the end of a game. Masks are bool [S * S] by action, unless said."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from go_rl.games.base import State
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.life_playouts import LARGEST_NAKADE
from go_rl.games.go.counting.regions import border, colours_beside, components
from go_rl.games.go.game import Go, avoiding, go_batch, handicap_of

_DISPUTED_BELOW, _SURE_FROM, _BEYOND_DOUBT_FROM = 0.3, 0.7, 0.9  # a point's mean ownership in the playouts
_MAY_END_FROM, _MAY_RESIGN_FROM = 0.25, 0.5  # the share of the board that is filled

# Playouts miss some tactics, so an agent that can analyse is asked whether a game that looks settled still has more.
HasMore = Callable[[State], bool] | None


def moves_left(state: State, has_more: HasMore = None) -> np.ndarray | None:
    """bool [A]: the moves still worth playing near the end, and only a pass in a settled game. Before that, None."""
    if not state.game.removes_dead_stones:
        return None
    if has_passed(state):
        return _answers_to_pass(state, has_more)
    return _last_moves(state, has_more) if _filled_share(state) >= _MAY_END_FROM else None


def _last_moves(state: State, has_more: HasMore) -> np.ndarray | None:
    """Once nothing is open or disputed: the dame, a pass, and defences for an agent that cannot analyse."""
    now, sign = _marked(state), 1 - 2 * state.to_play
    if _has_open_border(now) or _held_below(now, _DISPUTED_BELOW).any() or (has_more and has_more(state)):
        return None
    moves = _safe(state, _neutral(now))
    if has_more is None:
        threats = (now.area == sign) & _held_below(now, _SURE_FROM)
        invasions = [action for _, action in state.moves[-1:] if action < len(threats) and now.dead[action]]
        threats[invasions] = True
        moves |= _regions_touching(threats, now)
    return np.append(moves, True)


def _answers_to_pass(state: State, has_more: HasMore) -> np.ndarray:
    """A second pass ends the game, so a player who would lose first takes what it can."""
    now, sign = _marked(state), 1 - 2 * state.to_play
    wins, disputed, dame = sign * now.lead > 0, _held_below(now, _DISPUTED_BELOW), _safe(state, _neutral(now))
    if _has_open_border(now):
        moves = _regions_touching(_neutral(now) | disputed, now)
    else:
        dame &= now.rules.scoring == "area"
        if wins and disputed.any():  # It goes on only against stones that it calls dead, and the opponent may not.
            return np.append(_regions_touching(disputed & now.dead & (now.stones == -sign), now), True)
        moves = dame | _regions_touching(disputed & (now.area == -sign), now)
    attacks = _regions_touching((now.area == -sign) & _held_below(now, _BEYOND_DOUBT_FROM), now)
    if not wins and has_more and _safe(state, attacks).any() and has_more(state):
        return np.append(moves | attacks, False)
    return np.append(moves, wins or not dame.any())


def cleanup_moves(state: State) -> np.ndarray:
    """The moves in the regions where the opponent has dead stones, except those that would give a group away."""
    now = _with_opponents_dead(state)
    return _safe(state, _regions_touching(now.dead, now), LARGEST_NAKADE)


def without_losing_pass(state: State, only_captures: bool) -> State | None:
    """Under Tromp-Taylor rules: the state with passing avoided, if capturing dead stones would better the result.

    The opponent could answer a first pass by ending the game, so that is avoided too. None if passing costs nothing.
    """
    sign = 1 - 2 * state.to_play
    if not isinstance(state.game, Go) or state.as_batch().avoided is not None or sign * state.score > 0:
        return None
    if np.sign(sign * _with_opponents_dead(state).lead) <= np.sign(sign * state.score):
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
    return not handicap_of(state) or _filled_share(state) >= _MAY_RESIGN_FROM


def is_hopeless(state: State) -> bool:
    """Would the player to move lose, by a row of the board, even with every point that is not surely lost?"""
    if _filled_share(state) < _MAY_RESIGN_FROM:
        return False
    now, sign = _marked(state), 1 - 2 * state.to_play
    is_lost = -sign * judge(now.stones).ownership[state.to_play] >= _SURE_FROM
    most_gained = (np.where(is_lost, -1, 1) - sign * now.area).sum()
    return sign * now.lead + most_gained < -state.game.size


def _marked(state: State) -> Count:
    return go_batch(state).marked(0)


def _with_opponents_dead(state: State) -> Count:
    """Under any rules."""
    now = _marked(state)
    return replace(now, dead=judge(now.stones).dead & (now.stones == 2 * state.to_play - 1))


def _filled_share(state: State) -> float:
    return np.count_nonzero(state.board) / state.board.size


def _neutral(now: Count) -> np.ndarray:
    """Nobody's points, outside any seki."""
    return (now.area == 0) & ~judge(now.stones).unfilled


def _held_below(now: Count, bound: float) -> np.ndarray:
    """The points that count for a player, but whose ownership is below this bound if either player moves first."""
    return (now.area != 0) & ((judge(now.stones).ownership * now.area).min(axis=0) < bound)


def _has_open_border(now: Count) -> bool:
    """Is a neutral region more than dame? There each point touches a stone, and all but two touch both colours."""
    for region in components(_neutral(now)):
        colours = [len(colours_beside([point], now.living)) for point in region]
        if 0 in colours or colours.count(1) > 2:
            return True
    return False


def _safe(state: State, points: np.ndarray, sacrifice: int = 0) -> np.ndarray:
    """Those of these points that are legal moves, and put at most `sacrifice` of the player's stones in atari."""
    safe = points & state.as_batch().legal_mask()[0, :-1]
    for point in np.flatnonzero(safe).tolist():
        stones = state.play(point).board.ravel()
        chain = next(each for each in components(stones == stones[point]) if point in each)
        safe[point] = stones[point] and (len(chain) <= sacrifice or (stones[border(chain, stones)] == 0).sum() > 1)
    return safe


def _regions_touching(points: np.ndarray, now: Count) -> np.ndarray:
    """The empty points of each region between living stones that holds or touches one of these points."""
    found = np.zeros_like(points)
    for region in components(now.living == 0):
        found[region] = points[region].any() or points[border(region, now.stones)].any()
    return found & (now.stones == 0)
