#!/usr/bin/env python3
"""Write the int8 copies of the shipped networks that agents load. Run it whenever one of those is replaced."""

from go_rl.agents.networks import SHIPPED, SHIPPED_19, shipped_onnx
from go_rl.nets.backends.onnx_export import quantise, trace
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.checkpoint import load_checkpoint

if __name__ == "__main__":
    for path in (SHIPPED, SHIPPED_19):
        for outdated in path.parent.glob(f"{path.stem}-*.onnx"):
            outdated.unlink()
        network = load_checkpoint(path)
        planes = sample_planes(network.game, network.encoder, TorchEvaluator(network))
        model = trace(network, planes[:2], ("evaluation", "ownership"), any_size=True)
        shipped_onnx(path).write_bytes(quantise(model, planes, trunk_only=True, portable=True))
