"""Residual blocks for inference on a CUDA GPU, where passes over memory take as long as the convolutions do.

Batch normalisation is folded into the weights, and cuDNN does each convolution, sum and ReLU in one kernel.
"""

import torch
from torch import Tensor, nn

from go_rl.nets.resnet import Block

_GEOMETRY = (1, 1), (1, 1), (1, 1), 1  # the stride, padding, dilation and groups of a 3x3 convolution


def _folded(layer: nn.Sequential) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that equals this convolution and its normalisation."""
    fused = nn.utils.fuse_conv_bn_eval(*layer)
    return fused.weight.detach().contiguous(memory_format=torch.channels_last), fused.bias.detach()


class FusedBlock(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.first, self.second = nn.ParameterList(_folded(block.first)), nn.ParameterList(_folded(block.second))
        self.broadcast = block.broadcast

    def forward(self, features: Tensor) -> Tensor:
        weight, bias = self.first
        inner = torch.cudnn_convolution_relu(features, weight, bias, *_GEOMETRY)
        if self.broadcast is not None:
            features = features + self.broadcast(nn.functional.adaptive_avg_pool2d(inner, 1))
        weight, bias = self.second
        return torch.cudnn_convolution_add_relu(inner, weight, features, 1, bias, *_GEOMETRY)
