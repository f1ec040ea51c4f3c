"""Inference in torch itself: the reference on any device, and the fast path on a CUDA GPU."""

import gc

import numpy as np
import torch

from go_rl.common.plugins import reporting_errors
from go_rl.nets.backends.fused_blocks import FusedBlock
from go_rl.nets.network import InferenceView, Network
from go_rl.nets.resnet import Block
from go_rl.search.evaluator import Evaluation


class TorchEvaluator:
    """Runs a network, which must be in evaluation mode, on the device that holds it."""

    backend = "torch"

    def __init__(self, network: Network) -> None:
        self._view, self._network = InferenceView(network, ("evaluation", "ownership")), network

    def __call__(self, planes: np.ndarray) -> Evaluation:
        return Evaluation.unpack(self._run(planes)[0].cpu().numpy())

    def ownership(self, planes: np.ndarray) -> np.ndarray:
        """float32 [B, S * S] in [-1, 1], for the player to move."""
        return self._run(planes)[1].cpu().numpy()

    def _run(self, planes: np.ndarray) -> tuple[torch.Tensor, ...]:
        with torch.no_grad(), reporting_errors(self._network.config.architecture):
            return self._view(torch.from_numpy(planes).to(self._network.device))


def half_precision(network: Network, device: torch.device) -> Network:
    """A copy for CudaGraphEvaluator, with fused blocks. Loading another such copy's weights updates its graphs."""
    half = network.copy()
    trunk = half.module.eval().get_submodule("trunk")
    for name, layer in trunk.named_children():
        if isinstance(layer, Block) and device.type == "cuda" and torch.version.cuda:  # AMD's GPUs lack cuDNN.
            trunk.add_module(name, FusedBlock(layer))
    half.module.to(device, torch.float16)
    return half


class CudaGraphEvaluator:
    """One thread's access to a shared network: its own stream, and a CUDA graph of the whole forward pass.

    The graph evaluates `capacity` positions, however few it is given, and is replayed as often as a batch needs.
    Other threads run while this one waits for the GPU.
    """

    def __init__(self, network: Network, capacity: int) -> None:
        self._device, empty = network.device, network.game.batch(capacity)
        # The graph holds only the addresses of the weights, so the view must be kept alive.
        self._view = InferenceView(network, ("evaluation",), torch.float16)
        self._planes = torch.from_numpy(network.encoder.encode(empty, empty.legal_mask())).to(self._device)
        self._stream, self._graph = torch.cuda.Stream(self._device), torch.cuda.CUDAGraph()
        self._finished = torch.cuda.Event(blocking=True)  # Waiting on it leaves the core free.

        gc.collect()  # Freeing an old graph while this one is being recorded would invalidate the recording.
        torch.cuda.synchronize(self._device)
        with torch.no_grad(), torch.cuda.stream(self._stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            self._view(self._planes)  # Libraries set themselves up at the first call, which cannot be recorded.
            with torch.cuda.graph(self._graph, stream=self._stream):
                (self._results,) = self._view(self._planes)

    def __call__(self, planes: np.ndarray) -> Evaluation:
        """It waits only once, since after each wait it must queue behind the GPU's other processes again."""
        with torch.cuda.stream(self._stream):
            parts = torch.from_numpy(planes).pin_memory().to(self._device, non_blocking=True).split(len(self._planes))
            results = torch.cat([self._replay(part) for part in parts]).to("cpu", non_blocking=True)
            self._finished.record(self._stream)
        self._finished.synchronize()
        return Evaluation.unpack(results.numpy())

    def _replay(self, planes: torch.Tensor) -> torch.Tensor:
        self._planes[: len(planes)] = planes
        self._graph.replay()
        return self._results[: len(planes)].clone()
