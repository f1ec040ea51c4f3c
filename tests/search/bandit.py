"""A search in which every visit to a move returns the same Q, so that its course can be worked out by hand."""

from dataclasses import dataclass

import numpy as np

from go_rl import PlainGame
from go_rl.search.config import SearchConfig
from go_rl.search.evaluator import Evaluation
from go_rl.search.forest import move_statistics
from go_rl.search.mcts import BatchedSearch

FIRST = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Bandit(PlainGame):
    """The first move is one of `arms` points. Every later move is forced, and no search reaches the end."""

    arms: int
    size = 10

    def legal_actions(self, board, player):
        stones = np.count_nonzero(board)
        return [self.arms + stones] if stones else range(self.arms)

    def winner(self, board):
        return None


class BanditSearch:
    """Each move has a prior, a Q, Gumbel noise and a doubt. `value` is the network's estimate at the root."""

    def __init__(self, priors, q, value=0.0, noise=None, doubts=None, **settings):
        self.arms, self.logits, self.q, self.value = len(priors), np.log(priors), np.array(q), value
        self.noise = np.zeros(self.arms) if noise is None else noise
        self.doubts = np.zeros(self.arms) if doubts is None else np.array(doubts)
        config = SearchConfig(prior_temperature=1, margin_weight=0, noise_share=0, **settings)
        self.search = BatchedSearch(Bandit(self.arms), 1, config, rng=self)
        self.search.restart(FIRST, Bandit(self.arms).batch(1), config.simulations)
        self.search.step(self.evaluate)
        self.steps = []  # the moves that each step visited
        while not self.search.finished()[0]:
            before = np.array(self.visits)
            self.search.step(self.evaluate)
            self.steps.append(np.flatnonzero(self.visits > before).tolist())
        (self.action,), (target,), (self.action_value,), _ = self.search.policy(FIRST)
        self.target = target[: self.arms]

    @property
    def visits(self):
        return move_statistics(self.search.forest, FIRST)[0][0, : self.arms].tolist()

    def gumbel(self, size):
        """Replaces the random generator's method."""
        return np.pad(self.noise, (0, size[1] - self.arms))

    def evaluate(self, planes):
        own, other = (planes[:, plane].reshape(len(planes), -1) > 0 for plane in (0, 1))
        first_move = own[:, : self.arms] * 1.0 - other[:, : self.arms]  # 1 where the player to move made it, else -1
        values = np.where(first_move.any(axis=1), first_move @ self.q, self.value)
        logits = np.zeros(own.shape, np.float32)
        logits[:, : self.arms] = self.logits
        return Evaluation(logits, values, values, np.abs(first_move) @ self.doubts)
