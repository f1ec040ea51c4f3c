"""Inference on a CUDA GPU: our own architecture in float16, with fused blocks, replayed as a graph."""

import contextlib
import gc
import math
import queue
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from go_rl.nets.network import InferenceView, Network
from go_rl.nets.resnet import Block
from go_rl.search.evaluator import Evaluation

_GEOMETRY = (1, 1), (1, 1), (1, 1), 1  # the stride, padding, dilation and groups of a 3x3 convolution
_SETTING_UP = threading.Lock()


@contextlib.contextmanager
def setting_up(stream: torch.cuda.Stream) -> Iterator[None]:
    """For a graph's first calls and its `recording`, on this stream. Other threads may replay theirs meanwhile.

    Waiting for the whole device would invalidate another thread's recording, so only one at a time may be here.
    """
    with _SETTING_UP:
        gc.collect()  # So would freeing an old graph.
        torch.cuda.synchronize(stream.device)
        with torch.cuda.stream(stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            yield
        torch.cuda.synchronize(stream.device)


def recording(graph: torch.cuda.CUDAGraph, stream: torch.cuda.Stream, pool: Any = None) -> torch.cuda.graph:
    return torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local")


class CudaEvaluator:
    """Up to `threads` threads may call it at once."""

    backend = "CUDA graphs (float16)"

    def __init__(self, network: Network, device: torch.device, threads: int, batch_size: int) -> None:
        self.config, self._half = network.config, half_precision(network, device)
        self._idle: queue.SimpleQueue[_Graphs] = queue.SimpleQueue()
        for _ in range(threads):
            self._idle.put(_Graphs(self._half, batch_size))

    def __call__(self, planes: np.ndarray) -> Evaluation:
        graphs = self._idle.get()
        try:
            return graphs(planes)
        finally:
            self._idle.put(graphs)

    def load(self, network: Network) -> None:
        """Take on the weights of a network of the same shape, while no thread is evaluating."""
        self._half.module.load_state_dict(half_precision(network, self._half.device).module.state_dict())
        torch.cuda.current_stream(self._half.device).synchronize()  # The graphs' streams do not wait for this one.


def _folded(layer: nn.Sequential) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that equals this convolution and its normalisation."""
    fused = nn.utils.fuse_conv_bn_eval(*layer)
    return fused.weight.detach().contiguous(memory_format=torch.channels_last), fused.bias.detach()


class FusedBlock(nn.Module):
    """Passes over memory take as long as the convolutions, so cuDNN does each convolution, sum and ReLU at once."""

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


def half_precision(network: Network, device: torch.device) -> Network:
    """A copy with fused blocks. Loading another such copy's weights updates its graphs."""
    half = network.copy()
    trunk = half.module.eval().get_submodule("trunk")
    for name, layer in trunk.named_children():
        if isinstance(layer, Block) and device.type == "cuda" and torch.version.cuda:  # AMD's GPUs lack cuDNN.
            trunk.add_module(name, FusedBlock(layer))
    half.module.to(device, torch.float16)
    return half


class _Graphs:
    """One thread's access to a shared network: its own stream, and CUDA graphs of the whole forward pass.

    A graph evaluates a fixed number of positions, however few it is given. That for `capacity` is replayed as often as
    a batch needs, and a smaller one takes the rest. Other threads run while this one waits for the GPU.
    """

    def __init__(self, network: Network, capacity: int) -> None:
        self._device, empty = network.device, network.game.batch(capacity)
        # A graph holds only the addresses of the weights, so the view must be kept alive.
        self._view = InferenceView(network, ("evaluation",), torch.float16)
        self._planes = torch.from_numpy(network.encoder.encode(empty, empty.legal_mask())).to(self._device)
        self._stream, self._finished = torch.cuda.Stream(self._device), torch.cuda.Event(blocking=True)
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}  # with their results, by positions

        pool = torch.cuda.graph_pool_handle()  # They can share their memory, since each result is copied at once.
        with torch.no_grad(), setting_up(self._stream):
            for count in sorted({math.ceil(capacity * quarters / 4) for quarters in (1, 2, 3, 4)}, reverse=True):
                self._view(self._planes[:count])  # Libraries set themselves up at first, which cannot be recorded.
                with recording(graph := torch.cuda.CUDAGraph(), self._stream, pool):
                    self._graphs[count] = graph, self._view(self._planes[:count])[0]

    def __call__(self, planes: np.ndarray) -> Evaluation:
        """It waits only once, since after each wait it must queue behind the GPU's other processes again."""
        with torch.cuda.stream(self._stream):
            parts = torch.from_numpy(planes).pin_memory().to(self._device, non_blocking=True).split(len(self._planes))
            results = torch.cat([self._replay(part) for part in parts]).to("cpu", non_blocking=True)
            self._finished.record(self._stream)
        self._finished.synchronize()  # A blocking event leaves the core free.
        return Evaluation.unpack(results.numpy())

    def _replay(self, planes: Tensor) -> Tensor:
        graph, results = self._graphs[min(count for count in self._graphs if count >= len(planes))]
        self._planes[: len(planes)] = planes
        graph.replay()
        return results[: len(planes)].clone()
