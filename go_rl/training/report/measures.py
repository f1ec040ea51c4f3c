"""What is measured on a batch, in training and on held-out games alike, so that their curves can be compared."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from go_rl.nets.losses import Targets, known_targets

# By tag, float [2]: a mean over the batch in which positions without the target count as zero, and the others' share.
Measures = dict[str, Tensor]


@torch.no_grad()
def measure(outputs: Mapping[str, Tensor], targets: Targets, losses: Mapping[str, Tensor]) -> Measures:
    """The losses, and how well the moves and the winners are predicted."""
    known, terms = known_targets(targets), {}
    if "policy" in losses:
        logits = outputs["policy"].float().masked_fill(~targets.allowed(), -1e4)
        terms["move_accuracy"] = logits.argmax(dim=1) == targets.policies.argmax(dim=1), known["policy"]
        terms["policy_entropy"] = -(logits.softmax(dim=1) * logits.log_softmax(dim=1)).sum(dim=1), known["policy"]
    if "value" in losses:
        values, results = outputs["value"].float(), targets.values.nan_to_num()
        terms["winner_accuracy"] = values * results > 0, results != 0
        terms["value_error"] = (values - results).square(), known["value"]
    measures = {}
    for name, loss in losses.items():  # A user's own loss covers every position.
        share = known[name].float().mean() if name in known else torch.ones_like(loss)
        measures[f"loss/{name}"] = torch.stack([loss, share])
    for name, (term, mask) in terms.items():
        measures[f"prediction/{name}"] = torch.stack([term * mask, mask]).float().mean(dim=1)
    return measures


def means_of(batches: Iterable[Measures]) -> dict[str, float]:
    """Each tag's mean over the positions that have its target, in batches of one size."""
    by_tag: dict[str, list[Tensor]] = {}
    for measures in batches:
        for tag, pair in measures.items():
            by_tag.setdefault(tag, []).append(pair)
    totals = {tag: torch.stack(pairs).sum(dim=0).tolist() for tag, pairs in by_tag.items()}
    return {tag: total / share for tag, (total, share) in totals.items() if share}
