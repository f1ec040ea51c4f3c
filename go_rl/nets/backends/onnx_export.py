"""Turning a network into an ONNX model: for our own inference, in int8 if possible, and for `go-rl export`."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx.numpy_helper import from_array, to_array
from onnxruntime import quantization

from go_rl.common.errors import InputError
from go_rl.nets.backends.hardware import has_vnni
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.network import InferenceView, Network, as_float_planes


def trace(network: Network, planes: np.ndarray, outputs: Sequence[str]) -> bytes:
    """A float32 model that takes any number of planes like these, and gives the `InferenceView` outputs named."""
    buffer = io.BytesIO()
    # Without gradients, torch's transformer layers take a fused path that cannot be exported.
    with _without_advice(), torch.enable_grad():
        torch.onnx.export(
            InferenceView(network, outputs).eval(),
            (torch.from_numpy(planes),),
            buffer,  # type: ignore[arg-type]
            input_names=["planes"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in ("planes", *outputs)},
            dynamo=False,  # The newer exporter takes seconds, and self-play has new weights as often.
            verbose=False,
        )
    return buffer.getvalue()


@contextlib.contextmanager
def _without_advice() -> Iterator[None]:
    """The exporter and the quantiser warn and log advice at every call."""
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(silenced)


def standalone_model(network: Network) -> bytes:
    """For use without go-rl: float32 planes in, each of its heads out. Raises InputError if ONNX cannot run it."""
    game = network.game
    planes = as_float_planes(torch.from_numpy(sample_planes(game, network.encoder))).numpy()
    try:
        model = onnx.load_from_string(trace(network, planes[:2], network.heads))
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        for some in (planes[:1], planes[::4]):
            with torch.no_grad():
                expected = InferenceView(network, network.heads)(torch.from_numpy(some))
            for found, wanted in zip(session.run(None, {"planes": some}), expected, strict=True):
                np.testing.assert_allclose(found, wanted.numpy(), rtol=1e-3, atol=1e-3)
    except Exception as error:  # The exporter and the runtime refuse modules in many ways.
        cause = "its outputs differ from torch's" if isinstance(error, AssertionError) else " ".join(str(error).split())
        raise InputError(f"{network.config.architecture} cannot be exported to ONNX: {cause[:300]}") from error
    for output, example in zip(model.graph.output, expected, strict=True):  # Tracing leaves some widths unnamed.
        for dimension, length in zip(output.type.tensor_type.shape.dim[1:], example.shape[1:], strict=True):
            dimension.dim_value = length
    parts = {"architecture": network.config.architecture, "encoder": network.config.encoder}
    onnx.helper.set_model_props(model, {"game": str(game), **{key: Path(name).name for key, name in parts.items()}})
    return model.SerializeToString()


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, planes: np.ndarray) -> None:
        self._batches = iter([{"planes": planes}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def quantise(exact: bytes, planes: np.ndarray, trunk_only: bool) -> bytes:
    """The model in int8, calibrated on these planes: either its module's `trunk`, or else all its convolutions."""
    model = onnx.load_from_string(exact)
    _unshare_weights(model.graph)
    if trunk_only:
        nodes = [node.name for node in model.graph.node if "/trunk/" in node.name]
    else:
        # With what lies between convolutions, so that activations stay in int8. Other layers are quicker in float32.
        convolutions = [index for index, node in enumerate(model.graph.node) if node.op_type == "Conv"]
        span = model.graph.node[min(convolutions) : max(convolutions) + 2]
        nodes = [node.name for node in span if node.op_type in ("Conv", "Relu", "Add")]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, _without_advice():
        source, path = Path(folder) / "float32.onnx", Path(folder) / "int8.onnx"
        onnx.save(model, source)  # ONNX Runtime 1.20 cannot quantise a model that it is given in memory.
        quantization.quantize_static(
            source,
            path,
            _Calibration(planes),
            per_channel=True,
            reduce_range=not has_vnni(),
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=nodes,
        )
        rounded = onnx.load(path)
    _diffuse_rounding_errors(model.graph, rounded.graph)
    return rounded.SerializeToString()


def _diffuse_rounding_errors(exact: onnx.GraphProto, rounded: onnx.GraphProto) -> None:
    """Round each filter again, carrying each weight's error on to the next, so that a kernel keeps its sum.

    Rounded one by one, the errors of tied weights add up over the board. That shifted all values by up to 0.09.
    """
    stored = {each.name: each for each in rounded.initializer}
    for weights in exact.initializer:
        if len(weights.dims) == 4 and (target := stored.get(f"{weights.name}_quantized")):
            nearest, scales = to_array(target), to_array(stored[f"{weights.name}_scale"])
            sums = (to_array(weights).reshape(len(nearest), -1) / scales.reshape(-1, 1)).cumsum(axis=1).round()
            diffused = np.diff(sums, prepend=0).clip(nearest.min(), nearest.max())
            target.CopyFrom(from_array(diffused.astype(nearest.dtype).reshape(nearest.shape), target.name))


def _unshare_weights(graph: onnx.GraphProto) -> None:
    """Export stores equal weights once, such as new layers' zero biases. Layers that share one would stay in float."""
    weights = {each.name: each for each in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights]:
        graph.initializer.append(weights[node.input[0]])
        graph.initializer[-1].name = node.output[0]
        graph.node.remove(node)
