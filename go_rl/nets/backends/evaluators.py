"""Choosing the fastest way to run a network accurately on a device."""

import logging
import timeit
from functools import partial

import numpy as np
import torch

from go_rl.nets.backends.onnx_backend import OnnxEvaluator, OnnxModel
from go_rl.nets.backends.onnx_export import quantise
from go_rl.nets.backends.onnx_trace import trace
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import CudaGraphEvaluator, TorchEvaluator, half_precision
from go_rl.nets.network import Network
from go_rl.search.evaluator import Evaluation, Evaluator, in_batches

_log = logging.getLogger(__name__)

_CPU_BATCH = 512  # The activations of more positions fall out of the processor's caches.
# The largest `disagreement` with torch at which a model is used. Our own network's strength was measured with its
# int8 errors; a user's gets a tighter bound, so that they hardly affect a comparison.
_INT8_TOLERANCE, _USERS_INT8_TOLERANCE, _FLOAT_TOLERANCE = 0.1, 0.03, 0.001
_LEAST_INT8_GAIN = 1.25  # in speed. Less would not make up for its errors, and for the time to quantise.


def cpu_evaluator(
    network: Network, planes: np.ndarray | None = None, int8: bool = True, portable: bool = False
) -> OnnxEvaluator | TorchEvaluator:
    """The first of int8 ONNX (if allowed), float ONNX and torch that can run a CPU network, and agrees with torch.

    Of the [N, P, S, S] `planes`, three quarters calibrate int8, and the last quarter is the test. By default they come
    from games that the network plays for the purpose. A `portable` model may run on other processors.
    """
    reference = TorchEvaluator(network)
    if planes is None:
        planes = sample_planes(network.game, network.encoder, reference if int8 else None)
    calibration, test = np.split(planes, [3 * len(planes) // 4])
    expected, int8_tolerance = reference(test), _INT8_TOLERANCE if network.is_built_in else _USERS_INT8_TOLERANCE
    for quantised in (True, False) if int8 else (False,):
        try:
            model = trace(network, planes[:2], ("evaluation", "ownership"))
            model = quantise(model, calibration, network.is_built_in, portable) if quantised else model
            evaluator = OnnxEvaluator(model, quantised)
            if disagreement(evaluator(test), expected) < (int8_tolerance if quantised else _FLOAT_TOLERANCE):
                return evaluator
        except Exception:  # noqa: BLE001 (the exporter, the quantiser and the runtime refuse modules in many ways)
            _log.debug(f"ONNX cannot run {network.config} in {'int8' if quantised else 'float32'}", exc_info=True)
    return reference


def _int8_pays(network: Network, in_int8: Evaluator) -> bool:
    """Is it clearly faster than float32? For a small network on a processor without VNNI, it may not be."""
    planes, exact = sample_planes(network.game, network.encoder), cpu_evaluator(network, int8=False)
    turns = [[timeit.timeit(partial(each, planes), number=1) for each in (in_int8, exact)] for _ in range(4)]
    int8_seconds, exact_seconds = np.min(turns, axis=0)
    return bool(_LEAST_INT8_GAIN * int8_seconds < exact_seconds)


def disagreement(one: Evaluation, other: Evaluation) -> float:
    """The mean difference in value, or the mean total variation between the policies, whichever is larger."""
    policies = [torch.tensor(each.logits).softmax(dim=1) for each in (one, other)]
    variation = (policies[0] - policies[1]).abs().sum(dim=1).mean() / 2
    return float(np.maximum(float(variation), np.abs(one.values - other.values).mean()))


class Inference:
    """An evaluator for each of some threads, all on one copy of a network. Call `load` before using them.

    If `timed`, a CPU uses int8 only if that measures faster. The same weights may then give other results another time.
    """

    def __init__(
        self, network: Network, device: torch.device, threads: int, batch_size: int, timed: bool = False
    ) -> None:
        self._int8, self._must_time = True, timed
        self._threads, self._uses_graphs = threads, device.type == "cuda" and network.is_built_in
        self.evaluators: list[Evaluator] = []
        self.backend = ""  # in words
        self._network = network.copy("cpu" if self._uses_graphs else device)
        self._network.module.eval()
        if self._uses_graphs:
            self._half, self.backend = half_precision(self._network, device), "CUDA graphs (float16)"
            self.evaluators = [CudaGraphEvaluator(self._half, batch_size) for _ in range(threads)]

    def load(
        self, weights: dict[str, torch.Tensor], planes: np.ndarray | None = None, portable: bool = False
    ) -> OnnxModel | None:
        """Replace the weights, while no thread is evaluating. The options are those of `cpu_evaluator`.

        Returns the model that it has made, if any, so that others need not make it again.
        """
        network = self._network
        network.module.load_state_dict(weights)
        if self._uses_graphs:
            self._half.module.load_state_dict(half_precision(network, self._half.device).module.state_dict())
            torch.cuda.synchronize(self._half.device)  # The threads' streams do not wait for this one.
            return None
        if network.device.type != "cpu":
            self.evaluators, self.backend = [TorchEvaluator(network)] * self._threads, TorchEvaluator.backend
            return None
        evaluator = cpu_evaluator(network, planes, self._int8, portable)
        if self._must_time and isinstance(evaluator, OnnxEvaluator) and evaluator.model.int8:
            self._must_time, self._int8 = False, _int8_pays(network, evaluator)
            evaluator = evaluator if self._int8 else cpu_evaluator(network, planes, int8=False)
        self._use_on_cpu(evaluator)
        return evaluator.model if isinstance(evaluator, OnnxEvaluator) else None

    def load_model(self, model: OnnxModel) -> None:
        self._use_on_cpu(OnnxEvaluator(*model))

    def _use_on_cpu(self, evaluator: OnnxEvaluator | TorchEvaluator) -> None:
        self.evaluators, self.backend = [in_batches(evaluator, _CPU_BATCH)] * self._threads, evaluator.backend


def fast_evaluators(network: Network, device: torch.device, threads: int, batch_size: int) -> list[Evaluator]:
    """An evaluator for each thread, on a copy of the network's present weights."""
    inference = Inference(network, device, threads, batch_size)
    inference.load(network.module.state_dict())
    return inference.evaluators
