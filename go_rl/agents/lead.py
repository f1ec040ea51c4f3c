"""The lead in Go at any komi and for large margins.

A network learns its margin from close games at one komi, and elsewhere it is far too small. The sum of its ownership
stays more accurate, so the lead moves over to that as komi or the margin leaves the usual range. It is slow to see that
a large group is dead, so late in a game playouts decide the points of which they are sure. A network that has learned
from uneven games keeps its margin until then, which is the more accurate, unless komi is beyond those games' too.

Players who are behind take risks, and then lose by more. A network that has learned this from records expects a margin
above the lead while the board is unsettled, and the shipped network's margin is scaled down for it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from go_rl.agents.networks import LoadedNetwork
from go_rl.games import Go, State
from go_rl.games.go.game import go_batch
from go_rl.games.go.life import judge
from go_rl.search.analysis import Analysis

_USUAL_KOMI_OFFSET, _USUAL_LEAD, _TRANSITION = 7.0, 15.0, 5.0  # in points
_UNEVEN_KOMI_OFFSET = 24.0  # that self-play's uneven games reach
_LATE_FROM = 0.35  # the share of the board that is filled
_SURE = 0.7  # the mean ownership at which playouts decide a point


def lead_correction(
    network: LoadedNetwork, state: State, ownership: np.ndarray | None
) -> Callable[[Analysis], Analysis]:
    """A function that corrects each analysis of this state. `ownership` is the network's, as in `Analysis`."""
    if not isinstance(state.game, Go) or ownership is None or network.margin is None:
        return lambda analysis: analysis
    komi, sign = go_batch(state).count(0).komi, 1 - 2 * state.to_play
    inflation, knows_uneven_games = network.margin
    learned_offset = _UNEVEN_KOMI_OFFSET if knows_uneven_games else _USUAL_KOMI_OFFSET
    if (excess := abs(komi - Go.komi) - learned_offset) > 0:
        ownership = network.ownership(replace(state.game, komi=Go.komi).adopt(state))
    area_lead, is_late = float(ownership.sum()), np.mean(state.board != 0) >= _LATE_FROM
    lead_excess = abs(area_lead - komi * sign) - _USUAL_LEAD if is_late or not knows_uneven_games else 0
    weight = min(max(excess, lead_excess, 0) / _TRANSITION, 1)
    scale = 1 - inflation * (1 - float(np.mean(ownership**2)))
    judged_komi = Go.komi if excess > 0 else komi  # The rest of the komi is certain, so it is not scaled.
    lead = scale * (area_lead - judged_komi * sign) - (komi - judged_komi) * sign
    if weight and is_late:
        played = sign * judge(state.board.ravel()).ownership[state.to_play].reshape(ownership.shape)
        lead = float(np.where(abs(played) > _SURE, np.sign(played), ownership).sum()) - komi * sign

    def correct(analysis: Analysis) -> Analysis:
        assert analysis.lead is not None
        shift = weight * (lead - scale * analysis.lead)
        moved = [
            each if each.lead is None else each._replace(lead=scale * each.lead + shift) for each in analysis.candidates
        ]
        return replace(analysis, candidates=moved, lead=scale * analysis.lead + shift, ownership=ownership)

    return correct
