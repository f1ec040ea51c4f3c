"""Data-parallel training under `torchrun`. Only this file knows about ranks; without `torchrun` it changes nothing.

Every rank runs the same training loop on the same positions, and learns from its own part of each batch. Rank 0, the
main process, alone uses the run's folder. All ranks must call `once`, `gather`, `largest` and `require_same` together,
in the same order.
"""

import atexit
import functools
import logging
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor, distributed, nn

from go_rl.common.errors import InputError
from go_rl.common.processes import core_count
from go_rl.games.symmetry import SYMMETRIES
from go_rl.nets.backends.devices import find_device

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


def join() -> None:
    """Connect to the other ranks, if `torchrun` started this process. Call it before anything else here."""
    if "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        with_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if with_gpus else "gloo")
        atexit.register(distributed.destroy_process_group)
        if _rank() > 0:
            logging.getLogger("go_rl").setLevel(logging.WARNING)  # The main process reports progress for all.


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


# Work that is done once


def main_only(function: Callable[Arguments, Value]) -> Callable[Arguments, Value | None]:
    """Decorates a function that writes or reports. On the other ranks it does nothing, and returns None."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Value | None:
        return function(*arguments, **options) if _rank() == 0 else None

    return call


def once(function: Callable[..., Value], *arguments: Any) -> Value:
    """The main process calls the function, and every rank gets its result or its InputError."""
    if world_size() == 1:
        return function(*arguments)
    outcome: list[Any] = [None]
    if _rank() == 0:
        try:
            outcome = [function(*arguments)]
        except InputError as error:
            outcome = [error]
    distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]


# Keeping the ranks in agreement


def gather(value: Value) -> list[Value]:
    """Every rank's value, in the order of the ranks."""
    values = [value] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(values, value)
    return values


def largest(*numbers: float) -> list[float]:
    """The largest of each number over the ranks. Unlike `gather`, it is cheap enough for every step."""
    if world_size() == 1:
        return list(numbers)
    tensor = torch.tensor(numbers, dtype=torch.float64)
    distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
    return tensor.tolist()


def require_same(value: int, advice: str) -> None:
    if len(set(gather(value))) > 1:
        raise InputError(f"the ranks disagree: {advice}")


# Each rank's share


def own_cores() -> int:
    return max(1, core_count() // (int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if world_size() > 1 else 1))


def own_device(name: str) -> torch.device:
    """Each rank of a machine takes a GPU of its own."""
    device = find_device(name)
    if world_size() > 1 and device.type == "cuda":
        device = find_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    return device


def own_seed(seed: tuple[int, ...]) -> tuple[int, ...]:
    return (*seed, 1 + _rank())


def own_part(batch: np.ndarray) -> np.ndarray:
    return np.split(batch, world_size())[_rank()]


def check_batch_size(batch_size: int) -> None:
    """Each rank's part must hold each symmetry equally often, so that augmentation is the same as on one rank."""
    if world_size() > 1 and batch_size % (multiple := SYMMETRIES * world_size()):
        raise InputError(f"for {world_size()} ranks, learner.batch_size must be a multiple of {multiple}")


def describe(device: torch.device) -> str:
    return f"{device}" + (f" and {world_size() - 1} more" if world_size() > 1 else "")


# The shared gradient


def data_parallel(network: nn.Module, all_parameters_used: bool) -> nn.Module:
    """The module through which the ranks together make the update that one rank would make on the whole batch."""
    if world_size() == 1:
        return network
    for module in network.modules():
        if type(module) is nn.BatchNorm2d and module.affine and module.track_running_stats and module.momentum:
            module.__class__ = _JointBatchNorm
    return nn.parallel.DistributedDataParallel(network, find_unused_parameters=not all_parameters_used)


class _MeanOverRanks(torch.autograd.Function):
    """Each rank's input reaches every rank's loss, so the gradient is averaged too."""

    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        mean = tensor.contiguous() / world_size()
        distributed.all_reduce(mean)
        return mean

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return _MeanOverRanks.forward(context, *gradients)


class _JointBatchNorm(nn.BatchNorm2d):
    """Trains on the statistics of the whole batch, as torch's SyncBatchNorm does on GPUs only."""

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return super().forward(features)
        assert self.running_mean is not None and self.running_var is not None and self.momentum
        variance, mean = (each.double() for each in torch.var_mean(features.float(), dim=(0, 2, 3), correction=0))
        mean, square = _MeanOverRanks.apply(torch.stack([mean, variance + mean**2]))
        mean, variance = mean.float(), (square - mean**2).float()
        values = world_size() * features[:, 0].numel()
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * values / (values - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return ((features - mean[:, None, None]) * scale[:, None, None] + self.bias[:, None, None]).to(features.dtype)
