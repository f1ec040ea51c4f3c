"""The Muon optimiser (Jordan et al., 2024): Nesterov momentum, with each weight matrix's update made orthogonal.

torch's own Muon takes only matrices and always works in bf16, which is very slow on most processors.
"""

from collections import defaultdict

import torch
from torch import Tensor


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of [n, rows, columns] matrices towards 1, by Newton-Schulz iteration."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Muon(torch.optim.Optimizer):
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
            gradients = torch.stack(
                [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
            ).flatten(2)
            velocity = self.state[weights[0]].setdefault("velocity", torch.zeros_like(gradients))
            velocity.lerp_(gradients, 1 - group["momentum"])
            updates = orthogonalise(gradients.lerp(velocity, group["momentum"]))
            kept = 1 - group["lr"] * group["weight_decay"]
            for weight, step in zip(weights, group["lr"] * updates, strict=True):
                weight.mul_(kept).sub_(step.view(weight.shape))
