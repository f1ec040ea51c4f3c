"""The exact probability that flat Monte Carlo loses a tiny game to the opponent that exploits it best."""

from collections.abc import Hashable
from functools import cache

import numpy as np

from go_rl.classic.flatmc import POINTS
from go_rl.games import Game, State


class WorstOpponent:
    """Moves to where flat Monte Carlo is likeliest to lose. `win_rate` is how often that works."""

    def __init__(self, risks: dict[Hashable, float], start: State) -> None:
        self._risks, self.win_rate = risks, risks[start.key]

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        return max(state.legal_actions(), key=lambda action: self._risks[state.play(action).key])


class FlatMonteCarloOdds:
    """Every position of a game, and how the playouts from it end."""

    def __init__(self, game: Game) -> None:
        self._start = game.initial_state()
        self._states: dict[Hashable, State] = {}  # ordered so that a position comes after its children
        self._children: dict[Hashable, list[State]] = {}
        self._choices: dict[Hashable, list[State]] = {}  # the children that a playout, and the agent, may move to
        self._chances: dict[Hashable, np.ndarray] = {}
        self._visit(self._start)

    def _visit(self, state: State) -> State:
        if state.key not in self._states:
            children = [self._visit(state.play(action)) for action in state.legal_actions()]
            wins = [child for child in children if child.winner == state.to_play]
            choices = wins or children
            if children:
                chances = np.mean([self.chances(child)[::-1] for child in choices], axis=0)
            else:
                chances = np.array([state.winner == side for side in (state.to_play, None, 1 - state.to_play)], float)
            self._states[state.key], self._chances[state.key] = state, chances
            self._children[state.key], self._choices[state.key] = children, choices
        return self._states[state.key]

    def chances(self, state: State) -> np.ndarray:
        """The probabilities of a loss, a draw and a win in a playout from here, for the player who has just moved."""
        return self._chances[state.key]

    def worst_opponent(self, playouts: int, player: int) -> WorstOpponent:
        """The opponent that most often beats flat Monte Carlo as this player, with this many playouts per move."""
        risks: dict[Hashable, float] = {}
        for key, state in self._states.items():
            if state.is_terminal:
                risks[key] = float(state.winner == 1 - player)
            elif state.to_play == player:
                # Sorted, the moves of symmetric positions share an entry of the cache.
                moves = sorted((tuple(self.chances(child).round(12)), risks[child.key]) for child in self._choices[key])
                chances, later_risks = zip(*moves, strict=True)
                risks[key] = float(_chosen(chances, playouts) @ later_risks)
            else:
                risks[key] = max(risks[child.key] for child in self._children[key])
        return WorstOpponent(risks, self._start)

    def loss_rate(self, playouts: int, player: int = 1) -> float:
        return self.worst_opponent(playouts, player).win_rate


@cache
def _chosen(moves: tuple[tuple[float, ...], ...], playouts: int) -> np.ndarray:
    """float [moves]: the chance that each collects the most points, given its chances in one playout."""
    once = np.zeros((len(moves), 1 << (max(POINTS) * playouts).bit_length()))
    once[:, POINTS] = moves
    # A sum's distribution is a power of one playout's, under the Fourier transform.
    equal = np.fft.irfft(np.fft.rfft(once) ** playouts)  # [moves, sums]
    equal = equal[:, equal.max(axis=0) > 1e-13].clip(0)  # Smaller entries are rounding errors.
    below = equal.cumsum(axis=1) - equal
    # A random tie-break adds a uniform fraction to each sum. Gauss-Legendre quadrature integrates over it exactly.
    nodes, weights = np.polynomial.legendre.leggauss(len(moves) // 2 + 1)
    beaten = below + (nodes[:, None, None] + 1) / 2 * equal  # [fractions, moves, sums]
    others = [np.delete(beaten, move, axis=1).prod(axis=1) for move in range(len(moves))]
    return np.array([weights / 2 @ rest @ own for rest, own in zip(others, equal, strict=True)])
