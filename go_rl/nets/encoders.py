"""Encoders by name: our own, each with a version, and users' functions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import is_user_code, load_object, name_of, place_of, reporting_errors
from go_rl.games import Batch, Game
from go_rl.games.base import Encoder
from go_rl.games.plain import FIRST_ENCODER, PlainGame


def _first_planes(game: Game) -> Encoder:
    """They show no komi beyond 32 points, and in a user's game not whose turn it is."""
    if isinstance(game, PlainGame):
        return FIRST_ENCODER
    encoder = game.default_encoder
    return replace(encoder, encode=partial(_clipped, encoder)) if encoder.has_komi else encoder


def _clipped(encoder: Encoder, batch: Batch, legal: np.ndarray) -> np.ndarray:
    return encoder.encode(batch, legal).clip(-127, 127)


# Checkpoints name these, so an entry never changes. Other planes get a new entry.
ENCODERS: dict[str, Callable[[Game], Encoder]] = {
    "planes-v1": _first_planes,
    "planes-v2": lambda game: game.default_encoder,  # For Go, that is games/go/planes.py.
}
NEWEST_ENCODER = "planes-v2"


def load_encoder(source: str | Callable[[Batch], Any], game: Game) -> Encoder:
    """From a name or a function. A user's function is tried at once, and raises InputError if it is faulty."""
    if isinstance(source, Encoder):
        return source
    if isinstance(source, str) and not is_user_code(source):
        if source not in ENCODERS:
            raise unknown("encoder", source, [*ENCODERS, "python:FILE.py:FUNCTION"])
        return ENCODERS[source](game)
    encode, positions = _CheckedFunction(source), first_positions(game)
    return Encoder(encode(positions, positions.legal_mask()).shape[1], encode)


def first_positions(game: Game) -> Batch:
    """Five positions from the start of a game, on which to try a user's code."""
    batch, state = game.batch(5), game.initial_state()
    for row in range(1, len(batch)):
        following = state.play(state.legal_actions()[0])
        state = state if following.is_terminal else following
        batch.put([row], state.as_batch())
    return batch


class _CheckedFunction:
    """A user's `encode(batch)`, with errors that point into its file."""

    def __init__(self, source: str | Callable[[Batch], Any]) -> None:
        self._source = source
        self._name = source if isinstance(source, str) else name_of(source)
        self._function = load_object(source) if isinstance(source, str) else source

    def __call__(self, batch: Batch, legal: np.ndarray) -> np.ndarray:
        count, size = len(batch), batch.game.size
        with reporting_errors(self._name):
            # It gets a copy, on which it may try moves. Its result is copied too, since augmentation works in place.
            planes = np.asarray(self._function(batch.take(np.arange(count)))).astype(np.float32, order="C")
        if planes.ndim != 4 or (len(planes), *planes.shape[2:]) != (count, size, size):
            fault = f"an array of shape [B, P, S, S], here [{count}, P, {size}, {size}], not {list(planes.shape)}"
            raise InputError(f"{self._name} must return {fault}{place_of(self._function)}")
        if not np.isfinite(planes).all():
            raise InputError(f"{self._name} returned a NaN or an infinity{place_of(self._function)}")
        return planes

    def __reduce__(self) -> tuple[type, tuple]:
        return _CheckedFunction, (self._source,)  # Another process must load a named file for itself.
