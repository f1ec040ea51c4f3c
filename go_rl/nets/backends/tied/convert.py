"""From a torch module with tied weights to the `Weights` that the kernels read."""

from typing import Any

import numpy as np
import torch

from go_rl.games import Go
from go_rl.games.base import KOMI_UNIT
from go_rl.nets.backends.tied.kernels import PEAK, Weights, hadamard, neighbour_sums
from go_rl.nets.backends.tied.products import OUTPUTS
from go_rl.nets.network import Network
from go_rl.nets.resnet import ResNet, SecondResNet
from go_rl.nets.symmetric_weights import first_of_sets, ties_of

_NONE = -1  # a channel that only pads
_DRIFT = 0.01


def convert(network: Network) -> Weights | None:
    """None unless it is tied, with a policy and with our own parts, for a game with all eight symmetries."""
    network = network.copy()
    module, planes, config = network.module, network.encoder.planes, network.config
    if not isinstance(module, ResNet) or config.user_code or not config.policy:
        return None
    if len(network.game.symmetries) < 8 or (ties := ties_of(network)) is None:
        return None
    before = [each.data.clone() for each in module.parameters()]
    ties.average([each.data for each in module.parameters()])  # Rounding in training leaves them a little apart.
    if any((old - new.data).norm() > _DRIFT * old.norm() for old, new in zip(before, module.parameters(), strict=True)):
        return None  # A user has changed a few.
    order, sets = _grouped_channels(module.channels, first_of_sets(module.channels, ties.spacing), planes)
    plane_order = np.where(np.arange(len(order)) < planes, np.arange(len(order)), _NONE)

    stem, _, *blocks, last, _ = module.trunk
    layers: list[tuple[Any, Any]] = [(stem, None)]  # each convolution with its norm, and what pools beside it
    for block in blocks:
        layers += [(block.first, None), (block.second, block.broadcast)]
    layers.append((last, None))

    filters, rows, counts, gains, biases = [], [], [], [], []
    broadcasts = np.zeros((len(layers), len(order), len(order)), np.float32)
    for index, ((convolution, norm), broadcast) in enumerate(layers):
        weights = _take(_array(convolution.weight), order, order if index else plane_order)
        rounded, units = _mixed_filters(weights, sets, sets if index else 0)
        tiles = rounded.reshape(-1, OUTPUTS, len(order) // 2, 2, 9).transpose(0, 2, 4, 1, 3)
        tiles = tiles.reshape(len(tiles), -1, OUTPUTS, 2)  # [C / OUTPUTS, features, OUTPUTS, 2]
        kept = tiles.any(axis=(2, 3))
        filters.append(tiles[kept])
        rows.append(np.nonzero(kept)[1])
        counts.append([0, *kept.sum(axis=1)])
        gain = _array(norm.weight) / np.sqrt(_array(norm.running_var) + norm.eps)
        bias = _array(norm.bias) - gain * _array(norm.running_mean)
        if broadcast:
            broadcasts[index] = _take(_array(broadcast.weight)[:, :, 0, 0], order, order)
            bias += _array(broadcast.bias)
        gains.append(_take(gain, order) * units)
        biases.append(_take(bias, order))
    hidden = _linear(module.board_head[0], order)
    lead_scale = module.lead_scale if isinstance(module, SecondResNet) else 0
    return Weights(
        sets=np.array([0] + [sets] * len(layers)),
        usual_komi=np.array([Go.komi / KOMI_UNIT if module.has_komi and not lead_scale else 0], np.float32),
        lead_scale=np.array([lead_scale], np.float32),
        filters=np.ascontiguousarray(np.concatenate(filters)),
        rows=np.concatenate(rows).astype(np.int32),
        starts=np.cumsum(counts).reshape(len(layers), -1),
        gains=np.array(gains, np.float32),
        biases=np.array(biases, np.float32),
        pools=np.array([broadcast is not None for _, broadcast in layers]),
        broadcasts=broadcasts,
        point_head=_linear(module.point_head, order)[[0, 2]],
        hidden=hidden,
        board_head=_linear(module.board_head[2], np.arange(len(hidden))),
        doubt_head=_linear(module.doubt_head, order) if module.doubt_head else np.zeros((0, 0), np.float32),
    )


def _grouped_channels(channels: int, firsts: range, planes: int) -> tuple[np.ndarray, int]:
    """int [C]: the module's channel in each of the kernels' places. And the number of sets, padded to be even."""
    members = np.full((4, len(firsts) + len(firsts) % 2), _NONE)
    members[:, : len(firsts)] = np.add.outer(range(4), firsts)
    order = np.concatenate([np.setdiff1d(range(channels), members), members.ravel()])
    width = -(-max(len(order), planes) // OUTPUTS) * OUTPUTS  # The planes take the first channels' places.
    return np.pad(order, (width - len(order), 0), constant_values=_NONE), members.shape[1]


def _mixed_filters(weights: np.ndarray, output_sets: int, input_sets: int) -> tuple[np.ndarray, np.ndarray]:
    """[C, C, k, k] filters as int16 [C, C, 9] between mixed channels, over `neighbour_sums`. And their [C] units."""
    channels, rim = len(weights), (3 - weights.shape[-1]) // 2
    weights = np.pad(weights, [(0, 0), (0, 0), (rim, rim), (rim, rim)]).reshape(channels, channels, 9)
    # With these units no weight overflows int16, and no sum int32. They are equal within a set, as its weights are.
    sizes = np.abs(weights).reshape(channels, -1)
    units = np.maximum(sizes.sum(axis=1) * PEAK / 2**30, sizes.max(axis=1) / 2**14) + 1e-30
    weights = weights / units[:, None, None] @ np.linalg.inv(neighbour_sums(*np.eye(9)))
    for sets, view in ((output_sets, weights), (input_sets, weights.swapaxes(0, 1))):
        directed = view[channels - 4 * sets :]
        directed[:] = np.concatenate(hadamard(*np.split(directed, 4))) / 4
    return weights.round().astype(np.int16), units


def _array(values: torch.Tensor) -> np.ndarray:
    return values.detach().numpy().astype(np.float64)


def _take(values: np.ndarray, *orders: np.ndarray) -> np.ndarray:
    """With each leading axis in one of these orders, in which _NONE gives zeros."""
    padding = [(0, 1)] * len(orders) + [(0, 0)] * (values.ndim - len(orders))
    return np.pad(values, padding)[np.ix_(*orders)]


def _linear(layer: Any, order: np.ndarray) -> np.ndarray:
    """float32 [outputs, inputs + 1]."""
    return np.ascontiguousarray(np.c_[_take(_array(layer.weight).T, order).T, _array(layer.bias)], np.float32)
