"""Inference on a CPU: ONNX Runtime, which needs no torch once `onnx_export` has made its model."""

import numpy as np
import onnxruntime

from go_rl.search.evaluator import Evaluation

onnxruntime.disable_telemetry_events()  # Older builds for Windows ignore ORT_DISABLE_TELEMETRY.


class OnnxEvaluator:
    """A frozen copy of a network, run on one thread."""

    def __init__(self, model: bytes, int8: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Failures are raised, so they need not be printed too.
        self.backend = f"ONNX Runtime ({'int8' if int8 else 'float32'})"
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, planes: np.ndarray) -> Evaluation:
        return Evaluation.unpack(self._session.run(["evaluation"], {"planes": planes})[0])

    def ownership(self, planes: np.ndarray) -> np.ndarray:
        """float32 [B, S * S] in [-1, 1], for the player to move."""
        return self._session.run(["ownership"], {"planes": planes})[0]

    def all_heads(self, planes: np.ndarray) -> tuple[np.ndarray, ...]:
        """The evaluation's arrays and the ownership, in one pass."""
        packed, ownership = self._session.run(["evaluation", "ownership"], {"planes": planes})
        return *Evaluation.unpack(packed), ownership
