"""Checking an accelerator before a run trusts it. Some versions of torch give wrong gradients without an error."""

import torch
from torch import Tensor

from go_rl.common.errors import InputError
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.network import Network, as_float_planes

_TOLERANCE = 0.1  # of the gradient's length. A GPU's faster float32 keeps about three digits.


def check_gradient(network: Network, device: torch.device) -> None:
    """Raises InputError unless the device computes the gradient that a CPU does."""
    planes = as_float_planes(torch.from_numpy(sample_planes(network.game, network.encoder)[::8]))
    expected, again = (_gradient(network.copy("cpu"), planes) for _ in range(2))  # They differ with dropout.
    advice = "upgrade torch, or add --set device=cpu"
    try:
        found = _gradient(network.copy(device), planes)
    except RuntimeError as error:
        raise InputError(f"training fails on {device} ({str(error).splitlines()[0][:200]}): {advice}") from error
    if not (found - expected).norm() <= _TOLERANCE * expected.norm() + 2 * (again - expected).norm():
        raise InputError(f"{device} computes another gradient than the CPU, so training would go wrong: {advice}")


def _gradient(network: Network, planes: Tensor) -> Tensor:
    outputs = network.module.train()(planes.to(network.device))
    network.module.zero_grad()
    torch.stack([(outputs[head] - 1).square().mean() for head in network.heads]).sum().backward()
    return torch.cat([each.grad.flatten().cpu() for each in network.module.parameters() if each.grad is not None])
