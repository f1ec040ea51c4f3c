"""Counting with the shipped network's help, which judges dead stones on large boards and orders the neutral points."""

from dataclasses import replace

import numpy as np

from go_rl.agents.networks import SHIPPED_19, load_network, shipped_network
from go_rl.games import Go, State
from go_rl.games.go.counting.count import Count
from go_rl.games.go.counting.dame import count_with_dame_filled
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.regions import chains
from go_rl.games.go.game import count


def final_count(state: State) -> Count:
    """The count once the neutral points are filled, in the network's order: a fixed one is less often exact."""
    return count_with_dame_filled(state, count_with_network(state), _move_logits)


def _move_logits(state: State) -> np.ndarray:
    """float [S * S], for the player to move."""
    network, states = load_network("", Go(state.game.size)), state.as_batch()
    return network.evaluator(network.encoder.encode(states, states.legal_mask())).logits[0, :-1]


def count_with_network(state: State) -> Count:
    """The count if the game ended now. Where playouts and network disagree about a chain, the surer one decides.

    Either alone misjudges a large group in a few games of a hundred, but seldom in the same ones.
    """
    now, game = count(state), Go(state.game.size)
    if not state.game.removes_dead_stones or shipped_network(game) != SHIPPED_19:
        return now
    position, network = game.edit(state, {}), load_network("", game)  # Like the playouts, it sees no last moves.
    black, white = (network.ownership(game.give_turn(position, player)).ravel() for player in (0, 1))
    # Both are [S * S], for the colour of each stone.
    by_network, by_playouts = (black - white) / 2 * now.stones, judge(now.stones).survival
    dead = now.dead.copy()
    for chain in chains(now.stones):
        if abs(survival := by_network[chain].mean()) > abs(by_playouts[chain].mean()):
            dead[chain] = survival < 0
    return replace(now, dead=dead)
