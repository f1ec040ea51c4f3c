"""Inference in torch itself, in float32: the reference on any device."""

import contextlib
import threading

import numpy as np
import torch

from go_rl.common.plugins import reporting_errors
from go_rl.nets.network import InferenceView, Network
from go_rl.search.evaluator import Evaluation


class TorchEvaluator:
    """Runs a network, which must be in evaluation mode, on the device that holds it."""

    backend = "torch"

    def __init__(self, network: Network) -> None:
        self._view, self._network = InferenceView(network, ("evaluation", "ownership")), network
        # On Apple's GPUs, torch is not safe for threads.
        self._turn = threading.Lock() if network.device.type == "mps" else contextlib.nullcontext()

    def __call__(self, planes: np.ndarray) -> Evaluation:
        return Evaluation(*self.all_heads(planes)[:-1])

    def ownership(self, planes: np.ndarray) -> np.ndarray:
        """float32 [B, S * S] in [-1, 1], for the player to move."""
        return self.all_heads(planes)[-1]

    def all_heads(self, planes: np.ndarray) -> tuple[np.ndarray, ...]:
        """The evaluation's arrays and the ownership, in one pass."""
        with self._turn, torch.no_grad(), reporting_errors(self._network.config.architecture):
            packed, ownership = self._view(torch.from_numpy(planes).to(self._network.device))
            return *Evaluation.unpack(packed.cpu().numpy()), ownership.cpu().numpy()
