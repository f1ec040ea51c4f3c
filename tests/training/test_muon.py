import pytest
import torch

from go_rl.training.muon import Muon, orthogonalise, whitening


def muon(weights, **settings):
    optimiser = Muon(weights)
    for group in optimiser.param_groups:
        group.update(settings)
    return optimiser


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_singular_values_come_close_to_one_and_singular_vectors_stay(scale):
    matrices = scale * torch.randn(3, 8, 72, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalise(matrices) @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert 0.65 < values.min() <= values.max() < 1.25
    torch.testing.assert_close(core, torch.diag_embed(values), atol=1e-3, rtol=0)


def test_a_zero_gradient_leaves_only_the_weight_decay():
    weight = torch.ones(4, 2, 3, 3, requires_grad=True)
    weight.grad = torch.zeros_like(weight)
    muon([weight], lr=0.1, weight_decay=0.5).step()
    assert weight.detach().numpy() == pytest.approx(0.95)


def test_steps_follow_nesterov_momentum_for_each_weight_on_its_own():
    """Weights of one shape are stacked, which must not mix them."""
    torch.manual_seed(0)
    weights = [torch.randn(shape, requires_grad=True) for shape in [(4, 2, 3, 3), (4, 2, 3, 3), (4, 4, 1, 1)]]
    expected, velocities = [each.detach().clone() for each in weights], [0] * 3
    optimiser = muon(weights, lr=0.1, weight_decay=0.2)
    for _ in range(3):
        for index, weight in enumerate(weights):
            weight.grad = gradient = 10**index * torch.randn_like(weight)
            velocities[index] = 0.9 * velocities[index] + 0.1 * gradient
            direction = orthogonalise((0.1 * gradient + 0.9 * velocities[index]).flatten(1)[None]).view(weight.shape)
            expected[index] = 0.98 * expected[index] - 0.1 * direction * 4**0.5 / direction.norm()
        optimiser.step()
    torch.testing.assert_close([each.detach() for each in weights], expected, atol=1e-4, rtol=0)


def test_whitening_is_the_damped_inverse_fourth_root_at_any_scale():
    rows = torch.randn(2, 20, 6, generator=torch.Generator().manual_seed(0)) * torch.arange(6)
    covariances = rows.mT @ rows
    damped = covariances / covariances.diagonal(dim1=1, dim2=2).mean(dim=1)[:, None, None] + 0.05 * torch.eye(6)
    for scale in (1e-12, 1, 1e6):
        product = whitening(scale * covariances).matrix_power(4) @ damped
        torch.testing.assert_close(product, torch.eye(6).expand(2, 6, 6), atol=1e-3, rtol=0)
    assert whitening(0 * covariances).isfinite().all()


def test_after_a_refresh_faint_inputs_get_more_of_a_step_of_the_same_length():
    torch.manual_seed(0)
    weight = torch.zeros(4, 16, 3, 3, requires_grad=True)
    optimiser = muon([weight], lr=1, weight_decay=0)

    def step():
        weight.data.zero_()
        weight.grad = torch.randn_like(weight) * torch.tensor([1.0] * 8 + [0.1] * 8)[:, None, None]
        optimiser.step()
        assert weight.norm().item() == pytest.approx(2)
        return weight[:, 8:].norm() / weight[:, :8].norm()

    assert max(step() for _ in range(20)) < 0.15
    optimiser.refresh()
    assert step() > 0.4
