"""Life and death at the end of a game, judged by playing the position out many times.

`stones` is int8 [S * S], 1 for Black. A judgement depends on nothing else, not even on who is to move.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.games.go.counting.regions import border, chains, components, is_small, surrounded
from go_rl.games.go.counting.rules import Rules

_PLAYOUTS, _PLAYOUTS_ON_LARGE_BOARDS = 250, 100  # for each first player
# A chain lives if its mean ownership, for its own colour, reaches either of these.
_LIVES_BY_PLAYING = 0.2
_LIVES_BY_WAITING = 0.5  # when it only answers moves, since random moves can spoil a seki or an eye space


class Judgement(NamedTuple):
    """The arrays are shared, and must not be changed."""

    dead: np.ndarray  # bool [S * S]
    unfilled: np.ndarray  # bool [S * S]: the liberties that neither player can take, as in a seki
    ownership: np.ndarray  # float [2, S * S], for Black: the mean owner if Black moves first, and if White does


def judge(stones: np.ndarray) -> Judgement:
    return _judge(stones.tobytes())


@lru_cache(maxsize=256)
def _judge(position: bytes) -> Judgement:
    stones = np.frombuffer(position, np.int8)
    playouts = _PLAYOUTS if is_small(stones) else _PLAYOUTS_ON_LARGE_BOARDS
    played = final_owners(stones, playouts)
    ownership, waited = played.mean(axis=1), final_owners(stones, playouts // 2, waits=True).mean(axis=1)
    dead = np.zeros(len(stones), np.bool_)
    for chain in chains(stones):
        colour, player = stones[chain[0]], int(stones[chain[0]] < 0)
        # Moving first counts double: the players have passed, so a chain that one move would save or kill is alive.
        by_playing = colour * (2 * ownership[player, chain] + ownership[1 - player, chain]).mean() / 3
        by_waiting = colour * waited[player, chain].mean()
        dead[chain] = by_playing < _LIVES_BY_PLAYING and by_waiting < _LIVES_BY_WAITING
    for region in components(dead | (stones == 0)):  # Stones die only where a living enemy can reach them.
        dead[region] &= np.isin(-stones[region], stones[border(region, stones)])
    return Judgement(dead, (stones == 0) & ((played == 0).mean(axis=(0, 1)) > 0.5), ownership)


def dead_stones(stones: np.ndarray, rules: Rules, has_passed: bool) -> np.ndarray:
    """bool [S * S]: the stones that come off. Once a player has passed, only those inside a territory do."""
    if not rules.removes_dead_stones:
        return np.zeros(len(stones), np.bool_)
    dead = judge(stones).dead
    if has_passed:
        dead = dead & (surrounded(stones * ~dead) != 0)
    return dead | _around_bent_four(stones) if rules.scoring == "territory" else dead


def _around_bent_four(stones: np.ndarray) -> np.ndarray:
    """bool [S * S]: the groups around a bent four in the corner, which looks like a seki.

    Three stones hold the corner, with a liberty at each end. Their owner can start a ko for the group whenever it
    likes, and territory rules count as if it had removed every ko threat first.
    """
    size, judgement = math.isqrt(len(stones)), judge(stones)
    rows, columns = np.divmod(np.arange(len(stones)), size)
    on_edge = np.isin(rows, (0, size - 1)) | np.isin(columns, (0, size - 1))
    corners, dead = {0, size - 1, size * (size - 1), size * size - 1}, np.zeros(len(stones), np.bool_)
    for three in (chain for chain in chains(stones) if len(chain) == 3 and corners.intersection(chain)):
        eye_space = next(each for each in components(stones != -stones[three[0]]) if three[0] in each)
        if len(eye_space) == 5 and on_edge[eye_space].all() and judgement.unfilled[eye_space].sum() == 2:
            wall = set(border(eye_space, stones))
            dead[[stone for chain in chains(stones) if wall.intersection(chain) for stone in chain]] = True
    return dead
