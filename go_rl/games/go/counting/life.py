"""Life and death at the end of a game. Pass-alive groups are certain, and the rest is played out many times."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from go_rl.games.go.counting.life_playouts import final_owners
from go_rl.games.go.counting.regions import border, chains, components, pass_alive

# A chain is dead if its mean ownership, for its own colour, is below both of these.
_LIVES_BY_PLAYING = 0.0  # when that colour moves first, as it does in two games of three
_LIVES_BY_WAITING = 0.5  # when it only captures and answers, since random moves can spoil a seki or an eye space
_MOST_PLAYOUTS, _FEWEST_PLAYOUTS = 250, 60  # for each first player
_PLAYOUT_POINTS = 20_000  # playouts times points of the board, within those bounds


class Judgement(NamedTuple):
    """The arrays are shared, and must not be changed."""

    dead: np.ndarray  # bool [S * S]
    unfilled: np.ndarray  # bool [S * S]: the liberties that neither player can take, as in a seki
    ownership: np.ndarray  # float [2, S * S], for Black: the mean owner if Black moves first, and if White does
    survival: np.ndarray  # float [S * S] in [-1, 1]: each stone's mean ownership, for its own colour


def judge(stones: np.ndarray) -> Judgement:
    """`stones` is int8 [S * S], 1 for Black. The result depends on nothing else, not even on who is to move."""
    return _judge(stones.tobytes())


@lru_cache(maxsize=256)
def _judge(position: bytes) -> Judgement:
    stones = np.frombuffer(position, np.int8)
    playouts = min(max(_PLAYOUT_POINTS // len(stones), _FEWEST_PLAYOUTS), _MOST_PLAYOUTS)
    played, waited = final_owners(stones, playouts), final_owners(stones, playouts // 2, waits=True)
    for colour in (1, -1):
        certain = pass_alive(stones, colour)
        played[..., certain] = waited[..., certain] = colour
    # Both players have passed, so a chain that one move would save or kill is taken to be alive.
    first, second, waiting = (_for_stones(stones, each) for each in (played, played[::-1], waited))
    playing = (2 * first + second) / 3
    dead = np.zeros(len(stones), np.bool_)
    for chain in chains(stones):
        dead[chain] = playing[chain].mean() < _LIVES_BY_PLAYING and waiting[chain].mean() < _LIVES_BY_WAITING
    for region in list(components(dead | (stones == 0))):  # Stones die only where a living enemy can reach them.
        dead[region] &= np.isin(-stones[region], stones[border(region, stones)])
    return Judgement(dead, (stones == 0) & ((played == 0).mean(axis=(0, 1)) > 0.5), played.mean(axis=1), playing)


def _for_stones(stones: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """float [S * S]: each stone's mean ownership for its own colour. Black's comes from `owners[0]`."""
    return np.where(stones > 0, owners[0], -owners[1]).mean(axis=0)
