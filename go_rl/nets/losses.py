"""The loss of each head that a network has, and a user's extra ones. docs/algorithm.md gives their equations."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from go_rl.common.plugins import reporting_errors
from go_rl.nets.encoders import first_positions
from go_rl.nets.network import Network, as_float_planes
from go_rl.nets.resnet import DOUBT, LEAD, LOGITS_OF, REPLY

BUILT_IN_LOSSES = ("value", "ownership", "margin", "policy", "reply", "doubt")
_ROUNDED = 0.25  # The loss on the lead is its absolute error in units of S, rounded off below this.
_SMALL_ERROR = 0.03  # in a value. Doubt grows with the log of larger ones.


class Targets(NamedTuple):
    """B positions with their targets, all for the player to move. These are a `Samples` as tensors."""

    planes: Tensor  # [B, P, S, S], as the encoder stores them
    legal: Tensor  # bool [B, A]
    policies: Tensor  # [B, A], each summing to 1, or to 0 where the move is not to be learned
    replies: Tensor  # bool [B, A]: the opponent's next move; all false where there was none
    values: Tensor  # [B] in [-1, 1], NaN where unknown
    leads: Tensor  # [B] in points, NaN where unknown
    ownership: Tensor  # [B, S * S] in [-1, 1], NaN where unknown

    def for_users(self) -> dict[str, Tensor]:
        """As `PositionDataset` and `extra_losses` have them."""
        return {
            "planes": as_float_planes(self.planes),
            "legal": self.allowed(),
            "policy": self.policies.float(),
            "value": self.values,
            "ownership": self.ownership.float(),
        }

    def allowed(self) -> Tensor:
        """bool [B, A]: the legal moves, and a recorded move even if only its own game's rules allowed it."""
        return self.legal | (self.policies > 0)


def head_losses(outputs: Mapping[str, Tensor], targets: Targets, heads: tuple[str, ...]) -> dict[str, Tensor]:
    """Each is a mean over the batch, in which a position without that target counts as zero.

    The value's says on which side of komi a game ended, and is all that a resigned game teaches about its margin.
    """
    terms = {}
    if "value" in heads:
        terms["value"] = _cross_entropy(outputs, "value", targets.values)
    if "ownership" in heads:
        terms["ownership"] = _cross_entropy(outputs, "ownership", targets.ownership).mean(dim=1)
    if LEAD in outputs:  # An absolute error finds the median, however far the lost games are lost.
        errors = (outputs[LEAD] - targets.leads.nan_to_num()) / targets.ownership.shape[1] ** 0.5
        terms["margin"] = smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=_ROUNDED)
    if DOUBT in outputs:
        errors = (outputs["value"].detach() - targets.values.nan_to_num()).abs()
        terms["doubt"] = (outputs[DOUBT] - (errors / _SMALL_ERROR).log1p()).square()
    if "policy" in heads:
        logits = outputs["policy"].masked_fill(~targets.allowed(), -1e4)
        terms["policy"] = -(targets.policies * logits.log_softmax(dim=1)).sum(dim=1)
    if "policy" in heads and REPLY in outputs:
        terms["reply"] = -(targets.replies * outputs[REPLY].log_softmax(dim=1)).sum(dim=1)
    known = known_targets(targets)
    return {name: (term * known[name]).mean() for name, term in terms.items()}


def known_targets(targets: Targets) -> dict[str, Tensor]:
    """bool [B] for each of `head_losses`: the positions that have its target."""
    return {
        "value": ~targets.values.isnan(),
        "doubt": ~targets.values.isnan(),
        "ownership": ~targets.ownership[:, 0].isnan(),
        "margin": ~targets.leads.isnan(),
        "policy": targets.policies.any(dim=1),
        "reply": targets.replies.any(dim=1),
    }


def _cross_entropy(outputs: Mapping[str, Tensor], head: str, targets: Tensor) -> Tensor:
    """Binary, between a head and targets that both lie in [-1, 1]. Logits are more exact, if the module gives them."""
    logits = outputs[LOGITS_OF[head]] if LOGITS_OF[head] in outputs else torch.logit((outputs[head] + 1) / 2, eps=1e-7)
    return binary_cross_entropy_with_logits(logits, (targets.nan_to_num() + 1) / 2, reduction="none")


def extra_losses(network: Network, outputs: Mapping[str, Tensor], targets: Targets) -> dict[str, Tensor]:
    """Those of the module's own method of that name, if it has one."""
    if not hasattr(network.module, "extra_losses"):
        return {}
    with reporting_errors(network.config.architecture):
        terms = network.module.extra_losses(outputs, targets.for_users())  # type: ignore[operator]
    if not isinstance(terms, Mapping):
        raise network.fault(f"must return a dict from extra_losses, not a {type(terms).__name__}", "extra_losses")
    for name, term in terms.items():
        if not isinstance(term, Tensor | float | int) or torch.as_tensor(term).numel() != 1:
            found = f"shape {list(term.shape)}" if isinstance(term, Tensor) else f"a {type(term).__name__}"
            raise network.fault(f"must return one number as the loss {name!r}, not {found}", "extra_losses")
        if name in head_losses_of(network):
            raise network.fault(f"has a loss called {name!r} already: give the extra one another name", "extra_losses")
    return {
        name: torch.as_tensor(term, device=targets.values.device).float().reshape(()) for name, term in terms.items()
    }


def head_losses_of(network: Network) -> tuple[str, ...]:
    return BUILT_IN_LOSSES if network.is_built_in else network.heads


def check_training(network: Network) -> None:
    """Raises InputError if a forward and backward pass in training mode fails. The network is left as it was."""
    trial, positions = network.copy(), first_positions(network.game)
    legal, zeros = torch.from_numpy(positions.legal_mask()), torch.zeros(len(positions))
    planes, ownership = torch.from_numpy(network.encoder(positions)), torch.from_numpy(positions.ownership())
    targets = Targets(planes, legal, legal / legal.sum(dim=1, keepdim=True), legal, zeros, zeros, ownership)
    with reporting_errors(network.config.architecture):
        outputs = trial.module.train()(planes)
    terms = head_losses(outputs, targets, network.heads) | extra_losses(trial, outputs, targets)
    total = torch.stack(list(terms.values())).sum()
    if not total.requires_grad:
        raise network.fault("has no parameters that its outputs depend on, so there is nothing to train")
    if not total.isfinite():
        raise network.fault(f"gives a NaN or an infinite loss: { {name: term.item() for name, term in terms.items()} }")
    try:
        total.backward()
    except RuntimeError as error:
        raise network.fault(f"fails in the backward pass: {' '.join(str(error).split())}") from error
