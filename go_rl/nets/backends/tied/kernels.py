"""The forward pass of our architecture, one position at a time. `nets/resnet.py` is the original, and is far plainer.

A board is N points in a line: rows of S, each with one zero after it, and then zeros up to a multiple of POINTS. The C
channels are those without a direction, and then four groups: the first members of the sets, the second, and so on.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from go_rl.common.jit import reassociated
from go_rl.games.base import KOMI_UNIT, PLANE_UNIT
from go_rl.nets.backends.tied.products import OUTPUTS, POINTS, multiply

PEAK = 2047  # A layer's largest input is rounded to this, so that a sum of 16 fits in int16.
unsigned: Any = np.uint64  # An index that may be negative is tested at each use, which keeps a loop from vectorising.
single: Any = np.float32  # Beside a Python number, numba would widen a float32 to float64.


class Weights(NamedTuple):
    """Of a network with L convolutions. All are float32 unless said."""

    sets: np.ndarray  # int [L + 1]: the sets of directions in each layer's input, and in the last one's output
    usual_komi: np.ndarray  # [1]: what the trunk sees in the last plane, or 0 if it sees the plane as it is
    lead_scale: np.ndarray  # [1]: that of a `SecondResNet`, or else 0
    filters: np.ndarray  # int16 [K, OUTPUTS, 2]: the weights that are not zero
    rows: np.ndarray  # int32 [K]: the feature that each reads
    starts: np.ndarray  # int [L, C / OUTPUTS + 1]: where those for each OUTPUTS channels begin
    gains: np.ndarray  # [L, C]: batch normalisation, and the unit of the filters
    biases: np.ndarray  # [L, C]
    pools: np.ndarray  # bool [L]
    broadcasts: np.ndarray  # [L, C, C]: where a layer pools, from its input's means to more bias
    point_head: np.ndarray  # [2, C + 1]: for the move and ownership. In each head, the last column is the bias.
    hidden: np.ndarray  # [H, C + 1]: the first layer of the board's head
    board_head: np.ndarray  # [2 + outcome terms, H + 1]
    doubt_head: np.ndarray  # [1, C + 1], or empty if there is none


class Scratch(NamedTuple):
    on_board: np.ndarray  # float32 [N]: 1 or 0
    activations: np.ndarray  # float32 [2, C, N]: between the blocks, and within one
    rounded: np.ndarray  # int16 [C / 2, (N + 2 * margin) * 2]: a layer's input by pairs of channels, between zeros
    features: np.ndarray  # int16 [C / 2, 9 * POINTS * 2]: its `neighbour_sums`, at a few points
    sums: np.ndarray  # int32 [C, N]: the layer's output
    vectors: np.ndarray  # float32 [3, C + H]


@register_jitable  # Kernels call these three with numbers, and `convert.py` with arrays.
def _butterfly(a: Any, b: Any) -> tuple[Any, Any]:
    return np.add(a, b), np.subtract(a, b)  # With + and -, numba would widen them to int64.


@register_jitable
def hadamard(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    """The sum of four directions, and their three differences. Applied twice, it multiplies them by 4."""
    (outer, along), (inner, across) = _butterfly(a, d), _butterfly(b, c)
    total, difference = _butterfly(outer, inner)
    return (total, *_butterfly(along, across), difference)


@register_jitable
def neighbour_sums(sw: Any, s: Any, se: Any, w: Any, centre: Any, e: Any, nw: Any, n: Any, ne: Any) -> tuple[Any, ...]:
    """Nine combinations of a 3x3 patch, each of which a reflection in a diagonal leaves alone or negates."""
    (rising, along), (falling, across) = _butterfly(sw, ne), _butterfly(se, nw)
    return (centre, *hadamard(s, w, e, n), *_butterfly(rising, falling), along, across)


@reassociated
def _mix_directions(channels: np.ndarray, group: int) -> None:
    """Apply `hadamard` in place to the last four groups of rows, each of `group` rows."""
    first = len(channels) - 4 * group
    for row in range(first, first + group):
        a, b, c, d = channels[row], channels[row + group], channels[row + 2 * group], channels[row + 3 * group]
        for point in range(len(a)):
            a[point], b[point], c[point], d[point] = hadamard(a[point], b[point], c[point], d[point])


@reassociated
def _round(inputs: np.ndarray, scale: float, rounded: np.ndarray) -> None:
    margin = rounded.shape[1] // 2 - inputs.shape[1]
    for pair in range(len(rounded)):
        first, second, both = inputs[2 * pair], inputs[2 * pair + 1], rounded[pair, margin:]
        for point in range(len(first)):
            both[unsigned(2 * point)] = np.int32(np.rint(first[point] * scale))
            both[unsigned(2 * point + 1)] = np.int32(np.rint(second[point] * scale))


@reassociated
def _fill_features(rounded: np.ndarray, start: int, width: int, features: np.ndarray) -> None:
    """`start` is the column of the first point's first neighbour, and `width` the columns in a row of the board."""
    for pair in range(len(rounded)):
        low, mid, high = rounded[pair, start:], rounded[pair, start + width :], rounded[pair, start + 2 * width :]
        nine = features[pair]
        for at in range(2 * POINTS):
            west, here, east = unsigned(at), unsigned(at + 2), unsigned(at + 4)
            found = neighbour_sums(
                low[west], low[here], low[east], mid[west], mid[here], mid[east], high[west], high[here], high[east]
            )
            for index in range(9):
                nine[unsigned(index * 2 * POINTS + at)] = found[index]


