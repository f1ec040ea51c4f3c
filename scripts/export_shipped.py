#!/usr/bin/env python3
"""Write the int8 copy of the shipped network that agents load. Run it whenever that network is replaced."""

from go_rl.agents.networks import SHIPPED, shipped_onnx
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.nets.onnx_export import quantise
from go_rl.nets.onnx_trace import trace
from go_rl.nets.sample_planes import sample_planes
from go_rl.nets.torch_backend import TorchEvaluator

if __name__ == "__main__":
    for outdated in SHIPPED.parent.glob("go9-*.onnx"):
        outdated.unlink()
    network = load_checkpoint(SHIPPED)
    planes = sample_planes(network.game, network.encoder, TorchEvaluator(network))
    model = trace(network, planes[:2], ("evaluation", "ownership"))
    shipped_onnx().write_bytes(quantise(model, planes, trunk_only=True))
