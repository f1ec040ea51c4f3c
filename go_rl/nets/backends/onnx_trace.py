"""Tracing a network into a float32 ONNX model, with either of torch's two exporters."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from go_rl.nets.network import InferenceView, Network

_graphs: dict[tuple, bytes] = {}  # what the new exporter has made, for each kind of network


def trace(network: Network, planes: np.ndarray, outputs: Sequence[str], any_size: bool = False) -> bytes:
    """A float32 model that takes any number of planes like these, and gives the `InferenceView` outputs named.

    With `any_size`, which is for our own architecture with all its heads, they may be of any board.
    """
    axes = {0: "batch", 2: "size", 3: "size"} if any_size else {0: "batch"}
    view, example = InferenceView(network, outputs).eval(), torch.from_numpy(planes)
    # Without gradients, torch's transformer layers take a fused path that cannot be exported.
    with without_advice(), torch.enable_grad():
        if _has_old_exporter():
            return _old_export(view, example, outputs, axes)
        # The new one takes seconds, and self-play has new weights as often, so its graph is reused.
        kind = type(network.module), str(network.game), network.config, planes.dtype, any_size, *outputs
        if kind not in _graphs:
            _graphs[kind] = _new_export(view, example, outputs, axes)
        return _with_weights(_graphs[kind], view)


@cache
def _has_old_exporter() -> bool:
    try:
        return bool(_old_export(nn.ReLU(), torch.zeros(2), ["output"], {}))
    except Exception:  # noqa: BLE001 (we cannot know how a later torch will refuse)
        return False


def _old_export(module: nn.Module, planes: Tensor, outputs: Sequence[str], axes: dict[int, str]) -> bytes:
    """By TorchScript, which is quick but deprecated."""
    buffer = io.BytesIO()
    torch.onnx.export(
        module,
        (planes,),
        buffer,  # type: ignore[arg-type]
        input_names=["planes"],
        output_names=list(outputs),
        dynamic_axes={"planes": axes} | {name: {0: "batch"} for name in outputs},
        dynamo=False,
        verbose=False,
    )
    return buffer.getvalue()


def _new_export(module: nn.Module, planes: Tensor, outputs: Sequence[str], axes: dict[int, str]) -> bytes:
    """By `torch.export`. It is not optimised yet, so each weight is still apart, under its name in the module."""
    program = torch.onnx.export(
        module,
        (planes,),
        input_names=["planes"],
        output_names=list(outputs),
        dynamic_shapes=(axes,),
        optimize=False,
        verbose=False,  # By default it prints to standard output, which would corrupt GTP.
    )
    assert program
    return program.model_proto.SerializeToString()


def _with_weights(graph: bytes, module: nn.Module) -> bytes:
    from onnxscript import optimizer  # It takes a while to import, and only the new exporter needs it.

    model, weights = onnx.load_from_string(graph), module.state_dict()
    for stored in model.graph.initializer:
        if stored.name in weights:
            stored.CopyFrom(onnx.numpy_helper.from_array(weights[stored.name].numpy(), stored.name))
    return optimizer.optimize(model).SerializeToString()


@contextlib.contextmanager
def without_advice() -> Iterator[None]:
    """The exporters and the quantiser warn and log advice at every call."""
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(silenced)
