"""3x3 convolutions of large batches on a CPU, by Winograd's minimal filtering (Lavin and Gray, 2016).

The board is cut into 5x5 tiles, each of which depends on a 7x7 patch. In a suitable basis, convolving a patch is
multiplying it point by point: 49 products for each pair of channels, instead of 5 * 5 * 9 = 225. With matrices that
act on both the rows and the columns, tile = _OUTPUT.T((_INPUT patch) * (_FILTER weights)).

Shapes: B boards of S x S points and C channels, and T x T tiles on each.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from go_rl.common.jit import inlined, kernel
from go_rl.games.go.chain_kernels import copy_board
from go_rl.nets.network import Network

_TILE, _PATCH = 5, 7  # 9, 14 and 19 points fit with little waste.
_NODES = [0, 1, -1, 2, -0.5, 0.5]  # and infinity. Simple fractions keep the rounding errors small.

Matrix = tuple[tuple[np.float32, ...], ...]  # [7, 7]. A kernel can keep a tuple in registers, unlike an array.


def _powers(count: int) -> np.ndarray:
    """[7, count]: from a polynomial's coefficients to its values at the nodes."""
    return np.vstack([np.vander(_NODES, count, increasing=True), np.eye(count)[-1]])


_INPUT = np.linalg.inv(_powers(_PATCH)).T
_OUTPUT = np.pad(_powers(_TILE), [(0, 0), (0, _PATCH - _TILE)])
_FILTER = torch.tensor(np.kron(_powers(3), _powers(3)), dtype=torch.float32)  # [49, 9]: rows and columns at once


def suits_winograd(network: Network) -> bool:
    """Is it faster for this network on one thread?"""
    return (
        network.is_built_in
        and network.device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX2"  # It has not been measured on any other kind.
        and network.config.channels >= 64  # With fewer, the changes of basis cost what the products save.
    )


def winograd_if_faster(network: Network) -> AbstractContextManager[Any]:
    """A context for running the network in float32, with as many threads as torch has now."""
    is_faster = suits_winograd(network) and torch.get_num_threads() <= 2  # The changes of basis use only one.
    return _WinogradMode() if is_faster else nullcontext()


class _WinogradMode(TorchFunctionMode):
    """Sends our architecture's 3x3 convolutions, which have padding 1 and no bias, through `convolve`."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and args[1].shape[2:] == (3, 3):
            return convolve(*args[:2])
        return func(*args, **kwargs or {})


def convolve(features: Tensor, weight: Tensor) -> Tensor:
    """`conv2d(features, weight, padding=1)`, for float32 [B, C, S, S] features and [C', C, 3, 3] weights."""
    filters = (_FILTER @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(_PATCH**2, weight.shape[1], -1)
    return _Convolution.apply(features.permute(0, 2, 3, 1), filters).permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    """From [B, S, S, C] boards and [49, C, C'] filters to [B, S, S, C']. Going back, each step is transposed."""

    @staticmethod
    def forward(context: Any, boards: Tensor, filters: Tensor) -> Tensor:
        patches = _split(boards, _INPUT, border=1)
        context.save_for_backward(patches, filters)
        return _join(_mix(patches, filters), _OUTPUT, border=0, size=boards.shape[1])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        (patches, filters), tiles = context.saved_tensors, _split(gradient, _OUTPUT, border=0)
        of_filters = _by_point(patches).mT @ _by_point(tiles)
        if not context.needs_input_grad[0]:
            return None, of_filters
        return _join(_mix(tiles, filters.mT), _INPUT, border=1, size=gradient.shape[1]), of_filters


def _by_point(patches: Tensor) -> Tensor:
    """A [49, B * T * T, C] view of [B, T, T, 7, 7, C] patches."""
    return patches.view(-1, _PATCH**2, patches.shape[-1]).transpose(0, 1)


def _mix(patches: Tensor, filters: Tensor) -> Tensor:
    """Multiply the channels at each point of each patch by that point's matrix."""
    mixed = patches.new_empty(*patches.shape[:-1], filters.shape[-1])
    torch.bmm(_by_point(patches), filters, out=_by_point(mixed))
    return mixed


def _split(boards: Tensor, matrix: np.ndarray, border: int) -> Tensor:
    """[B, T, T, 7, 7, C]: the transformed patches of [B, S, S, C] boards, the first `border` points off the edges."""
    count, size, _, channels = boards.shape
    tiles = -(-size // _TILE)
    patches = boards.new_empty(count, tiles, tiles, _PATCH, _PATCH, channels)
    _split_boards(_as_tuples(matrix), border, boards.detach().contiguous().numpy(), patches.numpy(), *_scratch(patches))
    return patches


def _join(patches: Tensor, matrix: np.ndarray, border: int, size: int) -> Tensor:
    """The transpose of `_split`: [B, S, S, C] boards, in which overlapping patches add up."""
    boards = patches.new_empty(len(patches), size, size, patches.shape[-1])
    _join_patches(_as_tuples(matrix.T), border, boards.numpy(), patches.numpy(), *_scratch(patches))
    return boards


def _as_tuples(matrix: np.ndarray) -> Matrix:
    return tuple(map(tuple, matrix.astype(np.float32)))


def _scratch(patches: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Zeros for a board that is padded to whole patches, and for a strip of it as high as a patch."""
    side, channels = (patches.shape[1] - 1) * _TILE + _PATCH, patches.shape[-1]
    return np.zeros((side, side, channels), np.float32), np.zeros((_PATCH, side, channels), np.float32)


@inlined
def _multiply(matrix: Matrix, source: np.ndarray, target: np.ndarray, add: bool) -> None:
    """Write or add `matrix @ source` to `target`. Both have the 7 rows first, and are contiguous."""
    source, target = source.reshape(_PATCH, -1), target.reshape(_PATCH, -1)
    for row in range(_PATCH):
        factors = matrix[row]
        for column in range(source.shape[1]):
            total = target[row, column] if add else np.float32(0)
            for index in range(_PATCH):
                total += factors[index] * source[index, column]
            target[row, column] = total


@kernel
def _split_boards(
    matrix: Matrix, border: int, boards: np.ndarray, patches: np.ndarray, padded: np.ndarray, strip: np.ndarray
) -> None:
    size, tiles = boards.shape[1], patches.shape[1]
    for board in range(len(boards)):
        for row in range(size):
            copy_board(padded[border + row, border : border + size], boards[board, row])
        for down in range(tiles):
            _multiply(matrix, padded[down * _TILE : down * _TILE + _PATCH], strip, False)
            for across in range(tiles):
                for row in range(_PATCH):
                    part = strip[row, across * _TILE : across * _TILE + _PATCH]
                    _multiply(matrix, part, patches[board, down, across, row], False)


@kernel
def _join_patches(
    matrix: Matrix, border: int, boards: np.ndarray, patches: np.ndarray, padded: np.ndarray, strip: np.ndarray
) -> None:
    size, tiles = boards.shape[1], patches.shape[1]
    for board in range(len(boards)):
        padded.fill(0)
        for down in range(tiles):
            strip.fill(0)
            for across in range(tiles):
                for row in range(_PATCH):
                    part = strip[row, across * _TILE : across * _TILE + _PATCH]
                    _multiply(matrix, patches[board, down, across, row], part, True)
            _multiply(matrix, strip, padded[down * _TILE : down * _TILE + _PATCH], True)
        for row in range(size):
            copy_board(boards[board, row], padded[border + row, border : border + size])