@reassociated
def _convolve(weights: Weights, layer: int, inputs: np.ndarray, scale: float, size: int, scratch: Scratch) -> None:
    """Fill `scratch.sums` from float32 [C, N] `inputs` times `scale`."""
    rounded, sums, starts = scratch.rounded, scratch.sums, weights.starts[layer]
    _round(inputs, scale, rounded)
    _mix_directions(rounded, weights.sets[layer] // 2)
    margin = rounded.shape[1] // 2 - inputs.shape[1]
    for point in range(0, inputs.shape[1], POINTS):
        _fill_features(rounded, margin + 2 * (point - size - 2), 2 * (size + 1), scratch.features)
        for tile in range(len(starts) - 1):
            kept, outputs = slice(starts[tile], starts[tile + 1]), sums[OUTPUTS * tile : OUTPUTS * (tile + 1)]
            multiply(scratch.features, weights.rows[kept], weights.filters[kept], outputs[:, point : point + POINTS])
    _mix_directions(sums, weights.sets[layer + 1])


@reassociated
def _activate(sums: np.ndarray, gain: float, bias: float, residual: float, mask: np.ndarray, out: np.ndarray) -> float:
    """One channel's [N] outputs, which hold the `residual` (1) or not (0) on entry. Returns the largest."""
    peak: Any = np.int32(0)  # Floats above zero sort as their bits do, and the maximum of integers vectorises.
    for point in range(len(out)):
        value = max(single(sums[point]) * gain + bias + residual * out[point], single(0)) * mask[point]
        out[point] = value
        peak = max(peak, single(value).view(np.int32))
    return float(np.int32(peak).view(np.float32))


@reassociated
def _fill_means(activations: np.ndarray, size: int, means: np.ndarray) -> None:
    for channel in range(len(activations)):
        total = single(0)
        for point in range(activations.shape[1]):
            total += activations[channel, point]
        means[channel] = total / size**2


@reassociated
def _dot(weights: np.ndarray, values: np.ndarray, count: int) -> float:
    total = single(0)
    for index in range(count):
        total += weights[index] * values[index]
    return total


@reassociated
def _run_trunk(weights: Weights, peak: float, size: int, scratch: Scratch) -> None:
    """From the planes in the second activations, whose largest is `peak`, to the features in the same place."""
    layers, channels = weights.gains.shape
    means = scratch.vectors[0]
    for layer in range(layers):
        inputs, outputs = scratch.activations[1 - layer % 2], scratch.activations[layer % 2]
        unit = single(max(peak, 1e-6) / PEAK)
        _convolve(weights, layer, inputs, single(1) / unit, size, scratch)
        if weights.pools[layer]:
            _fill_means(inputs, size, means)
        residual, peak = single(1 if layer > 0 and layer % 2 == 0 else 0), 0.0
        for channel in range(channels):
            gain, bias = unit * weights.gains[layer, channel], weights.biases[layer, channel]
            if weights.pools[layer]:
                bias += _dot(weights.broadcasts[layer, channel], means, channels)
            peak = max(peak, _activate(scratch.sums[channel], gain, bias, residual, scratch.on_board, outputs[channel]))


@reassociated
def _softplus(value: float) -> float:
    return max(value, 0.0) + math.log1p(math.exp(-abs(value)))


@reassociated
def _outcome(count: float, terms: np.ndarray, extra_komi: float, size: int, lead_scale: float) -> tuple[float, float]:
    count_weight, counted = _softplus(terms[1] + 1), count / size + terms[0]
    if lead_scale:
        return lead_scale * size * counted, count_weight * counted + terms[2]
    spread = size / (count_weight + _softplus(terms[3] + 1))
    median = spread * (count_weight * counted + terms[2]) + extra_komi
    return median, median / spread


@reassociated
def _run_heads(
    weights: Weights, extra_komi: float, size: int, scratch: Scratch, evaluation: np.ndarray, ownership: np.ndarray
) -> None:
    features, points = scratch.activations[1], scratch.activations[0]
    channels, means, hidden, terms = len(features), scratch.vectors[0], scratch.vectors[1], scratch.vectors[2]
    for head in range(2):
        points[head] = weights.point_head[head, -1]
        for channel in range(channels):
            weight = weights.point_head[head, channel]
            for point in range(features.shape[1]):
                points[head, point] += weight * features[channel, point]
    _fill_means(features, size, means)
    for index, row in enumerate(weights.hidden):
        hidden[index] = max(_dot(row, means, channels) + row[-1], 0)
    for index, row in enumerate(weights.board_head):
        terms[index] = _dot(row, hidden, len(weights.hidden)) + row[-1]
    evaluation[size**2], count = terms[0], 0.0  # a pass, if the game has one
    for action in range(size**2):
        evaluation[action] = points[0, action + action // size]
        ownership[action] = 1 - 2 / (1 + math.exp(min(points[1, action + action // size], single(50))))
        count += ownership[action]
    lead, log_odds = _outcome(count, terms[2:], extra_komi, size, weights.lead_scale[0])
    value, doubt = math.tanh(log_odds / 2), 0.0
    for row in weights.doubt_head:
        doubt = _dot(row, means, channels) + row[-1] - value**2
    evaluation[-3], evaluation[-2], evaluation[-1] = value, lead, doubt


@reassociated
def evaluate(
    weights: Weights, planes: np.ndarray, scratch: Scratch, evaluations: np.ndarray, ownership: np.ndarray
) -> None:
    """From int16 [B, P, S, S] planes, fill float32 [B, A + 3] packed evaluations and [B, S * S] ownership."""
    inputs, size = scratch.activations[1], planes.shape[-1]
    for position in range(len(planes)):
        inputs[:] = 0
        for plane in range(planes.shape[1]):
            for row in range(size):
                source, target = planes[position, plane, row], inputs[plane, row * (size + 1) :]
                for column in range(size):
                    target[column] = source[column] * single(1 / PLANE_UNIT)
        komi, extra_komi = inputs[planes.shape[1] - 1], 0.0
        if weights.usual_komi[0]:
            usual = weights.usual_komi[0] if komi[0] > 0 else -weights.usual_komi[0]
            extra_komi = KOMI_UNIT * (komi[0] - usual)
            for point in range(len(komi)):
                komi[point] = usual * scratch.on_board[point]
        # The other planes lie within 1. At the usual peak, they are rounded without any error.
        _run_trunk(weights, max(PEAK / (16 * PLANE_UNIT), abs(komi[0])), size, scratch)
        _run_heads(weights, extra_komi, size, scratch, evaluations[position], ownership[position])
