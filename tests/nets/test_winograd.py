import pytest
import torch

from go_rl import load_game
from go_rl.nets import winograd
from go_rl.nets.network import Network, NetworkConfig


def assert_close(found, expected):
    for ours, torchs in zip(found, expected, strict=True):
        assert (ours - torchs).norm() < 1e-4 * torchs.norm()


@pytest.mark.parametrize("size", [2, 5, 6, 9, 13, 19])
def test_the_result_and_the_gradients_are_those_of_torch(size):
    torch.manual_seed(size)
    inputs = torch.randn(3, 5, size, size, requires_grad=True), torch.randn(11, 5, 3, 3, requires_grad=True)
    gradient, results = torch.randn(3, 11, size, size), (winograd.convolve(*inputs), torch.conv2d(*inputs, padding=1))
    assert_close(*([each, *torch.autograd.grad(each, inputs, gradient)] for each in results))


@pytest.mark.parametrize(
    ("capability", "channels", "threads", "convolutions"),
    [("AVX2", 64, 2, 3), ("AVX512", 64, 2, 0), ("AVX2", 32, 2, 0), ("AVX2", 64, 8, 0)],
)
def test_a_network_uses_it_where_it_is_faster(capability, channels, threads, convolutions, monkeypatch):
    torch.manual_seed(0)
    network, calls, convolve = Network(load_game("go:size=5"), NetworkConfig(1, channels)), [], winograd.convolve
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(winograd, "convolve", lambda *inputs: calls.append(inputs) or convolve(*inputs))
    planes, first_weights = torch.rand(2, network.encoder.planes, 5, 5), next(network.module.parameters())
    with winograd.winograd_if_faster(network):
        policy = network.module(planes)["policy"]
    policies = policy, network.module(planes)["policy"]
    assert len(calls) == convolutions
    assert_close(*([each, *torch.autograd.grad(each.sum(), first_weights)] for each in policies))
