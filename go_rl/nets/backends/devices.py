"""Finding a device, and checking it before a run trusts it. Some versions of torch give wrong gradients silently."""

import time
from functools import cache

import torch
from torch import Tensor

from go_rl.common.errors import InputError
from go_rl.common.logs import warn_once
from go_rl.games import Go
from go_rl.nets.backends.sample_planes import sample_planes
from go_rl.nets.network import Network, NetworkConfig, as_float_planes

_TOLERANCE = 0.1  # of the gradient's length. A GPU's faster float32 keeps about three digits.
_TRIAL_NETWORK = NetworkConfig(blocks=6, channels=64)


def find_device(name: str = "auto") -> torch.device:
    """Raises InputError for a device that is not available."""
    if name == "auto":
        return _default_device()
    try:
        with torch.no_grad():  # A convolution also needs cuDNN, and kernels that were built for this GPU.
            torch.conv2d(torch.ones(1, 1, 1, 1, device=name), torch.ones(1, 1, 1, 1, device=name)).item()
    except Exception as error:  # noqa: BLE001 (each of torch's back ends fails in its own way)
        raise InputError(f"device {name!r} is not available: {str(error).partition(chr(10))[0][:100]}") from None
    return torch.device(name)


def _default_device() -> torch.device:
    """A usable CUDA GPU, or Apple's if it is right and the faster, or else the CPU."""
    try:
        if torch.cuda.is_available():
            return find_device("cuda")
        if torch.backends.mps.is_available() and beats_cpu(device := find_device("mps")):
            return device
    except InputError as error:
        warn_once(f"Using the CPU, since {error}")
    return torch.device("cpu")


@cache  # One process must always get the same answer.
def beats_cpu(device: torch.device) -> bool:
    """Does it compute a middling network's gradient sooner? Raises InputError if it computes a wrong one."""
    with torch.random.fork_rng(devices=[]):
        network = Network(Go(), _TRIAL_NETWORK)
    check_gradient(network, device)
    planes = as_float_planes(torch.from_numpy(sample_planes(network.game, network.encoder)))
    return _gradient_seconds(network.copy(device), planes) < _gradient_seconds(network, planes)


def _gradient_seconds(network: Network, planes: Tensor) -> float:
    """The least of three tries, since the first sets the device up."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        _gradient(network, planes)
        times.append(time.perf_counter() - started)
    return min(times)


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
