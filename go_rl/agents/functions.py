"""A user's evaluator: any function from a batch to a policy and a value.

Search knows only encoders, which read positions, and evaluators, which read planes. So the function runs as the
encoder, and its answers travel as three planes: the points' logits, the pass's, and the value. Symmetries, caches and
threads then treat them as they do any others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from go_rl.agents.networks import HeldNetwork, LoadedNetwork
from go_rl.common.errors import InputError
from go_rl.games import Batch, Game
from go_rl.games.base import Encoder
from go_rl.search.evaluator import Evaluation

_POINTS, _PASS, _VALUE = 0, 1, 2


def held_network(evaluator: Any, game: Game) -> HeldNetwork:
    """From a loaded checkpoint or a function."""
    if isinstance(evaluator, HeldNetwork):
        return evaluator
    if not callable(evaluator):
        raise InputError(f"an evaluator is a loaded checkpoint, or a function of a batch, not {evaluator!r}")
    return _Function(evaluator, game)


@dataclass(eq=False)
class _Function(HeldNetwork):
    function: Callable[[Batch], Any]
    game: Game

    def loaded(self, game: Game, precision: str, device: str = "cpu") -> LoadedNetwork:
        if game.num_actions - game.size**2 not in (0, 1):
            raise InputError(f"an evaluator is for a game on a board, not for {game.kind}")
        return LoadedNetwork(self._read, Encoder(3, self._ask), has_lead=False)

    def _ask(self, batch: Batch, legal: np.ndarray) -> np.ndarray:
        """float32 [B, 3, S, S]. The function gets a copy of the unfinished games."""
        size = self.game.size
        planes = np.zeros((len(batch), 3, size * size), np.float32)
        if (rows := np.flatnonzero(legal.any(axis=1))).size:
            policy, value = _checked(self.function(batch.take(rows)), legal[rows].shape)
            logits = np.log(policy + 1e-30)
            planes[rows, _POINTS] = logits[:, : size * size]
            planes[rows, _PASS] = logits[:, -1:]
            planes[rows, _VALUE] = value[:, None]
        return planes.reshape(-1, 3, size, size)

    def _read(self, planes: np.ndarray) -> Evaluation:
        flat = planes.reshape(len(planes), 3, -1)
        logits = np.column_stack([flat[:, _POINTS], flat[:, _PASS, 0]])[:, : self.game.num_actions]
        return Evaluation(logits, flat[:, _VALUE, 0], *np.zeros((2, len(planes)), np.float32))


def _checked(answer: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Arrays or tensors, as float32 [B, A] and [B]."""
    if not isinstance(answer, tuple | list) or len(answer) < 2:
        raise InputError(f"an evaluator must return (policy, value), not a {type(answer).__name__}")
    arrays = (each.detach().float().cpu().numpy() if hasattr(each, "detach") else each for each in answer[:2])
    policy, value = (np.asarray(each, np.float32) for each in arrays)
    if (policy.shape, value.shape) != (shape, shape[:1]):
        wanted, found = f"{list(shape)} and [{shape[0]}]", f"{list(policy.shape)} and {list(value.shape)}"
        raise InputError(f"an evaluator's policy and value must have the shapes {wanted}, not {found}")
    if not (np.isfinite(policy) & (policy >= 0)).all():
        raise InputError("an evaluator's policy must hold probabilities, not logits or NaN")
    if not (np.abs(value) <= 1).all():
        raise InputError("an evaluator's value must lie from -1 to 1")
    return policy, value
