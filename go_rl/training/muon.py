"""The Muon optimiser (Jordan et al., 2024): Nesterov momentum, with each weight matrix's update made orthogonal.

A convolution's inputs are correlated, between channels and between neighbouring points, which slows learning along all
but their strongest directions. So updates are orthogonal in a basis that partly whitens both, with the factors of
Shampoo (Gupta et al., 2018).
"""

from collections import defaultdict

import torch
from torch import Tensor

_MEMORY = 0.98  # the share of the gradients' covariances that each step keeps
_DAMPING = 0.05  # of a covariance's mean eigenvalue, which is added to each


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of [n, rows, columns] matrices towards 1, by Newton-Schulz iteration."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


def whitening(covariances: Tensor) -> Tensor:
    """The damped inverse fourth roots of [n, size, size] covariances, each scaled to a mean eigenvalue of 1."""
    values, vectors = torch.linalg.eigh(covariances.nan_to_num(0, 0, 0).cpu())  # The learner reports a NaN itself.
    values = values.clamp(min=1e-30)
    factors = (values / values.mean(dim=1, keepdim=True) + _DAMPING) ** -0.25
    return (vectors * factors[:, None]) @ vectors.mT


class Muon(torch.optim.Optimizer):
    """For convolutions' weights. Call `refresh` every few dozen steps."""

    def __init__(self, weights: list[Tensor]) -> None:
        by_shape = defaultdict(list)  # Weights of one shape are updated together.
        for weight in weights:
            by_shape[weight.shape].append(weight)
        groups = [{"params": group} for group in by_shape.values()] or [{"params": []}]
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0, "momentum": 0.9})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = group["params"]
            if all(weight.grad is None for weight in weights):
                continue
            state = self.state[weights[0]]
            stacked = torch.stack([torch.zeros_like(each) if each.grad is None else each.grad for each in weights])
            gradients = stacked.flatten(3)  # [n, outputs, inputs, points]
            inputs = _track(state, "inputs", gradients.mT.flatten(1, 2))
            points = _track(state, "points", gradients.flatten(1, 2))

            velocity = state.setdefault("velocity", torch.zeros_like(gradients.flatten(2)))
            velocity.lerp_(gradients.flatten(2), 1 - group["momentum"])
            momentum = gradients.lerp(velocity.view_as(gradients), group["momentum"])
            updates = orthogonalise(_whitened(momentum, inputs, points))
            updates = _whitened(updates.view_as(gradients), inputs, points)
            # Each gets the length of an orthogonal matrix again.
            updates *= min(updates.shape[1:]) ** 0.5 / (updates.norm(dim=(1, 2), keepdim=True) + 1e-7)

            kept = 1 - group["lr"] * group["weight_decay"]
            for weight, step in zip(weights, group["lr"] * updates, strict=True):
                weight.mul_(kept).sub_(step.view(weight.shape))

    def refresh(self) -> None:
        """Follow the recent gradients. That is too slow for every step, and a CUDA graph could not record it."""
        for state in self.state.values():
            for axis in ("inputs", "points"):
                if axis in state:
                    state[f"{axis}_whitening"].copy_(whitening(state[axis]))


def _whitened(kernels: Tensor, inputs: Tensor, points: Tensor) -> Tensor:
    """[n, outputs, inputs, points] kernels between two whitenings, as [n, outputs, inputs * points].

    With `@`, each output would get a small product of its own, which is five times slower at 96 channels.
    """
    return torch.einsum("nij,nojp,npq->noiq", inputs, kernels, points).flatten(2)


def _track(state: dict[str, Tensor], axis: str, rows: Tensor) -> Tensor:
    """Add [n, count, size] rows of gradients to an axis's covariances. Returns its [n, size, size] whitening."""
    if axis not in state:
        count, _, size = rows.shape
        state[axis] = rows.new_zeros(count, size, size)
        state[f"{axis}_whitening"] = torch.eye(size).to(rows).repeat(count, 1, 1)
    state[axis].baddbmm_(rows.mT, rows, beta=_MEMORY, alpha=1 - _MEMORY)
    return state[f"{axis}_whitening"]
