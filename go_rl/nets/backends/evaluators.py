"""`make_evaluator`: from a network, a device and a precision to the back end that runs it."""

import logging
import threading

import numpy as np
import torch

from go_rl.common.errors import InputError
from go_rl.nets.backends.cuda_backend import CudaEvaluator
from go_rl.nets.backends.onnx_backend import OnnxEvaluator
from go_rl.nets.backends.onnx_export import quantise, trace
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.tied.convert import convert
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.network import Network
from go_rl.search.evaluator import Evaluation

_log = logging.getLogger(__name__)

CPU = torch.device("cpu")
# The largest `disagreement` with torch at which a model is used. Our own network's strength was measured with its
# int8 errors; a user's gets a tighter bound, so that they hardly affect a comparison.
_INT8_TOLERANCE, _USERS_INT8_TOLERANCE, _INT16_TOLERANCE, _FLOAT_TOLERANCE = 0.1, 0.03, 0.005, 0.001
_EXPORTING = threading.Lock()  # The exporter has global state.

Backend = TiedEvaluator | OnnxEvaluator | TorchEvaluator | CudaEvaluator


def make_evaluator(
    network: Network,
    device: torch.device = CPU,
    precision: str = "auto",
    *,
    planes: np.ndarray | None = None,
    threads: int = 1,
    batch_size: int = 128,
    replacing: Backend | None = None,
) -> Backend:
    """An evaluator of the network's present weights, which threads may share. No timing enters the choice.

    `auto` is int16 on a CPU if the weights are tied, or else int8, and float16 on a CUDA GPU, wherever that is
    accurate. Otherwise it is float32. Any other precision is used as asked, or else raises InputError.

    On a CPU, [N, P, S, S] `planes` calibrate and test int8; by default they come from games that the network plays.
    On a GPU, each of `threads` gets a graph for `batch_size` positions, and those of `replacing` are used again.
    """
    check_precision(network, device, precision)
    if device.type == "cuda" and network.is_built_in and precision != "float32":
        if isinstance(replacing, CudaEvaluator) and replacing.config == network.config:
            replacing.load(network)
            return replacing
        return CudaEvaluator(network, device, threads, batch_size)
    network = network.copy(device)
    network.module.eval()
    if device.type != "cpu":
        return TorchEvaluator(network)
    # Where play can be perfect, rounding could spoil it.
    precision = "float32" if precision == "auto" and network.game.is_small else precision
    if precision == "auto" and (tied := in_int16(network, planes)):
        return tied
    with _EXPORTING:
        return _through_onnx(network, precision, planes)


def check_precision(network: Network, device: torch.device, precision: str) -> None:
    if precision == "int8" and device.type != "cpu":
        raise InputError(f"precision int8 is for a CPU, not for {device}")
    if precision == "float16" and not (device.type == "cuda" and network.is_built_in):
        raise InputError("precision float16 is for our own architecture on a CUDA GPU")


def in_int16(network: Network, planes: np.ndarray | None = None) -> TiedEvaluator | None:
    """None unless it agrees with torch, since a user may have changed the module's layers or hooked into them."""
    if any(each._forward_hooks or each._forward_pre_hooks for each in network.module.modules()):
        return None
    try:
        weights = convert(network)
    except (AttributeError, TypeError, ValueError, IndexError):
        _log.debug(f"{network.config} no longer has the layers of its architecture", exc_info=True)
        return None
    if weights is None:
        return None
    evaluator = TiedEvaluator(weights, network.game)
    test = (sample_planes(network.game, network.encoder) if planes is None else planes)[::8]
    agrees = test.dtype.kind == "i" and disagreement(evaluator(test), TorchEvaluator(network)(test)) < _INT16_TOLERANCE
    return evaluator if agrees else None


def _through_onnx(network: Network, precision: str, planes: np.ndarray | None) -> OnnxEvaluator | TorchEvaluator:
    """The first of int8 ONNX, float32 ONNX and torch that the precision allows, and that agrees with torch."""
    reference, tries_int8 = TorchEvaluator(network), precision != "float32"
    if planes is None:
        planes = sample_planes(network.game, network.encoder, reference if tries_int8 else None)
    calibration, test = np.split(planes, [3 * len(planes) // 4])
    expected, int8_tolerance = reference(test), _INT8_TOLERANCE if network.is_built_in else _USERS_INT8_TOLERANCE
    for int8 in (True, False) if tries_int8 else (False,):
        try:
            model = trace(network, planes[:2], ("evaluation", "ownership"))
            evaluator = OnnxEvaluator(quantise(model, calibration, network.is_built_in) if int8 else model, int8)
            error = disagreement(evaluator(test), expected)
            if precision == "int8" or error < (int8_tolerance if int8 else _FLOAT_TOLERANCE):
                return evaluator
        except Exception as refusal:  # The exporter, the quantiser and the runtime refuse modules in many ways.
            if precision == "int8":
                raise InputError(f"{network.config} cannot run in int8: use precision auto") from refusal
            _log.debug(f"ONNX cannot run {network.config} in {'int8' if int8 else 'float32'}", exc_info=True)
    return reference


def disagreement(one: Evaluation, other: Evaluation) -> float:
    """The mean difference in value, or the mean total variation between the policies, whichever is larger."""
    policies = [torch.tensor(each.logits).softmax(dim=1) for each in (one, other)]
    variation = (policies[0] - policies[1]).abs().sum(dim=1).mean() / 2
    return float(np.maximum(float(variation), np.abs(one.values - other.values).mean()))
