"""Each loss against a case worked by hand, with 3 actions and 2 points."""

import math

import pytest
import torch

from go_rl import load_game
from go_rl.nets.losses import Targets, head_losses
from go_rl.nets.network import HEADS, Network, NetworkConfig
from go_rl.nets.resnet import DOUBT, LEAD, LOGITS_OF, REPLY

LN3, NAN = math.log(3), math.nan


def outputs(count=1):
    """Policy 1/7, 3/7, 3/7; reply 3/5, 1/5, 1/5; win rate 3/4; lead 2; owning each point 3/4 and 1/2."""
    rows = {"policy": [0, LN3, LN3], REPLY: [LN3, 0, 0], LEAD: 2.0}
    rows |= {LOGITS_OF["value"]: LN3, LOGITS_OF["ownership"]: [LN3, 0]}
    return {key: torch.tensor([row] * count, requires_grad=True) for key, row in rows.items()}


def targets(*changes):
    usual = {"legal": [True, True, False], "policies": [0.5, 0.5, 0], "replies": [True, False, False]}
    usual |= {"values": 1.0, "leads": -1.0, "ownership": [-1.0, 1]}
    return Targets(None, **{name: torch.tensor([(usual | change)[name] for change in changes]) for name in usual})


def numbers(predicted, wanted, heads=HEADS):
    return {name: loss.item() for name, loss in head_losses(predicted, wanted, heads).items()}


def test_each_loss_has_its_value():
    assert numbers(outputs(), targets({})) == pytest.approx({
        "policy": -(math.log(1 / 4) + math.log(3 / 4)) / 2,  # The illegal third move is left out of the softmax.
        "reply": -math.log(3 / 5),
        "value": -math.log(3 / 4),
        "margin": 3 / 2**0.5 - 0.125,  # in units of the board's side, less the rounding
        "ownership": -(math.log(1 / 4) + math.log(1 / 2)) / 2,
    })  # fmt: skip


@pytest.mark.parametrize(("value", "loss"), [(-1.0, math.log(4)), (0.0, -(math.log(3 / 4) + math.log(1 / 4)) / 2)])
def test_a_loss_and_a_draw_as_value_targets(value, loss):
    assert numbers(outputs(), targets({"values": value}))["value"] == pytest.approx(loss)


def test_the_doubt_learns_the_log_of_the_values_error():
    predicted = outputs() | {"value": torch.tensor([0.5]), DOUBT: torch.tensor([1.0])}
    assert numbers(predicted, targets({}))["doubt"] == pytest.approx((1 - math.log(1 + 0.5 / 0.03)) ** 2)


def test_only_the_doubts_own_head_learns_from_its_loss():
    network = Network(load_game("go:size=3"), NetworkConfig(1, 8))
    torch.nn.init.ones_(network.module.doubt_head.weight)
    predicted = network.module(torch.ones(1, network.encoder.planes, 3, 3))
    head_losses({key: predicted[key] for key in ("value", DOUBT)}, targets({}), ())["doubt"].backward()
    learners = [name for name, each in network.module.named_parameters() if each.grad is not None]
    assert learners == ["doubt_head.weight", "doubt_head.bias"]


def test_a_recorded_move_counts_even_if_our_rules_forbid_it():
    assert numbers(outputs(), targets({"policies": [0.0, 0, 1]}))["policy"] == pytest.approx(-math.log(3 / 7))


def test_a_position_without_a_target_counts_as_zero_and_gets_no_gradient():
    predicted, wanted = (
        outputs(2),
        targets({}, {"values": NAN, "leads": NAN, "ownership": [NAN] * 2, "replies": [False] * 3}),
    )
    halved = {name: loss if name == "policy" else loss / 2 for name, loss in numbers(outputs(), targets({})).items()}
    assert numbers(predicted, wanted) == pytest.approx(halved)
    sum(head_losses(predicted, wanted, HEADS).values()).backward()
    assert [(bool(each.grad[0].any()), bool(each.grad[1].any())) for each in list(predicted.values())[1:]] == [
        (True, False)
    ] * 4


def test_a_network_without_a_policy_has_no_losses_on_moves():
    assert set(numbers(outputs(), targets({}), heads=("value", "ownership"))) == {"value", "ownership", "margin"}


def test_a_module_without_logits_gets_the_same_losses():
    plain = {"value": torch.tensor([0.5]), "ownership": torch.tensor([[0.5, 0]])}
    expected = {name: numbers(outputs(), targets({}))[name] for name in plain}
    assert numbers(plain, targets({}), heads=tuple(plain)) == pytest.approx(expected)
