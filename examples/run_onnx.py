"""Evaluate the empty board with an exported network, using numpy and ONNX Runtime alone.

go-rl export checkpoints/go9.pt go9.onnx
python examples/run_onnx.py go9.onnx
"""

import os
import re
import sys

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Otherwise ONNX Runtime sends usage reports.

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
metadata = session.get_modelmeta().custom_metadata_map
if not metadata["encoder"].startswith("planes-") or not metadata["game"].startswith("go:"):
    sys.exit("This example builds go-rl's own planes for Go. For another encoder, build the planes as it does.")

# docs/algorithm.md lists the planes. On the empty board, only those of the board and the komi are not zero.
_, count, size, _ = session.get_inputs()[0].shape
planes = np.zeros((1, count, size, size), np.float32)
planes[:, 0] = 1
planes[:, 23] = -float(re.search(r"komi=([^,]+)", metadata["game"])[1]) / 16

policy, value = session.run(["policy", "value"], {"planes": planes})
row, column = divmod(int(policy[0, : size * size].argmax()), size)
print(f"{metadata['game']}: Black plays {'ABCDEFGHJKLMNOPQRST'[column]}{row + 1}, with a value of {value[0]:+.3f}")
