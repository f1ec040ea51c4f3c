"""Tying a ResNet's weights so that it is equivariant: a rotated or reflected board gives rotated or reflected outputs.

A pattern is then learned in all its orientations at once, as in Cohen and Welling (2016), "Group equivariant
convolutional networks". Some channels come in sets whose members swap places as the board turns. Weights that such a
turn maps onto each other form an orbit. They start equal, and stay so while they are given their mean gradient.
Nothing else about the network changes, so storing it and exporting it need not know of the ties.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from go_rl.games.symmetry import transform, transform_planes
from go_rl.nets.network import Network

_SIDES = [1, 3, 5, 7]  # the points beside the centre of a 3x3 board
_SPACINGS = (16, 8)  # channels from one set to the next. New networks get the first, and the shipped ones have 8.


def first_of_sets(channels: int, spacing: int) -> range:
    """The first of the four channels in each set of directions."""
    return range(0, channels - 7, spacing)


def _channel_order(channels: int, symmetry: int, spacing: int) -> np.ndarray:
    """int [channels]: the permutation of the channels that goes with a symmetry of the board.

    Of every `spacing` channels, four stand for the four directions. The others have no direction, and each is a feature
    of its own, which is why few sets learn faster than many. A wider network begins with the sets of a narrower one.
    """
    order, directions = np.arange(channels), np.searchsorted(_SIDES, transform(np.arange(9), 3, symmetry)[_SIDES])
    for first in first_of_sets(channels, spacing):
        order[first : first + 4] = first + directions
    return order


def _transformed(name: str, values: np.ndarray, symmetry: int, spacing: int) -> np.ndarray:
    """An array shaped like the parameter of this name, as it would be in the network for the transformed board."""
    if values.ndim == 4:
        values = transform_planes(values, symmetry)
    if name.startswith("trunk."):
        values = values[_channel_order(len(values), symmetry, spacing)]
    if values.ndim > 1 and not name.startswith(("trunk.0.", "board_head.2.")):  # Those do not read the trunk.
        values = values[:, _channel_order(values.shape[1], symmetry, spacing)]
    return values


class WeightTies:
    """The orbits of a network of our own architecture, under the symmetries of its game."""

    def __init__(self, network: Network, spacing: int = _SPACINGS[0]) -> None:
        self.spacing = spacing
        self._parameters, orbits, first = list(network.module.parameters()), [], 0
        for name, parameter in network.module.named_parameters():
            places = first + np.arange(parameter.numel()).reshape(parameter.shape)
            orbits.append(
                np.min([_transformed(name, places, each, spacing) for each in network.game.symmetries], axis=0).ravel()
            )
            first += parameter.numel()
        # For each number in the parameters: the place of its orbit's first member, and the orbit's size.
        self._orbits = torch.from_numpy(np.concatenate(orbits)).to(network.device)
        self._sizes = self._orbits.bincount()[self._orbits].float()

    @torch.no_grad()
    def tie(self) -> None:
        """Make the weights of each orbit equal. That spoils trained ones, unless they were equal already."""
        _unflatten(_flatten(self._parameters)[self._orbits], self._parameters)

    @torch.no_grad()
    def hold(self) -> bool:
        """Are the weights of each orbit equal, apart from the rounding errors of training?"""
        weights = _flatten(self._parameters)
        return bool((weights - weights[self._orbits]).norm() < 0.02 * weights.norm())

    def share_gradients(self) -> None:
        self.average([each.grad for each in self._parameters if each.grad is not None])

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Give each number its orbit's mean, in tensors shaped like the parameters."""
        flat = _flatten(tensors)
        sums = torch.zeros_like(flat).index_add_(0, self._orbits, flat)
        _unflatten(sums.index_select(0, self._orbits) / self._sizes, tensors)


def ties_of(network: Network) -> WeightTies | None:
    """None unless the network's weights are tied."""
    candidates = (WeightTies(network, spacing) for spacing in _SPACINGS if network.is_built_in)
    return next((ties for ties in candidates if ties.hold()), None)


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.reshape(-1) for each in tensors])


def _unflatten(flat: Tensor, tensors: Sequence[Tensor]) -> None:
    for tensor, part in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape))
